#include "client/learn/gather.h"

#include <algorithm>

#include "client/identify/thresholds.h"
#include "client/learn/thresholds.h"
#include "client/synthesise/lqg.h"
#include "common/random.h"
namespace nlq {
namespace {

enum GatherStream : uint64_t { kStarts, kEpisodes, kExcitation, kPlain };

// A rig's episodes are few, so they may run past the horizon.
constexpr auto kLongOnRig =
    static_cast<int>(2 * kLearn.rig_steps / kLearn.rig_episodes);

// How far each start's episode goes on the model, against the data's range.
Vector Novelty(const Model& model, const Excitation& excitation,
               const Dataset& data, const Matrix& starts) {
  const Matrix seen = Errors(model.plant, data.outputs);
  const Eigen::ArrayXd low = seen.colwise().minCoeff();
  const Eigen::ArrayXd high = seen.colwise().maxCoeff();
  Vector novelty = Vector::Constant(starts.rows(), -1);
  const auto visit = [&](const SimulatedTile& tile) {
    for (const Matrix& operands : tile.operands) {
      for (Index e = 0; e < operands.rows(); ++e) {
        const Eigen::ArrayXd y = operands.row(e).head(low.size());
        const Eigen::ArrayXd past = (y - high).max(low - y) / (high - low);
        double& most = novelty[tile.first + e];
        most = std::max(most, past.isFinite().select(past, -1).maxCoeff());
      }
    }
  };
  ModelSimulator(model, excitation.length)
      .Run(excitation.policy, {starts}, {ModelSimulator::kPaths}, visit);
  return novelty;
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

// What a step may be expected to cost. Feedback costs more than the bursts that
// came before it.
double UsualCost(const Experiment& experiment, const Dataset& data) {
  const RolloutResult& episodes = experiment.episodes;
  const double first =
      FromRows(episodes.step_costs, experiment.horizon).col(0).mean() -
      data.costs.minCoeff();
  return std::clamp(first, data.UsualCost(), 50 * data.UsualCost());
}

// The largest share of the way from the setpoint to a limit that an output
// went.
double RoomUsed(const Model& model, const Matrix& outputs) {
  const Eigen::ArrayXd setpoint = ToVector(model.plant.setpoint);
  const auto share = [&](const Vector& reached,
                         const std::vector<double>& limit) {
    return ((reached.array() - setpoint) / (ToVector(limit).array() - setpoint))
        .maxCoeff();
  };
  return std::max(share(outputs.colwise().maxCoeff(), model.safe.max),
                  share(outputs.colwise().minCoeff(), model.safe.min));
}

}  // namespace

absl::StatusOr<Gathered> GatherData(EpisodeRunner& runner, const Model& model,
                                    Excitation excitation, int64_t steps,
                                    uint64_t seed, Dataset& data) {
  const Description& plant = runner.description();
  const bool hidden = model.equations.hidden.has_value();
  // Starts of no known shape take many more draws. A rig is never reset just to
  // see its start.
  int64_t draws = !plant.replayable                      ? 0
                  : hidden                               ? steps / 40
                  : model.initial_outputs.distinct() > 0 ? steps / 2
                                                         : steps / 5;
  draws = std::min(draws, runner.episodes_left() / 4);
  excitation.with_triple =
      excitation.with_triple && steps > 5 * (excitation.length + 1);
  const int64_t third = excitation.with_triple ? excitation.length + 1 : 0;
  const int64_t each =
      (steps - draws - third) / EpisodesPerTrial(plant, excitation);
  const int fewest_trials = plant.replayable && !hidden ? 3 : 1;
  excitation.length = static_cast<int>(
      std::min<int64_t>(excitation.length, each / fewest_trials - 1));
  const int64_t most_trials =
      (runner.episodes_left() - draws - (third > 0 ? 1 : 0)) /
      EpisodesPerTrial(plant, excitation);
  if (excitation.length < 1 || most_trials < 1)
    return absl::OutOfRangeError("no room for more episodes");
  // On a rig, short episodes are a sign of trouble, and a few show enough.
  const auto trials = static_cast<int>(std::min<int64_t>(
      std::min(each / (excitation.length + 1), most_trials),
      plant.replayable || excitation.length >= kLongOnRig ? steps : 3));

  std::vector<uint64_t> seeds =
      EpisodeSeeds(DeriveSeed(seed, kEpisodes), 0, trials);
  const std::vector<uint64_t> drawn =
      EpisodeSeeds(DeriveSeed(seed, kStarts), 0, static_cast<int>(draws));
  Matrix starts;
  if (draws > 0) {
    NLQ_ASSIGN_OR_RETURN(starts, DrawStarts(runner, drawn));
  }
  // Half of the trials go to the starts that lead farthest from the data, since
  // those decide the gains and are where a fit is weakest.
  const bool chosen = !hidden && draws > 0 && starts.rows() == draws;
  if (chosen) {
    const std::vector<int> order = LargestFirst(
        Novelty(model, excitation, data,
                starts.topRows(std::min<Index>(draws, 50 * trials))));
    for (int k = 0; k < std::min<Index>((trials + 1) / 2, draws); ++k)
      seeds[k] = drawn[order[k]];
  }
  NLQ_ASSIGN_OR_RETURN(
      const Experiment experiment,
      RunExcited(runner, excitation, seeds, DeriveSeed(seed, kExcitation)));
  const Index before = data.rows();
  const double usual = UsualCost(experiment, data);
  AddSteps(experiment, data, usual);
  const Index added = data.rows() - before;
  Gathered gathered{.lost = 1 - static_cast<double>(added) / excitation.length /
                                    experiment.episodes.episodes()};
  if (added > 0) {
    gathered.step_cost =
        data.costs.bottomRows(added).mean() - model.cost.constant;
    gathered.room_used = RoomUsed(model, data.next.bottomRows(added));
  }
  if (excitation.with_triple) {
    NLQ_ASSIGN_OR_RETURN(const Experiment plain,
                         RunExcited(runner,
                                    {.policy = excitation.policy,
                                     .amplitude = Vector::Zero(plant.p()),
                                     .length = excitation.length,
                                     .paired = false},
                                    std::span(seeds).first(1), 0));
    AddSteps(plain, data, usual);
  }
  if (draws > 0) data.starts = Above(data.starts, starts);
  if (!chosen) data.starts = Above(data.starts, StartsOf(experiment));
  const int64_t spare = std::min(steps / 8, runner.steps_left() / 4);
  if (SaturationIsUnpriced(plant, data) && plant.replayable && spare > 0) {
    NLQ_RETURN_IF_ERROR(Explore(
        runner, {excitation.policy, Vector::Zero(plant.p()), 2},
        std::min<int64_t>(spare, 100), DeriveSeed(seed, kPlain), data, usual));
  }
  return gathered;
}

void ResizeExcitation(const Design& design, const Optimum& optimum,
                      bool stays_up, const Gathered& last,
                      Excitation& excitation) {
  const Model& model = *design.model;
  // Hidden states show only over time, and their cost only against the noise.
  const bool gentle = model.plant.replayable && !model.equations.hidden;
  const bool has_room = !model.plant.replayable && last.lost == 0 &&
                        last.room_used < kLearn.ample_room;
  const double effort = gentle || (!model.noisy && !model.equations.hidden)
                            ? kLearn.gentle_effort
                        : has_room ? kLearn.rig_effort
                                   : kLearn.strong_effort;
  // A wrong model can overrate the cost, and the plant's own sets a ceiling.
  const double allowance =
      effort *
      std::min(optimum.step_cost, std::abs(last.step_cost) / (1 + effort));
  const double growth = last.lost >= kLearn.astray ? 0.5
                        : stays_up                 ? kLearn.round_growth
                                                   : 1;
  excitation.amplitude =
      (growth * excitation.amplitude)
          .cwiseMin(std::sqrt(allowance) * optimum.amplitude)
          .cwiseMax(excitation.amplitude / kLearn.round_growth);

  int longest = gentle ? std::max(optimum.busy_steps, 3)
                       : std::max(design.horizon,
                                  model.plant.replayable ? 0 : kLongOnRig);
  // A rig's model must show by itself that a slow loop holds past the horizon.
  if (has_room && model.equations.hidden && design.regulator &&
      SettlingSteps(design.regulator->radius) > 2 * longest) {
    longest = std::max(longest, kLearn.longest_on_rig);
  }
  excitation.length =
      std::min(kLearn.round_growth * excitation.length, longest);
  // Pairs stop paying once it is clear that they don't cancel the errors.
  excitation.paired = !model.equations.hidden ||
                      model.equations.hidden->pairs_cancel ||
                      model.rows < kIdentify.search_rows;
  excitation.with_triple = model.equations.hidden &&
                           model.equations.hidden->pairs_cancel &&
                           model.terms().empty() && !model.cost.quadratic.exact;
  // Without pairs, a slow response has to stand out from drifting loads.
  excitation.longest_hold =
      gentle
          ? 1
          : std::max(1, excitation.length / (model.plant.replayable ? 8 : 4));
}

}  // namespace nlq
