#include "client/check/findings.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <vector>

#include "common/text.h"

namespace nlq {
namespace {

struct RuleText {
  const char* name;
  const char* fix;
};

constexpr RuleText kRules[] = {
    {"version",
     "serve nlq.v1.Plant from this release's plant.proto and set "
     "protocol_version to 1, or use the nlq that matches the server"},
    {"description",
     "give the same answer to every Describe, with a plant_id, distinct names, "
     "and lists that are empty or have one value a state or action"},
    {"stream",
     "answer each Step request with one response; drop the running batch at a "
     "further start, and when the stream closes"},
    {"shapes",
     "for E episodes send E x n states, episode by episode, E costs (none for "
     "a start), and E endings and E steps or neither"},
    {"plant id",
     "copy Describe's plant_id into the reply to each start and each Rollout"},
    {"finite",
     "find why the simulator breaks or leaves the finite numbers under actions "
     "this close to the trim; the server's log may say"},
    {"horizon",
     "end each episode with ENDING_HORIZON after exactly the steps that its "
     "request asked for, even 0"},
    {"endings",
     "count the steps that each episode took; once it has ended, keep its "
     "ending and its last state, and send a cost of 0"},
    {"replay",
     "draw all randomness from the episode's seed and reset everything at a "
     "start, or say that the plant isn't replayable"},
    {"seeds",
     "give each episode a generator of its own, seeded with all 64 bits of its "
     "seed"},
    {"neighbours",
     "share no generator or state within a batch, and read action j of episode "
     "e at actions[e * p + j]"},
    {"starts",
     "begin each episode at the state that the request gives, or don't claim "
     "accepts_starts"},
    {"refusals",
     "check each request before acting on it, and end the call with "
     "INVALID_ARGUMENT"},
    {"rollout",
     "run u = trim - K1 (x - setpoint) - K2 phi(x) + excitation through the "
     "code that serves Step, or don't claim has_rollout"},
    {"memory",
     "set each episode's z from its first state, and update it after each step "
     "with the excited and clipped action, or don't claim has_memory"},
    {"perturbation",
     "draw each episode's direction from its seed as docs/protocol.md says, or "
     "don't claim has_perturbation"},
    {"latency",
     "send each response before reading the next request; if the plant is just "
     "slow, raise --max-latency"},
};
static_assert(std::size(kRules) == static_cast<size_t>(Rule::kCount));

}  // namespace

void Findings::Record(Rule rule, Verdict verdict, const std::string& note) {
  Finding& finding = findings_[static_cast<size_t>(rule)];
  if (verdict > finding.verdict) finding = {verdict, note};
}

bool Findings::Expect(Rule rule, const absl::Status& status) {
  Record(rule, status.ok() ? Verdict::kPassed : Verdict::kFailed,
         std::string(status.message()));
  return status.ok();
}

bool Findings::Failed(Rule rule) const {
  return findings_[static_cast<size_t>(rule)].verdict == Verdict::kFailed;
}

std::string Findings::Report() const {
  constexpr size_t kMaxNoteBytes = 500;
  std::string report;
  for (size_t i = 0; i < findings_.size(); ++i) {
    const auto& [verdict, note] = findings_[i];
    const char* word = verdict == Verdict::kFailed   ? "FAILED"
                       : verdict == Verdict::kPassed ? "ok"
                                                     : "skipped";
    absl::StrAppendFormat(&report, "%-8s%s%s%s\n", word, kRules[i].name,
                          note.empty() ? "" : ": ",
                          Printable(note.substr(0, kMaxNoteBytes)));
    if (verdict == Verdict::kFailed) {
      absl::StrAppend(&report, "        fix: ", kRules[i].fix, "\n");
    }
  }
  return report;
}

absl::Status Findings::Summary() const {
  std::vector<std::string> broken;
  for (size_t i = 0; i < findings_.size(); ++i) {
    if (Failed(static_cast<Rule>(i))) broken.emplace_back(kRules[i].name);
  }
  if (broken.empty()) return absl::OkStatus();
  return Failure("the server breaks these rules: ",
                 absl::StrJoin(broken, ", "));
}

}  // namespace nlq
