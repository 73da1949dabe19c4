#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/run/review.h"
#include "client/run/state.h"

namespace nlq {

struct SummaryLine {
  std::string label;
  std::string text;  // It may hold a plant's names, unescaped.
};

// Why the run stopped, what it found and what it spent.
std::vector<SummaryLine> Summarise(const RunState& state,
                                   const std::optional<Review>& review);

// "1,234,567".
std::string WithCommas(int64_t count);

// "12.35 ± 0.21": as many digits as the standard error warrants.
std::string WithError(const Estimate& estimate);

}  // namespace nlq
