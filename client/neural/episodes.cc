#include "client/neural/episodes.h"

#include <cmath>

#include "client/math/interruption.h"
#include "client/neural/thresholds.h"
#include "common/compute/flush_denormals.h"
#include "common/parallel.h"
#include "common/random.h"

namespace nlq {

SimulatedEpisodes Simulate(const NeuralModel& model, int member,
                           NeuralControl control, Samples states, int horizon) {
  const FlushDenormals flush;
  PollInterruption();
  const Endings& endings = model.endings;
  SimulatedEpisodes result{PerSample::Zero(), PerSample::Zero(),
                           PerSample::Zero()};
  PerSample running = PerSample::Ones();
  NeuralModel::Step step;
  for (int t = 0; t < horizon && running.sum() > 0; ++t) {
    model.Forward(member, states, model.Limit(control(states, t)), step);
    const PerSample lost = running * (step.loss > 0.5F).cast<float>();
    const PerSample arrived = running * (step.arrival > 0.5F).cast<float>();
    running -= lost + arrived;
    result.costs +=
        running * step.cost +
        arrived * static_cast<float>(endings.last_cost_of_arrival) +
        lost * static_cast<float>(endings.last_cost_of_loss +
                                  endings.Forfeit() * (horizon - 1 - t));
    result.lost += lost;
    PerSample beyond = PerSample::Zero();
    for (Index i = 0; i < step.overshoot.cols(); ++i)
      beyond += step.overshoot.col(i).abs();
    result.held += (beyond > 0).select(running, 0);
    states.swap(step.next);
  }
  return result;
}

Outlook Foresee(const NeuralModel& model, const Network& policy, int horizon,
                uint64_t seed, int batches) {
  const int count = batches * kNeural.members;
  Samples costs(kSamples, count);
  Samples lost(kSamples, count);
  Samples strayed(kSamples, count);
  ParallelFor(count, [&](int k) {
    const SimulatedEpisodes episodes = Simulate(
        model, k % kNeural.members,
        [&](const Samples& states, int) { return policy(states); },
        model.DrawStarts(DeriveSeed(seed, k)), horizon);
    costs.col(k) = episodes.costs;
    lost.col(k) = episodes.lost;
    strayed.col(k) =
        (episodes.held > kNeural.brief * static_cast<float>(horizon))
            .select(1 - episodes.lost, 0);
  });
  const PerColumn means = costs.colwise().mean();
  return {.cost = means.mean(),
          .spread = std::min<double>(
              std::sqrt((costs.rowwise() - means).square().mean()),
              kNeural.widest_spread * model.cost_scaling.size[0] *
                  static_cast<float>(horizon)),
          .episodes = static_cast<int>(costs.size()),
          .lost = static_cast<int>(lost.sum()),
          .strayed = static_cast<int>(strayed.sum())};
}

}  // namespace nlq
