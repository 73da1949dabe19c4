#include "client/neural/network.h"

#include <gtest/gtest.h>

#include <cmath>

#include "tests/client/support/learning.h"

namespace nlq::testing {
namespace {

NLQ_ON_EACH_INSTRUCTION_SET(Networks);

Scaling Skewed(Index size, float centre) {
  return {PerColumn::Constant(size, centre), PerColumn::LinSpaced(size, 1, 3)};
}

Network Busy(Activation activation, uint64_t seed) {
  Network network = Network::Random(Skewed(3, 1), {kRowBlock, kRowBlock},
                                    Skewed(2, -2), activation, seed);
  network.weights +=
      0.1F * NormalSamples(network.weights.size(), seed).row(0).transpose();
  return network;
}

TEST_P(Networks, GradientsMatchCentralDifferences) {
  // Truncation errs by about its square, and float32 by 1e-7 over it.
  constexpr float kStep = 1e-2F;
  for (const Activation activation : {Activation::kTanh, Activation::kSilu}) {
    const Network network = Busy(activation, Seed());
    const Samples x = NormalSamples(3, 11);
    const Samples adjoint = NormalSamples(2, 12);
    Network::Trace trace;
    network.Forward(x, trace);
    Weights in_weights = Weights::Zero(network.weights.size());
    const Samples in_inputs = network.Backward(trace, adjoint, &in_weights);

    for (Index i = 0; i < x.cols(); ++i) {
      Samples nudge = Samples::Zero(kSamples, x.cols());
      nudge.col(i) = kStep;
      const PerSample slope =
          ((network(x + nudge) - network(x - nudge)) * adjoint)
              .rowwise()
              .sum() /
          (2 * kStep);
      EXPECT_LT((slope - in_inputs.col(i)).matrix().norm(),
                0.01 * slope.matrix().norm());
    }
    for (Index k = 0; k < in_weights.size(); k += 7) {
      Network above = network;
      Network below = network;
      above.weights[k] += kStep;
      below.weights[k] -= kStep;
      EXPECT_NEAR(((above(x) - below(x)) * adjoint).sum() / (2 * kStep),
                  in_weights[k], 0.01 * in_weights.abs().mean());
    }
  }
}

TEST_P(Networks, RescalingKeepsTheFunction) {
  const Network network = Busy(Activation::kTanh, Seed());
  Network rescaled = network;
  rescaled.Rescale(Skewed(3, -1), {PerColumn::Ones(2), PerColumn::Ones(2) / 4});
  const Samples x = NormalSamples(3, 13);
  EXPECT_LT((rescaled(x) - network(x)).abs().maxCoeff(), 1e-3);
}

}  // namespace
}  // namespace nlq::testing
