#pragma once

#include <memory>

#include "client/learn/method.h"
#include "client/learn/options.h"

namespace nlq {

// The paper's start K^lin alone, whatever it costs.
std::unique_ptr<Method> MakeLqrMethod(const LearnOptions& options);

}  // namespace nlq
