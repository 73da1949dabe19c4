#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "client/identify/predictor.h"

namespace nlq {

// A subspace estimate, refined by the prediction-error method, of the order
// that Schwarz's criterion prefers. `previous` competes as a second starting
// point. Null if the data allow no fit.
std::optional<Predictor> FitHiddenStates(
    const Description& plant, std::span<const std::string> basis,
    const Dataset& data, const std::optional<Predictor>& previous,
    uint64_t seed);

}  // namespace nlq
