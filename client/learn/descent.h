#pragma once

#include <memory>

#include "client/learn/method.h"
#include "client/learn/options.h"

namespace nlq {

// Update (5), K <- K - eta g, from K^lin: with Algorithm 1 for g, and with the
// two-point estimator.
std::unique_ptr<Method> MakePaperMethod(const LearnOptions& options);
std::unique_ptr<Method> MakeTwoPointMethod(const LearnOptions& options);

}  // namespace nlq
