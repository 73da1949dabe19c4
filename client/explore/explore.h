#pragma once

#include <cstdint>
#include <memory>

#include "client/identify/dataset.h"
#include "client/learn/method.h"
#include "client/learn/options.h"

namespace nlq {

inline constexpr char kExploreMethod[] = "explore";

// The steps after which `explore` stops, if the user gives no budget.
int64_t ExploreBudget(const LearnOptions& options, const Description& plant);

// The method for tasks far from the setpoint. It begins with any `data` that
// another method has gathered.
std::unique_ptr<Method> MakeExploreMethod(const LearnOptions& options,
                                          Dataset data = {});

}  // namespace nlq
