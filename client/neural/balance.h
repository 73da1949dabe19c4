#pragma once

#include <optional>

#include "client/neural/neural_model.h"

namespace nlq {

// For a plant that falls over from its starts, whatever its cost says: the LQR
// controller of a linear fit around them. Unset if the fit can't be stabilised.
std::optional<Network> Balance(const Description& plant, const Dataset& data,
                               const NeuralModel& model);

}  // namespace nlq
