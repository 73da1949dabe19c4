#include "client/export/preface.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <utility>

#include "common/exact_text.h"
#include "common/text.h"

namespace nlq {
namespace {

class Comment {
 public:
  explicit Comment(const char* marker) : marker_(marker) {}

  template <typename... Pieces>
  void Line(const Pieces&... pieces) {
    const std::string words = Printable(absl::StrCat(pieces...));
    absl::StrAppend(&text_, marker_, words.empty() ? "" : " ", words, "\n");
  }

  // For the project's own sentences, which may be broken anywhere.
  void Paragraph(const std::string& words) {
    constexpr size_t kWidth = 76;
    std::string line;
    for (const absl::string_view word : absl::StrSplit(words, ' ')) {
      if (line.size() + word.size() > kWidth) Line(std::exchange(line, ""));
      absl::StrAppend(&line, line.empty() ? "" : " ", word);
    }
    Line(line);
  }

  const std::string& text() const { return text_; }

 private:
  const char* marker_;
  std::string text_;
};

void AddLaw(const Memory& memory, Comment& out) {
  const bool has_memory = memory.size() > 0;
  out.Line("  u = trim - K1 (x - setpoint) - K2 phi(x", has_memory ? ", z" : "",
           "), held within its limits");
  if (!has_memory) return;
  out.Line("  z = start (x - setpoint, 1), before the first step");
  out.Line("  z = update (x - setpoint, z, u - trim, terms), after each step");
}

void AddVerdict(const Verdict& verdict, Comment& out) {
  if (const char* warning = ExportWarning(verdict)) {
    out.Line("WARNING: ", warning, ".");
  }
  out.Line("Verdict: ", verdict.name());
  // The reason is any text. The closing quote keeps a backslash, or its
  // trigraph, from joining the next line to this one in C.
  if (!verdict.reason.empty()) out.Line("Reason: \"", verdict.reason, "\"");
  if (verdict.gap_bound) {
    out.Line(absl::StrFormat("Gap bound: %.3g%% of the cost",
                             100 * *verdict.gap_bound));
  }
}

void AddSignals(const Description& plant, const Policy& policy, Comment& out) {
  for (int i = 0; i < plant.n(); ++i) {
    out.Line("  x[", i, "]  ", plant.states[i], ": setpoint ",
             ExactText(plant.setpoint[i]),
             std::ranges::contains(plant.angles, i)
                 ? ", from which its distance wraps to (-pi, pi]"
                 : "");
  }
  for (int i = 0; i < plant.p(); ++i) {
    out.Line("  u[", i, "]  ", plant.actions[i], ": trim ",
             ExactText(plant.trim[i]), ", from ",
             ExactText(plant.action_limit.min[i]), " to ",
             ExactText(plant.action_limit.max[i]));
  }
  for (int i = 0; i < policy.memory.size(); ++i) {
    out.Line("  z[", i, "]  ", policy.memory.names[i]);
  }
  for (size_t k = 0; k < policy.basis.size(); ++k) {
    out.Line("  phi[", k, "] = ", policy.basis[k]);
  }
  for (size_t k = 0; k < policy.memory.terms.size(); ++k) {
    out.Line("  terms[", k, "] = ", policy.memory.terms[k]);
  }
}

}  // namespace

const char* ExportWarning(const Verdict& verdict) {
  if (verdict.status == Verdict::kUntried) {
    return "this policy is untried: the plant has not shown that it holds";
  }
  return verdict.status == Verdict::kFails
             ? "this policy fails: it doesn't hold the plant"
             : nullptr;
}

std::string Preface(const StoredPolicy& stored, const char* comment,
                    const std::vector<std::string>& notes) {
  const Description& plant = stored.plant;
  Comment out(comment);
  // Python reads an encoding from the first two lines, so they are fixed.
  out.Line("A feedback controller from nlq export:");
  out.Line();
  AddLaw(stored.policy.memory, out);
  out.Line();
  if (stored.verdict) {
    AddVerdict(*stored.verdict, out);
    out.Line();
  }
  if (plant.dt > 0) {
    out.Line("Sample time: ", ExactText(plant.dt),
             ". Call it at that interval, and hold u between calls.");
  } else {
    out.Line(
        "Sample time: not stated by the plant. Call it once for each step.");
  }
  out.Line("Values are physical. An action is NaN where x or phi is.");
  if (stored.policy.memory.size() > 0) {
    out.Line(
        "Reset it whenever the loop is closed anew, and after a NaN, which z "
        "keeps.");
  }
  out.Line();
  AddSignals(plant, stored.policy, out);
  if (!notes.empty()) out.Line();
  for (const std::string& note : notes) out.Paragraph(note);
  return out.text();
}

}  // namespace nlq
