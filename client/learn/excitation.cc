#include "client/learn/excitation.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "common/lists.h"
#include "common/random.h"

namespace nlq {
namespace {

// A row for each step of an episode, with a root mean square of 1.
Matrix UnitExcitation(const Excitation& excitation, uint64_t seed) {
  const auto uniform = [&](uint64_t use) {
    return Uniforms(excitation.length, excitation.amplitude.size(),
                    DeriveSeed(seed, use));
  };
  const Matrix white = uniform(0);
  if (excitation.longest_hold == 1) return std::numbers::sqrt3 * white;
  Matrix held = uniform(1);
  const Matrix lots = uniform(2).cwiseAbs();
  for (Index k = 0; k < held.cols(); ++k) {
    for (Index t = 0, hold = 0; t < held.rows(); t += hold) {
      hold =
          std::min(held.rows() - t,
                   std::lround(std::pow(excitation.longest_hold, lots(t, k))));
      held.col(k).segment(t, hold).setConstant(double{held(t, k)});
    }
  }
  return std::sqrt(1.5) * (white + held);
}

}  // namespace

int EpisodesPerTrial(const Description& plant, const Excitation& excitation) {
  return plant.replayable && excitation.paired ? 2 : 1;
}

absl::StatusOr<Experiment> RunExcited(EpisodeRunner& runner,
                                      const Excitation& excitation,
                                      std::span<const uint64_t> seeds,
                                      uint64_t seed) {
  const Description& plant = runner.description();
  std::vector<uint64_t> repeated;
  for (const uint64_t trial : seeds) {
    repeated.insert(repeated.end(), EpisodesPerTrial(plant, excitation), trial);
  }
  Experiment experiment{.horizon = excitation.length,
                        .paired = repeated.size() > seeds.size()};
  const Vector amplitude =
      excitation.amplitude.cwiseMin(LargestAmplitude(plant));
  std::vector<double> added;
  for (size_t e = 0; e < repeated.size() && amplitude.any(); ++e) {
    const bool opposite = excitation.with_triple && e == 1;
    added = Join(
        std::move(added),
        ToRows(UnitExcitation(excitation, DeriveSeed(seed, opposite ? 0 : e)) *
               ((opposite ? -1 : 1) * amplitude).asDiagonal()));
  }
  RolloutRequest request = RolloutRequest::Of(
      excitation.policy, {repeated, excitation.length}, /*record=*/true);
  request.excitation = added;
  NLQ_ASSIGN_OR_RETURN(experiment.episodes, runner.Run(request));
  if (std::ranges::min(experiment.episodes.endings) == Ending::kFailed) {
    return Failure("every episode failed: ", experiment.episodes.failure);
  }
  return experiment;
}

absl::Status Explore(EpisodeRunner& runner, const Excitation& excitation,
                     Index rows, uint64_t seed, Dataset& data,
                     double usual_cost) {
  const int episodes = EpisodesPerTrial(runner.description(), excitation);
  const int64_t trials =
      std::min(1 + (rows - 1) / excitation.length / episodes,
               runner.Affordable(excitation.length) / episodes);
  if (trials == 0) return absl::OkStatus();
  NLQ_ASSIGN_OR_RETURN(
      const Experiment experiment,
      RunExcited(runner, excitation,
                 EpisodeSeeds(DeriveSeed(seed, 0), 0, static_cast<int>(trials)),
                 DeriveSeed(seed, 1)));
  AddSteps(experiment, data, usual_cost);
  data.starts = Above(data.starts, StartsOf(experiment));
  return absl::OkStatus();
}

absl::StatusOr<Matrix> DrawStarts(EpisodeRunner& runner,
                                  std::span<const uint64_t> seeds) {
  const Description& plant = runner.description();
  const Policy idle{.gains =
                        std::vector<double>(plant.states.size() * plant.p())};
  Experiment drawn;
  NLQ_ASSIGN_OR_RETURN(drawn.episodes,
                       runner.Run(RolloutRequest::Of(idle, {seeds, 0}, true)));
  return StartsOf(drawn);
}

Vector LargestAmplitude(const Description& plant) {
  return (ToVector(plant.action_limit.max) - ToVector(plant.action_limit.min)) /
         (4 * std::numbers::sqrt3);
}

}  // namespace nlq
