#include "client/learn/gather.h"

#include <algorithm>

#include "client/analyse/simulator.h"
#include "common/random.h"

namespace nlq {
namespace {

enum Use : uint64_t { kStarts = 10, kEpisodes, kExcitation, kPlain };

// Each round costs a fit, so rounds are fewer once steps are past counting
// singly.
constexpr int64_t kManySteps = 1000;
constexpr int64_t kFewestSteps = 150;
constexpr double kEnoughStarts = 12'000;
constexpr Index kChoice = 50;  // Starts to choose among, for each trial.
constexpr int kFewestTrials = 3;

// Draws starting states, at one step each.
absl::StatusOr<Matrix> DrawStarts(EpisodeRunner& runner,
                                  std::span<const uint64_t> seeds) {
  const Description& plant = runner.description();
  const std::vector<double> gains(plant.states.size() * plant.p());
  Experiment drawn;
  NLQ_ASSIGN_OR_RETURN(
      drawn.episodes,
      runner.Run({.start = {seeds, 0}, .gains = gains, .record = true}));
  return StartsOf(drawn);
}

// How far each start's episode goes on the model, against the data's range.
Vector Novelty(const Iteration& run, const Matrix& starts) {
  const Policy& policy = run.state.excitation.policy;
  const Matrix seen =
      Deviations(run.state.data.states, run.model->plant.setpoint);
  const Eigen::ArrayXd low = seen.colwise().minCoeff();
  const Eigen::ArrayXd high = seen.colwise().maxCoeff();
  Vector novelty = Vector::Constant(starts.rows(), -1);
  const auto visit = [&](const SimulatedTile& tile) {
    for (const Matrix& features : tile.features) {
      for (Index e = 0; e < features.rows(); ++e) {
        const Eigen::ArrayXd x = features.row(e).head(low.size());
        const Eigen::ArrayXd past = (x - high).max(low - x) / (high - low);
        double& most = novelty[tile.first + e];
        most = std::max(most, past.isFinite().select(past, -1).maxCoeff());
      }
    }
  };
  ModelSimulator(*run.model, policy.basis, run.state.excitation.length)
      .Run(ToVector(policy.gains).transpose(), {starts, run.ModelSeed()},
           ModelSimulator::kPaths, visit);
  return novelty;
}

// Half of the trials go to the starts that lead farthest from the data, since
// those decide the gains and are where a fit is weakest.
std::vector<uint64_t> ChooseSeeds(const Iteration& run,
                                  const std::vector<uint64_t>& drawn,
                                  const Matrix& starts, int trials) {
  std::vector<uint64_t> seeds = EpisodeSeeds(run.Seed(kEpisodes), 0, trials);
  if (!run.model->plant.replayable || starts.rows() != std::ssize(drawn)) {
    return seeds;
  }
  const Vector novelty = Novelty(
      run, starts.topRows(std::min<Index>(starts.rows(), kChoice * trials)));
  const std::vector<int> order = LargestFirst(novelty);
  for (Index k = 0; k < std::min<Index>((trials + 1) / 2, novelty.size());
       ++k) {
    seeds[k] = drawn[order[k]];
  }
  return seeds;
}

// Excited actions are clipped before they are sent, so only plain episodes show
// what the plant charges for asking too much.
bool SaturationIsUnpriced(const Description& plant, const Dataset& data) {
  const Vector low = data.actions.colwise().minCoeff();
  const Vector high = data.actions.colwise().maxCoeff();
  return (high - ToVector(plant.action_limit.max))
             .cwiseMax(ToVector(plant.action_limit.min) - low)
             .maxCoeff() == 0;
}

}  // namespace

absl::Status GatherData(const Iteration& run) {
  EpisodeRunner& runner = run.runner;
  const Description& plant = runner.description();
  const int64_t used = runner.steps();
  const int64_t steps =
      std::min(std::max(kFewestSteps, used < kManySteps ? used * 3 / 5 : used),
               run.Spendable());
  const auto have = static_cast<double>(run.state.data.starts.rows());
  int64_t draws = steps / 50;
  if (have < kEnoughStarts * run.Thoroughness()) {
    draws = steps / (run.model->StartsAreVague() ? 2 : 5);
  }
  const int64_t episodes = (steps - draws) / EpisodesPerTrial(plant);
  Excitation excitation = run.state.excitation;
  excitation.length = static_cast<int>(
      std::min<int64_t>(excitation.length, episodes / kFewestTrials - 1));
  if (excitation.length < 1 || draws == 0) {
    return absl::OutOfRangeError("no room for more episodes");
  }
  const auto trials = static_cast<int>(episodes / (excitation.length + 1));

  const std::vector<uint64_t> drawn =
      EpisodeSeeds(run.Seed(kStarts), 0, static_cast<int>(draws));
  NLQ_ASSIGN_OR_RETURN(const Matrix starts, DrawStarts(runner, drawn));
  NLQ_ASSIGN_OR_RETURN(
      const Experiment experiment,
      RunExcited(runner, excitation, ChooseSeeds(run, drawn, starts, trials),
                 run.Seed(kExcitation)));
  Dataset& data = run.state.data;
  AddSteps(experiment, data);
  data.starts = Above(data.starts, starts);
  if (!plant.replayable) data.starts = Above(data.starts, StartsOf(experiment));
  run.state.excitation.length = excitation.length;
  if (SaturationIsUnpriced(plant, data)) {
    excitation.amplitude.setZero();
    excitation.length = 2;
    return Explore(runner, excitation, std::min(steps, run.Spendable()) / 8 + 1,
                   run.Seed(kPlain), data);
  }
  return absl::OkStatus();
}

}  // namespace nlq
