#include "client/worst_tenth.h"

#include <gtest/gtest.h>

#include <cmath>

#include "common/random.h"

namespace nlq {
namespace {

TEST(WorstTenth, IsTheMeanOfTheLargestTenthRoundedUp) {
  for (const int kept : {21, 1000}) {
    WorstTenth worst(kept);
    EXPECT_TRUE(std::isnan(worst.mean()));
    worst.Add(-7);
    EXPECT_EQ(worst.mean(), -7);
    for (int i = 0; i < 20; ++i) worst.Add(i * 7 % 20);
    EXPECT_EQ(worst.mean(), (17 + 18 + 19) / 3);
  }
}

TEST(WorstTenth, StaysCloseLongAfterItStopsKeepingSamples) {
  constexpr int kKept = 10'000;
  std::vector<double> samples(1'000'000);
  FillUniform(1, samples);
  WorstTenth exact;
  WorstTenth bounded(kKept);
  for (const double sample : samples) {
    exact.Add(sample);
    bounded.Add(sample);
  }
  // On [-1, 1] a quantile that is off by e adds 2.5 e^2, and five standard
  // deviations of e are 5 * 0.6 / sqrt(kKept).
  EXPECT_GT(bounded.mean(), exact.mean());
  EXPECT_NEAR(bounded.mean(), exact.mean(), 2.5 * 9 / kKept);
  // The standard error is 0.35 / sqrt(samples).
  EXPECT_NEAR(exact.mean(), 0.9, 5 * 0.35e-3);
}

}  // namespace
}  // namespace nlq
