#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

namespace nlq {

struct Estimate {
  double mean = 0;
  double standard_error = 0;  // Infinite with fewer than two samples.
};

// The mean of a stream of samples, by Welford's recurrence.
class RunningMean {
 public:
  void Add(double sample) {
    const double change = sample - mean_;
    mean_ += change / static_cast<double>(++count_);
    squares_ += change * (sample - mean_);
  }

  int64_t count() const { return count_; }

  Estimate estimate() const {
    if (count_ < 2) return {mean_, std::numeric_limits<double>::infinity()};
    const auto count = static_cast<double>(count_);
    return {mean_, std::sqrt(squares_ / (count - 1) / count)};
  }

 private:
  int64_t count_ = 0;
  double mean_ = 0;
  double squares_ = 0;
};

}  // namespace nlq
