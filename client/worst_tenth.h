#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <vector>

namespace nlq {

// The mean of the largest tenth, rounded up, of a stream of independent
// samples. With q the least of those k samples, it is
//
//   q + sum max(sample - q, 0) / k,
//
// and that sum is stationary in q. So only the first samples are kept, to fix
// q: the result is exact up to there, and then off by a share of about
// 1 / `kept` of the tail's spread.
class WorstTenth {
 public:
  WorstTenth() = default;
  explicit WorstTenth(int64_t kept) : kept_(kept) {}

  void Add(double sample) {
    if (++count_ > kept_) {
      tail_.Add(sample);
      return;
    }
    first_.push_back(sample);
    if (count_ == kept_) tail_ = TailOf(first_);
  }

  // NaN with no samples.
  double mean() const {
    if (count_ == 0) return std::numeric_limits<double>::quiet_NaN();
    const Tail tail = count_ < kept_ ? TailOf(first_) : tail_;
    return tail.quantile + tail.excess / static_cast<double>(Tenth(count_));
  }

 private:
  struct Tail {
    double quantile = 0;
    double excess = 0;

    void Add(double sample) { excess += std::max(sample - quantile, 0.0); }
  };

  static int64_t Tenth(int64_t count) { return (count + 9) / 10; }

  static Tail TailOf(std::vector<double> samples) {
    const auto least = samples.begin() + Tenth(std::ssize(samples)) - 1;
    std::ranges::nth_element(samples, least, std::greater());
    Tail tail{.quantile = *least};
    for (const double sample : samples) tail.Add(sample);
    return tail;
  }

  int64_t kept_ = 1 << 20;
  int64_t count_ = 0;
  std::vector<double> first_;
  Tail tail_;
};

}  // namespace nlq
