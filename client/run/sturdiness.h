// The margins that a run's result is given, once its method has stopped.
#pragma once

#include <optional>
#include <string>

#include "client/identify/model.h"
#include "client/run/state.h"

namespace nlq {

// Moves the best policy to the margins that the options require, and to the
// customary ones if they are cheap. It notes the price, and adds it to the gap.
// Returns what is wrong if the requirement isn't met. `model` may be null.
std::optional<std::string> MakeSturdy(const Model* model, RunState& state);

}  // namespace nlq
