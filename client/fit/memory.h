#pragma once

#include <optional>
#include <string>

#include "client/fit/matrix.h"
#include "client/fit/transitions.h"

namespace nlq {

// If the step before explains much of what a model leaves unexplained, the
// reported states are not the plant's whole state. Says so, and what the likely
// cause is: a delayed action, or a state that isn't measured.
std::optional<std::string> DiagnoseMemory(const Description& plant,
                                          const Transitions& data,
                                          const Matrix& residuals);

}  // namespace nlq
