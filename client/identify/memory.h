#pragma once

#include <optional>
#include <string>

#include "client/identify/dataset.h"
#include "client/math/matrix.h"

namespace nlq {

// If the step before explains much of what a model leaves unexplained, the
// reported states are not the plant's whole state. Says so, and what the likely
// cause is: a delayed action, or a state that isn't measured.
std::optional<std::string> DiagnoseMemory(const Description& plant,
                                          const Dataset& data,
                                          const Matrix& residuals);

}  // namespace nlq
