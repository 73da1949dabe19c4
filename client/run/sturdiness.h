// The margins that a run's result is given, once its method has stopped.
#pragma once

#include <optional>
#include <string>

#include "client/identify/model.h"
#include "client/run/state.h"

namespace nlq {

// Moves the best policy to the margins that the options require, and to the
// customary ones if they are cheap. It notes the price, and adds it to the gap.
void MakeSturdy(const Model& model, RunState& state);

// What is wrong, if the best policy lacks the required margins. `model` may be
// null.
std::optional<std::string> UnmetMargins(const Model* model,
                                        const RunState& state);

}  // namespace nlq
