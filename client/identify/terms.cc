#include "client/identify/terms.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "common/exact_text.h"
#include "common/expression.h"
#include "common/lists.h"
#include "common/random.h"

namespace nlq {
namespace {

using Strings = std::vector<std::string>;

// Past this many variables, terms in three of them or in a difference are too
// many to list. They are still reached by way of terms in use.
constexpr Index kFewVariables = 32;

// Functions of one variable that polynomials imitate badly over its range.
void AddShapes(const std::string& name, const std::string& deviation,
               double low, double high, Strings& shapes) {
  const double width = high - low;
  if (!(width > 0)) return;
  if (low < 0 && high > 0) shapes.push_back(absl::StrCat("abs(", name, ")"));
  if (low >= 0 && high > 1.5 * low) {
    shapes.push_back(absl::StrCat("sqrt(abs(", name, "))"));
  }
  if (width > 0.3 && width < 50) {
    shapes.push_back(absl::StrCat("sin(", name, ")"));
    shapes.push_back(absl::StrCat("cos(", name, ")"));
  }
  // Powers of two, so that the same shapes come up as the range drifts.
  const double gentle = std::exp2(std::round(std::log2(3 / width)));
  for (const double steepness : {gentle, 4 * gentle, 16 * gentle}) {
    shapes.push_back(
        absl::StrCat("tanh(", ExactText(steepness), "*", deviation, ")"));
  }
}

// The candidates so far, in order and without repeats.
class Collection {
 public:
  explicit Collection(const Terms& in_use)
      : seen_(in_use.begin(), in_use.end()) {}

  void Add(Term term, const Term& more = {}) {
    term.append_range(more);
    std::ranges::sort(term);
    if (seen_.insert(term).second) fresh_.push_back(std::move(term));
  }

  // Moves about `count` at most of those added since the last call to `terms`.
  void Draw(Index count, uint64_t seed, Terms& terms) {
    std::vector<double> lots(fresh_.size());
    FillUniform(seed, lots);
    const double share =
        static_cast<double>(count) / static_cast<double>(fresh_.size());
    for (size_t i = 0; i < fresh_.size(); ++i) {
      if (std::abs(lots[i]) < share) terms.push_back(std::move(fresh_[i]));
    }
    fresh_.clear();
  }

 private:
  std::set<Term> seen_;
  Terms fresh_;
};

// Springs and couplings act on the difference of two states of like range.
void AddCouplings(const Description& plant, const Vector& width,
                  Collection& collection) {
  for (int i = 0; i < plant.n(); ++i) {
    for (int j = 0; j < i; ++j) {
      if (!(width[i] < 3 * width[j] && width[j] < 3 * width[i])) continue;
      const std::string gap =
          absl::StrCat("(", plant.states[i], " - ", plant.states[j], ")");
      collection.Add({gap, gap, gap});
      collection.Add({gap, "abs" + gap});
      if (width[i] > 0.3 && width[i] < 50) {
        collection.Add({"sin" + gap});
        collection.Add({"cos" + gap});
      }
    }
  }
}

void AddRelatives(const Term& term, const Strings& variables,
                  const Strings& shapes, Collection& collection) {
  for (const std::string& variable : variables) {
    collection.Add(term, {variable});
    collection.Add(term, {variable, variable});
  }
  for (const std::string& shape : shapes) collection.Add(term, {shape});
  for (Index k = 0; k < std::ssize(term); ++k) {
    collection.Add(term, {term[k]});
    collection.Add(term, {term[k], term[k]});
    Term shorter = term;
    shorter.erase(shorter.begin() + k);
    collection.Add(shorter);
  }
}

}  // namespace

std::string ToExpression(const Term& term) {
  Strings powers;
  for (auto at = term.begin(); at != term.end();) {
    const auto power = std::count(at, term.end(), *at);
    powers.push_back(power > 1 ? absl::StrCat(*at, "^", power) : *at);
    at += power;
  }
  return term.empty() ? "1" : absl::StrJoin(powers, "*");
}

Strings DeviationExpressions(const Description& plant) {
  Strings deviations = plant.Names();
  for (int i = 0; i < std::ssize(deviations); ++i) {
    const double origin =
        i < plant.n() ? plant.setpoint[i] : plant.trim[i - plant.n()];
    if (origin == 0) continue;
    deviations[i] = absl::StrCat("(", deviations[i], origin > 0 ? " - " : " + ",
                                 ExactText(std::abs(origin)), ")");
  }
  for (const int i : plant.angles) {
    deviations[i] = absl::StrCat("atan2(sin(", deviations[i], "), cos(",
                                 deviations[i], "))");
  }
  return deviations;
}

Nodes AddTerms(const Description& plant, const Terms& terms, const Nodes& z,
               Graph& graph) {
  Scope scope;
  const Strings names = plant.Names();
  Bind(scope, std::span(names).first(z.size()), z);
  std::map<std::string, Node> factors;
  Nodes nodes;
  for (const Term& term : terms) {
    Node product = graph.Constant(1);
    for (const std::string& factor : term) {
      const auto [at, fresh] = factors.try_emplace(factor);
      if (fresh) at->second = ParseExpression(factor, scope, graph).value();
      product = graph.Mul(product, at->second);
    }
    nodes.push_back(product);
  }
  return nodes;
}

bool IsOfOutputs(const Description& plant, const Term& term) {
  Graph graph;
  const Nodes x = graph.Inputs(0, plant.n());
  const Nodes u = graph.Inputs(1, plant.p());
  const std::vector<bool> needed =
      graph.Needed(AddTerms(plant, {term}, Join(x, u), graph));
  return std::ranges::none_of(u, [&](Node action) { return needed[action]; });
}

Terms CandidateTerms(const Description& plant,
                     std::span<const std::string> basis, const Matrix& points,
                     const Terms& in_use, Index count, uint64_t seed) {
  const Index size = points.cols();
  const Strings names = plant.Names();
  Strings variables = DeviationExpressions(plant);
  variables.resize(size);
  const Vector low = points.colwise().minCoeff();
  const Vector high = points.colwise().maxCoeff();
  Strings shapes(basis.begin(), basis.end());
  for (Index i = 0; i < size; ++i) {
    AddShapes(names[i], variables[i], low[i], high[i], shapes);
  }

  Collection collection(in_use);
  Terms terms;
  for (const std::string& shape : shapes) collection.Add({shape});
  for (Index i = 0; i < size; ++i) {
    const std::string& x = variables[i];
    collection.Add({x, x, x});
    collection.Add({x, absl::StrCat("abs(", names[i], ")")});
    for (Index j = 0; j <= i; ++j) collection.Add({x, variables[j]});
  }
  if (size <= kFewVariables) AddCouplings(plant, high - low, collection);
  collection.Draw(count / 2, DeriveSeed(seed, 0), terms);

  for (const Term& term : in_use) {
    if (!term.empty()) AddRelatives(term, variables, shapes, collection);
  }
  for (Index i = 0; i < size && size <= kFewVariables; ++i) {
    for (Index j = 0; j < i; ++j) {
      for (Index k = 0; k < j; ++k) {
        collection.Add({variables[i], variables[j], variables[k]});
      }
    }
  }
  collection.Draw(count - std::ssize(terms), DeriveSeed(seed, 1), terms);
  return terms;
}

}  // namespace nlq
