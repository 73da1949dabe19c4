#include "client/explore/descent.h"

#include "client/explore/thresholds.h"
#include "client/neural/kernel_policy.h"
#include "client/neural/random_search.h"
#include "common/random.h"

namespace nlq {
namespace {

constexpr int kTrials = 2;

}  // namespace

int EpisodesPerDescent() { return 2 * kExplore.directions + kTrials; }

absl::StatusOr<TrackRecord> Descend(EpisodeRunner& runner, int horizon,
                                    uint64_t seed, ExploreState& state) {
  const Description& plant = runner.description();
  const Endings endings = Endings::Find(plant, state.data);
  Dataset seen;
  const auto run = [&](const Network& network, int first_seed,
                       int count) -> absl::StatusOr<TrackRecord> {
    NLQ_ASSIGN_OR_RETURN(
        Experiment experiment,
        RunExcited(runner,
                   {.policy = ToPolicy(plant, state.coordinates, network,
                                       state.charges_excess),
                    .amplitude = Vector::Zero(plant.p()),
                    .length = horizon,
                    .paired = false},
                   EpisodeSeeds(seed, first_seed, count), seed));
    AddSteps(experiment, seen);
    TrackRecord record = TrackRecord::Of(plant, endings, experiment);
    state.has_lost = state.has_lost || record.lost > 0;
    return record;
  };
  Network& iterate = *state.iterate;
  // The basis stays as it is.
  const Index gains = iterate.layer(iterate.depth()).size();
  const auto moved = [&](const Vector& step) {
    Network network = iterate;
    network.weights.tail(gains) += step.cast<float>().array();
    return network;
  };

  const Matrix directions =
      kExplore.radius *
      Normals(gains, kExplore.directions, DeriveSeed(seed, 0, 1));
  Vector costs(2 * directions.cols());
  for (int k = 0; k < costs.size(); ++k) {
    NLQ_ASSIGN_OR_RETURN(
        const TrackRecord record,
        run(moved((k % 2 == 0 ? 1 : -1) * directions.col(k / 2)), k / 2, 1));
    costs[k] = record.costs[0];
  }
  iterate = moved(TwoPointStep(directions, costs));
  NLQ_ASSIGN_OR_RETURN(TrackRecord record,
                       run(iterate, kExplore.directions, kTrials));
  if (record.Cost().mean < state.record.Cost().mean) {
    state.best = iterate;
    state.record = record;
  }
  if (seen.rows() > 0) {
    // The next perturbations suit the outputs that the policy now meets.
    Scaling input = Scaling::Of(state.coordinates.Of(seen.outputs));
    input.size = input.size.max(iterate.input.size / 2);
    iterate.Rescale(input, iterate.output);
  }
  return record;
}

}  // namespace nlq
