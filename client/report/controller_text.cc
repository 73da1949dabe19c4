#include "client/report/controller_text.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "client/analyse/structure.h"
#include "client/report/page_data.h"
#include "common/lists.h"
#include "common/text.h"

namespace nlq {
namespace {

using Names = std::vector<std::string>;

constexpr size_t kMostEntries = 120;
constexpr size_t kMostInRow = 16;
constexpr size_t kMostDefinitions = 4;
constexpr size_t kLongestTerm = 40;

// The function that `term` is a call of, or "".
std::string Function(const std::string& term) {
  const size_t name = NameLength(term);
  int depth = 0;
  for (size_t at = name; at < term.size(); ++at) {
    depth += (term[at] == '(' ? 1 : 0) - (term[at] == ')' ? 1 : 0);
    if (depth == 0)
      return at > name && at + 1 == term.size() ? term.substr(0, name) : "";
  }
  return "";
}

// Such as "48 of the form tanh(…) and 3 others".
std::string Kinds(const Names& terms) {
  constexpr size_t kFewestAlike = 4;
  std::map<std::string, size_t> calls;
  for (const std::string& term : terms) ++calls[Function(term)];
  Names parts;
  size_t others = terms.size();
  for (const auto& [function, count] : calls) {
    if (function.empty() || count < kFewestAlike) continue;
    if (count == terms.size()) return ", all of the form " + function + "(…)";
    parts.push_back(absl::StrCat(count, " of the form ", function, "(…)"));
    others -= count;
  }
  if (parts.empty()) return "";
  if (others > 0) parts.push_back(Count(others, "other"));
  return ": " + absl::StrJoin(parts, " and ");
}

Names Deviations(const Names& names, const std::vector<double>& origin) {
  Names deviations;
  for (size_t i = 0; i < names.size(); ++i) {
    deviations.push_back(
        origin[i] == 0
            ? Shortened(names[i])
            : absl::StrFormat("(%s %s %.6g)", Shortened(names[i]),
                              origin[i] > 0 ? "−" : "+", std::abs(origin[i])));
  }
  return deviations;
}

// Each of `terms` as a factor. A long one is named, and added to `definitions`.
Names Factors(const Names& terms, Names& definitions) {
  Names factors;
  for (const std::string& term : terms) {
    if (term.size() > kLongestTerm) {
      factors.push_back(absl::StrCat("φ", definitions.size() + 1));
      definitions.push_back(factors.back() + " = " + Shortened(term));
    } else if (NameLength(term) == term.size() || !Function(term).empty()) {
      factors.push_back(Printable(term));
    } else {
      factors.push_back(term == "1" ? "" : "(" + Printable(term) + ")");
    }
  }
  return factors;
}

// `first` plus `sign` times a row of `matrix` times `factors`.
std::string Sum(double first, double sign, std::span<const double> matrix,
                size_t row, const Names& factors) {
  std::string sum = first == 0 ? "" : absl::StrFormat("%.6g", first);
  for (size_t k = 0; k < factors.size(); ++k) {
    const double weight = sign * matrix[row * factors.size() + k];
    if (weight == 0) continue;
    const char* const minus = sum.empty() ? "−" : " −\u00a0";
    const char* const plus = sum.empty() ? "" : " +\u00a0";
    // These spaces don't break, so a line ends only between terms.
    const std::string factor =
        factors[k].empty()
            ? ""
            : absl::StrReplaceAll(" " + factors[k], {{" ", "\u00a0"}});
    absl::StrAppendFormat(&sum, "%s%.4g%s", weight < 0 ? minus : plus,
                          std::abs(weight), factor);
  }
  return sum.empty() ? "0" : sum;
}

bool IsLarge(const std::vector<double>& matrix, size_t rows) {
  return matrix.size() > std::min(kMostEntries, rows * kMostInRow);
}

}  // namespace

std::string DescribeController(const Description& plant, const Policy& policy) {
  const Memory& memory = policy.memory;
  Names terms = policy.basis;
  std::erase_if(terms, [&](const std::string& term) {
    return std::ranges::contains(memory.names, term);
  });
  const bool offset = std::erase(terms, "1") > 0;
  std::string text = absl::StrCat(
      memory.size() > 0 ? "Dynamic " : "Static ",
      terms.empty() && memory.terms.empty() ? "linear" : "nonlinear",
      " feedback from ", Count(plant.n(), "output"), " to ",
      Count(plant.p(), "action"));
  if (memory.size() > 0)
    absl::StrAppend(&text, ", with ", Count(memory.size(), "state"),
                    " of memory");
  if (plant.dt > 0)
    absl::StrAppendFormat(&text, ", sampled every %g s", plant.dt);
  text += ".";
  if (!terms.empty())
    absl::StrAppend(&text, " Its basis has ", Count(terms.size(), "term"),
                    Kinds(terms), ".");
  if (offset) text += " It adds an offset to the trim.";
  if (plant.action_limit != Bounds::Unlimited(plant.p())) {
    absl::StrAppend(
        &text, " Actions are clipped to their limits",
        memory.size() > 0 ? ", and the memory is fed what was applied." : ".");
  }
  if (!plant.angles.empty()) text += " Errors in angles wrap to (−π, π].";
  return text;
}

Names ControllerEquations(const Description& plant, const Policy& policy) {
  const Memory& memory = policy.memory;
  const Names outputs = Deviations(plant.states, plant.setpoint);
  Names lines;
  Names definitions;
  if (IsLarge(policy.gains, plant.p())) {
    lines.push_back(absl::StrCat("u = trim − K1 (y − setpoint)",
                                 policy.basis.empty() ? ""
                                 : memory.size() > 0  ? " − K2 φ(y, z)"
                                                      : " − K2 φ(y)"));
    Factors(policy.basis, definitions);
  } else {
    const Names factors = Join(outputs, Factors(policy.basis, definitions));
    for (int j = 0; j < plant.p(); ++j) {
      lines.push_back(
          absl::StrCat(Shortened(plant.actions[j]), " = ",
                       Sum(plant.trim[j], -1, policy.gains, j, factors)));
    }
  }
  if (IsLarge(memory.update, memory.size())) {
    lines.push_back(absl::StrCat("z′ = update (y − setpoint, z, u − trim",
                                 memory.terms.empty() ? ")" : ", terms)"));
  } else {
    const Names factors = Join(outputs, Factors(memory.names, definitions),
                               Deviations(plant.actions, plant.trim),
                               Factors(memory.terms, definitions));
    for (int k = 0; k < memory.size(); ++k) {
      lines.push_back(absl::StrCat(Shortened(memory.names[k]), "′ = ",
                                   Sum(0, 1, memory.update, k, factors)));
    }
  }
  if (memory.size() > 0)
    lines.emplace_back("z = start (y − setpoint, 1) at the first step");
  if (definitions.size() > kMostDefinitions) {
    definitions[kMostDefinitions] =
        absl::StrCat("and ", definitions.size() - kMostDefinitions,
                     " more, which policy.json has in full");
    definitions.resize(kMostDefinitions + 1);
  }
  return Join(lines, definitions);
}

}  // namespace nlq
