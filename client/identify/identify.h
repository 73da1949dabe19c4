// From a Dataset to a Model, with no plant and no files.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "client/identify/model.h"
#include "common/status.h"

namespace nlq {

// The search goes on from `previous`. `basis` must be known to parse.
Equations Identify(const Description& plant, std::span<const std::string> basis,
                   const Dataset& data,
                   const std::optional<Equations>& previous, uint64_t seed);

// Gives a model of so many `states`, some hidden, the equations that move them.
void AttachObserver(Model& model, Index states);

// Adds the cost, the noise, the starts and the endings to `equations`, which
// were fitted to `all`. `exact_cost` is as in FitLinear.
absl::StatusOr<Model> BuildModel(
    const Description& plant, Equations equations, const Dataset& all,
    uint64_t seed, const std::optional<QuadraticCost>& exact_cost = {});

}  // namespace nlq
