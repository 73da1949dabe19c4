#pragma once

#include <memory>

#include "client/learn/method.h"
#include "client/learn/options.h"

namespace nlq {

// Policy gradient on the plant's own costs, with a fitted model as a control
// variate: see docs/method.md.
std::unique_ptr<Method> MakeGuidedMethod(const LearnOptions& options);

}  // namespace nlq
