#include "client/export/listing.h"

#include <absl/strings/str_join.h>
#include <absl/strings/substitute.h>

#include <cmath>
#include <cstring>
#include <set>

#include "client/exact_text.h"
#include "common/features.h"
#include "common/text.h"

namespace nlq {
namespace {

constexpr size_t kLineWidth = 79;
constexpr int kIndent = 4;

std::string Preface(const StoredPolicy& stored, const Language& language) {
  const Description& plant = stored.plant;
  std::string text;
  const auto line = [&](const auto&... pieces) {
    const std::string words = Printable(absl::StrCat(pieces...));
    absl::StrAppend(&text, language.comment, words.empty() ? "" : " ", words,
                    "\n");
  };
  line("A feedback controller from nlq export:");
  line();
  line("  u = trim - K1 (x - setpoint) - K2 phi(x), held within its limits");
  line();
  if (plant.dt > 0) {
    line("Sample time: ", ExactText(plant.dt),
         ". Call it at that interval, and hold u between calls.");
  } else {
    line("Sample time: not stated by the plant. Call it once for each step.");
  }
  line("Values are physical. An action is NaN where x or phi(x) is.");
  line();
  for (int i = 0; i < plant.n(); ++i) {
    line("  x[", i, "]  ", plant.states[i], ": setpoint ",
         ExactText(plant.setpoint[i]));
  }
  for (int i = 0; i < plant.p(); ++i) {
    line("  u[", i, "]  ", plant.actions[i], ": trim ",
         ExactText(plant.trim[i]), ", from ",
         ExactText(plant.action_limit.min[i]), " to ",
         ExactText(plant.action_limit.max[i]));
  }
  for (size_t k = 0; k < stored.policy.basis.size(); ++k) {
    line("  phi[", k, "] = ", stored.policy.basis[k]);
  }
  return text;
}

std::string Gains(const StoredPolicy& stored, const Language& language) {
  const size_t width = stored.policy.gains.size() / stored.plant.p();
  std::string text = absl::StrCat(language.open, "\n");
  std::vector<std::string> row;
  for (const double gain : stored.policy.gains) {
    row.push_back(Literal(gain, language));
    if (row.size() < width) continue;
    absl::StrAppend(&text, std::string(kIndent, ' '),
                    List(row, language, kIndent), ",\n");
    row.clear();
  }
  return text + language.close;
}

// Spells operations, and remembers which ones it has.
class Speller {
 public:
  explicit Speller(const Language& language) : language_(language) {}

  std::string Spell(Op op, const std::string& a, const std::string& b) {
    used_.insert(op);
    return absl::Substitute(language_.operations.at(op).expression, a, b);
  }

  std::string Helpers() const {
    std::string text;
    for (const Op op : used_) text += language_.operations.at(op).helper;
    return text;
  }

 private:
  const Language& language_;
  std::set<Op> used_;
};

}  // namespace

std::string Literal(double number, const Language& language) {
  if (std::isnan(number)) return language.not_a_number;
  if (std::isinf(number)) {
    return absl::StrCat(number < 0 ? "-" : "", language.infinity);
  }
  const std::string text = ExactText(number);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string List(std::span<const std::string> items, const Language& language,
                 int indent) {
  std::vector<std::string> lines(1);
  for (const std::string& item : items) {
    if (!lines.back().empty()) {
      const size_t width = indent + lines.back().size() + item.size();
      const bool fits = width + std::strlen("[, ],") <= kLineWidth;
      lines.back() += fits ? ", " : ",";
      if (!fits) lines.emplace_back();
    }
    lines.back() += item;
  }
  return absl::StrCat(language.open,
                      absl::StrJoin(lines, "\n" + std::string(indent + 1, ' ')),
                      language.close);
}

absl::StatusOr<Listing> MakeListing(const StoredPolicy& stored,
                                    const Language& language) {
  const Description& plant = stored.plant;
  // The graph that the learner runs, so that powers and constants fold alike.
  Graph graph;
  NLQ_ASSIGN_OR_RETURN(const Nodes psi,
                       AddFeatures(plant, stored.policy.basis,
                                   graph.Inputs(0, plant.n()), graph));
  Listing listing{.preface = Preface(stored, language),
                  .gains = Gains(stored, language)};
  Speller speller(language);
  const std::vector<bool> needed = graph.Needed(psi);
  std::vector<std::string> values(graph.size());
  int temporaries = 0;
  for (Node node = 0; node < graph.size(); ++node) {
    if (!needed[node]) continue;
    const auto& [op, a, b, constant] = graph[node];
    if (op == Op::kConstant) {
      values[node] = Literal(constant, language);
    } else if (op == Op::kInput) {
      values[node] = absl::StrCat("x[", b, "]");
    } else {
      values[node] = absl::StrCat("t", temporaries++);
      absl::SubstituteAndAppend(&listing.temporaries, language.assignment,
                                values[node],
                                speller.Spell(op, values[a], values[b]));
    }
  }
  std::vector<std::string> features;
  for (const Node node : psi) features.push_back(values[node]);
  listing.features = List(features, language, 2 * kIndent);

  for (int i = 0; i < plant.p(); ++i) {
    std::string action =
        speller.Spell(Op::kSub, Literal(plant.trim[i], language),
                      absl::StrCat("feedback[", i, "]"));
    for (const auto& [op, limit] :
         {std::pair(Op::kMax, plant.action_limit.min[i]),
          std::pair(Op::kMin, plant.action_limit.max[i])}) {
      if (std::isinf(limit)) continue;
      action = speller.Spell(op, action, Literal(limit, language));
    }
    listing.actions.push_back(action);
  }
  listing.helpers = speller.Helpers();
  return listing;
}

}  // namespace nlq
