#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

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

  // Of one sample. Infinite with fewer than two.
  double variance() const {
    return count_ < 2 ? std::numeric_limits<double>::infinity()
                      : squares_ / static_cast<double>(count_ - 1);
  }

  Estimate estimate() const {
    return {mean_, std::sqrt(variance() / static_cast<double>(count_))};
  }

 private:
  int64_t count_ = 0;
  double mean_ = 0;
  double squares_ = 0;
};

// The lower one, of at least one value.
inline double Median(std::vector<double> values) {
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace nlq
