#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "client/identify/linear_fit.h"
#include "client/learn/excitation.h"

namespace nlq {

struct Probe {
  Dataset data;
  Excitation bursts;  // As they were last sized.
  LinearFit fit;
};

// First contact with a plant, whose units are unknown. Short bursts, added to
// `start` if there is one, begin tiny and grow until each action's effect
// stands out, and no further. They grow longer while an action shows no effect,
// as behind dead time, or a mode seems out of reach. The probe ends early once
// it is `pointless`.
absl::StatusOr<Probe> ProbePlant(
    EpisodeRunner& runner, std::span<const std::string> basis,
    const std::optional<Policy>& start, uint64_t seed,
    const std::function<bool(const Probe&)>& pointless = {});

// Whether any action's effect stands out from the noise in `data`.
bool AnyActionIsFelt(const Description& plant, const Dataset& data);

// An error if the probe proves that no policy can work: no action reaches a
// mode that grows and that the cost sees, or every step costs the same.
absl::Status ExpectControllable(const Probe& probe);

// What the data suggest as the cause, if no policy held, and what to try.
std::string LikelyCause(const Description& plant, const Dataset& data);

}  // namespace nlq
