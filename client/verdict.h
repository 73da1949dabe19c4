#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace nlq {

// What a run showed of its policy. A policy holds if it loses at most 1% of
// episodes, and its loop stays bounded far past the horizon.
struct Verdict {
  enum Status : uint8_t {
    kConverged,  // It ran on the plant, holds, and is within the tolerance.
    kWorks,      // It ran on the plant and holds, but the gap is open.
    kUntried,    // The run was cut short before the plant showed that it holds.
    kFails,      // It doesn't hold.
  };
  static constexpr const char* kNames[] = {"converged", "works", "untried",
                                           "fails"};

  Status status = kUntried;
  std::string reason;
  // The share of the cost that the best controller the run could have chosen
  // might still save. Unset where the data don't say.
  std::optional<double> gap_bound;

  const char* name() const { return kNames[status]; }
};

}  // namespace nlq
