#include "client/neural/random_search.h"

#include <algorithm>
#include <cmath>

#include "client/neural/episodes.h"
#include "client/neural/kernel_policy.h"
#include "client/neural/thresholds.h"
#include "common/parallel.h"
#include "common/random.h"

namespace nlq {
namespace {

// The actions of kSamples linear policies, whose weights are a row each.
Samples ActEach(const Network& form, const Samples& weights,
                const Samples& states) {
  const Samples inputs = form.input.Normalise(states);
  const Index n = inputs.cols();
  Samples actions(kSamples, form.output.size.size());
  for (Index k = 0; k < actions.cols(); ++k) {
    PerSample sum = weights.col(k * (n + 1) + n);
    for (Index i = 0; i < n; ++i)
      sum += weights.col(k * (n + 1) + i) * inputs.col(i);
    actions.col(k) = form.output.centre[k] + form.output.size[k] * sum;
  }
  return actions;
}

// All meet the same start, so that only the policies differ.
PerSample CostOfEach(const NeuralModel& model, int member, const Network& form,
                     const Samples& weights, int horizon, uint64_t seed) {
  return Simulate(
             model, member,
             [&](const Samples& states, int) {
               return ActEach(form, weights, states);
             },
             model.DrawStarts(seed).row(0).replicate<kSamples, 1>(), horizon)
      .costs;
}

}  // namespace

Vector TwoPointStep(const Matrix& directions, const Vector& costs) {
  const Eigen::Map<const Matrix> pairs(costs.data(), 2, directions.cols());
  std::vector<int> best = LargestFirst(-pairs.colwise().minCoeff());
  best.resize((best.size() + 1) / 2);
  const Matrix kept = Pick(pairs.transpose(), best);
  const double spread = std::sqrt((kept.array() - kept.mean()).square().mean());
  Vector step = Vector::Zero(directions.rows());
  if (!(spread > 0)) return step;
  for (const int k : best)
    step += (pairs(1, k) - pairs(0, k)) * directions.col(k);
  return step / (spread * static_cast<double>(best.size()));
}

PerSample ForeseeEach(const NeuralModel& model, const Network& form,
                      const Samples& weights, int horizon, uint64_t seed) {
  Samples costs(kSamples, kNeural.members);
  ParallelFor(kNeural.members, [&](int member) {
    costs.col(member) = CostOfEach(model, member, form, weights, horizon,
                                   DeriveSeed(seed, member));
  });
  return costs.rowwise().mean();
}

Network SearchLinear(const NeuralModel& model, Network policy, double radius,
                     int horizon, uint64_t seed) {
  constexpr double kShrinkage = 0.1;
  constexpr double kStride = 2;
  policy.Rescale(model.state_scaling, model.action_scaling);
  const Index size = policy.weights.size();
  for (int generation = 0; generation < kNeural.generations; ++generation) {
    const Matrix directions =
        radius * std::pow(kShrinkage, 1.0 * generation / kNeural.generations) *
        Normals(size, kSamples / 2, DeriveSeed(seed, generation));
    Samples weights(kSamples, size);
    for (int e = 0; e < kSamples; ++e) {
      weights.row(e) =
          policy.weights + (e % 2 == 0 ? 1.0F : -1.0F) *
                               directions.col(e / 2).cast<float>().array();
    }
    const PerSample costs =
        CostOfEach(model, generation % kNeural.members, policy, weights,
                   horizon, DeriveSeed(seed, generation, 1));
    policy.weights += (kStride * TwoPointStep(directions, costs.cast<double>()))
                          .cast<float>()
                          .array();
  }
  return policy;
}

std::vector<Network> MostNovel(const NeuralModel& model, int count, int horizon,
                               uint64_t seed) {
  constexpr int kLandmarkBatches = 8;
  constexpr int kStride = 5;
  Network form = NewPolicy(model, 0, seed);
  form.output = {(model.action_min + model.action_max) / 2,
                 (model.action_max - model.action_min) / 2};
  Samples weights = NormalSamples(form.weights.size(), seed);
  // From gentle policies to ones that are nearly always at a limit.
  weights.colwise() *= PerSample::LinSpaced(-2, 1).exp() /
                       std::sqrt(static_cast<float>(model.coordinates.size()));
  std::vector<Samples> landmarks;
  landmarks.reserve(kLandmarkBatches);
  for (int k = 0; k < kLandmarkBatches; ++k) {
    landmarks.push_back(
        form.input.Normalise(model.DrawVisited(DeriveSeed(seed, k, 1))));
  }
  PerSample novelty = PerSample::Zero();
  const auto control = [&](const Samples& states, int step) {
    if (step % kStride == 0) {
      const Samples here = form.input.Normalise(states);
      PerSample nearest = PerSample::Constant(INFINITY);
      for (const Samples& batch : landmarks) {
        for (int k = 0; k < kSamples; ++k) {
          PerSample squared = PerSample::Zero();
          for (Index i = 0; i < here.cols(); ++i)
            squared += (here.col(i) - batch(k, i)).square();
          nearest = nearest.min(squared);
        }
      }
      novelty += nearest.sqrt();
    }
    return ActEach(form, weights, states);
  };
  PerSample lost = PerSample::Zero();
  for (int member = 0; member < kNeural.members; ++member) {
    lost += Simulate(model, member, control,
                     model.DrawStarts(DeriveSeed(seed, member, 2)), horizon)
                .lost;
  }
  // A crash is known to lead nowhere.
  novelty /= 1 + lost.square();
  std::vector<Network> chosen;
  for (const int e : LargestFirst(novelty.cast<double>())) {
    if (std::ssize(chosen) == count) break;
    form.weights = weights.row(e);
    chosen.push_back(form);
  }
  return chosen;
}

}  // namespace nlq
