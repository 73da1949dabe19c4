#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "common/status.h"

namespace nlq {

// What a plant server must do, in the order of the report.
enum class Rule : uint8_t {
  kVersion,
  kDescription,
  kStream,
  kShapes,
  kPlantId,
  kFinite,
  kHorizon,
  kEndings,
  kReplay,
  kSeeds,
  kNeighbours,
  kStarts,
  kRefusals,
  kRollout,
  kMemory,
  kPerturbation,
  kLatency,
  kCount,
};

// The verdict on each rule. The worst one stands, with its first note.
class Findings {
 public:
  void Skip(Rule rule, const std::string& reason) {
    Record(rule, Verdict::kSkipped, reason);
  }
  void Pass(Rule rule, const std::string& note = "") {
    Record(rule, Verdict::kPassed, note);
  }
  template <typename... Pieces>
  void Fail(Rule rule, const Pieces&... pieces) {
    Record(rule, Verdict::kFailed, absl::StrCat(pieces...));
  }
  // Passes or fails the rule, and returns whether `status` is fine.
  bool Expect(Rule rule, const absl::Status& status);

  bool Failed(Rule rule) const;
  // A line a rule, and the fix under each failure.
  std::string Report() const;
  // An error that names the broken rules, if there are any.
  absl::Status Summary() const;

 private:
  enum class Verdict : uint8_t { kUnreached, kSkipped, kPassed, kFailed };
  struct Finding {
    Verdict verdict = Verdict::kUnreached;
    std::string note = "an earlier failure stands in the way";
  };

  void Record(Rule rule, Verdict verdict, const std::string& note);

  std::array<Finding, static_cast<size_t>(Rule::kCount)> findings_;
};

}  // namespace nlq
