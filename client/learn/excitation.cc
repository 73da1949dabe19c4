#include "client/learn/excitation.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "client/identify/lag.h"
#include "common/random.h"

namespace nlq {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kFirstAmplitude = 1e-6;
// For a plant that rests at its setpoint, and so shows no scale.
constexpr double kUnguidedAmplitude = 1e-2;
constexpr double kMaxGrowth = 300;  // Of an amplitude, in one stage.
constexpr int kMaxStages = 24;
// A step of excitation should move a state by this share of its spread.
constexpr double kNudge = 0.2;
// And by this many times the fit's residual, for which it may be this many
// times the size at which it costs as much as the states do.
constexpr double kStandsOut = 1.2;
constexpr double kDearest = 30;
constexpr double kStillGrowing = 3;
// A misfit below this share of the actions' effect leaves no room for a lag.
constexpr double kPrompt = 1e-3;

// Uniform excitation of this amplitude spans half of each action's range.
Vector LargestAmplitude(const Description& plant) {
  return (ToVector(plant.action_limit.max) - ToVector(plant.action_limit.min)) /
         (4 * std::numbers::sqrt3);
}

// How far each state is from the setpoint with no help from the actions.
Vector Spread(const Description& plant, const Probe& probe) {
  Vector spread = ColumnRms(Deviations(probe.data.starts, plant.setpoint));
  if (spread.any()) return spread;
  const Vector& noise = probe.fit.noise;
  return (noise.array() > 1e-3 * probe.fit.scale.head(plant.n()).array())
      .select(noise, 0);
}

// By what factor action k's excitation should change: to nudge the states or to
// cost as much as they do, whichever is less, unless noise would then bury it.
double Growth(const Description& plant, const Probe& probe, Index k) {
  const LinearFit& fit = probe.fit;
  const Index n = plant.n();
  const double amplitude = probe.bursts.amplitude[k];
  const Vector spread = Spread(plant, probe);
  if (!spread.any()) return kUnguidedAmplitude / amplitude;
  const double state_cost =
      std::max(fit.cost.weights.diagonal().head(n).dot(spread.cwiseAbs2()),
               10 * fit.cost.residual);
  const double weight = fit.cost.weights(n + k, n + k);
  const double balance =
      weight > 0 ? std::sqrt(state_cost / weight) / amplitude : kInfinity;
  const double search = balance > 100 ? 3 * kStillGrowing : kStillGrowing;
  const double doubt = 2 / std::sqrt(static_cast<double>(probe.data.rows()));
  double nudge = kInfinity;
  double visible = kInfinity;
  for (Index i = 0; i < n; ++i) {
    const double misfit = fit.misfit[i];
    const double seen = std::abs(fit.b(i, k)) * amplitude;
    if (spread[i] > 0) {
      nudge = std::min(nudge, kNudge * spread[i] / (seen + doubt * misfit));
    }
    // What twins leave is the actions' own doing, and grows along with them.
    if (plant.replayable && misfit > kNudge * spread[i]) continue;
    if (seen > kStandsOut * misfit) {
      visible = std::min(visible, kStandsOut * misfit / seen);
    } else if (misfit > 1e-7 * fit.scale[i]) {
      visible = std::min(visible, search);
    }
  }
  const double growth = std::min(nudge, balance);
  // An action with neither effect nor cost gains nothing by growing for ever.
  if (growth == kInfinity) return std::max(1.0, 1 / amplitude);
  if (visible == kInfinity) return growth;
  return std::max(growth, std::min(visible, kDearest * balance));
}

absl::Status Refit(const Description& plant, std::span<const std::string> basis,
                   Probe& probe) {
  probe.data.lag = {};
  NLQ_ASSIGN_OR_RETURN(probe.fit, FitLinear(plant, basis, probe.data));
  const Vector effect = probe.fit.b.cwiseAbs() * probe.bursts.amplitude;
  if (probe.fit.exact ||
      (probe.fit.misfit.array() <= kPrompt * effect.array()).all()) {
    return absl::OkStatus();
  }
  FitLag(plant, basis, {}, probe.data);
  if (probe.data.lag.any()) {
    NLQ_ASSIGN_OR_RETURN(probe.fit, FitLinear(plant, basis, probe.data));
  }
  return absl::OkStatus();
}

// Long enough for the actions to reach every state, but too short for an
// unstable plant to get far.
int BurstLength(const Description& plant, const Probe& probe) {
  const Matrix gains =
      FromRows(probe.bursts.policy.gains,
               plant.n() + std::ssize(probe.bursts.policy.basis));
  const double radius =
      SpectralRadius(probe.fit.a - probe.fit.b * gains.leftCols(plant.n()));
  const double safe = radius > 1 ? std::log(3) / std::log(radius) : kInfinity;
  const int reach = plant.n() / plant.p() + 3;
  // If the starts don't span the states, only longer bursts can.
  const Matrix& starts = probe.data.starts;
  const Matrix varied = starts.rowwise() - starts.row(0);
  if (InverseRoot(Gram(varied), 1e-8).cols() < plant.n()) return reach;
  return static_cast<int>(std::clamp<double>(safe, 2, reach));
}

absl::Status OutOfBudget(const EpisodeRunner& runner, Index unknowns) {
  return Failure(
      "the budget was spent before the plant was identified, so there is no "
      "stable policy; raise --max-steps by at least ",
      2 * runner.steps() + 20 * unknowns);
}

}  // namespace

int EpisodesPerTrial(const Description& plant) {
  return plant.replayable ? 2 : 1;
}

absl::StatusOr<Experiment> RunExcited(EpisodeRunner& runner,
                                      const Excitation& excitation,
                                      std::span<const uint64_t> seeds,
                                      uint64_t seed) {
  const Description& plant = runner.description();
  std::vector<uint64_t> repeated;
  for (const uint64_t trial : seeds) {
    repeated.insert(repeated.end(), EpisodesPerTrial(plant), trial);
  }
  Experiment experiment{.horizon = excitation.length,
                        .paired = plant.replayable};
  std::vector<double>& added = experiment.excitation;
  if (excitation.amplitude.any()) {
    added.resize(repeated.size() * excitation.length * plant.p());
  }
  FillUniform(seed, added);
  const Vector half_width = std::numbers::sqrt3 * excitation.amplitude.cwiseMin(
                                                      LargestAmplitude(plant));
  for (Index i = 0; i < std::ssize(added); ++i) {
    added[i] *= half_width[i % plant.p()];
  }
  NLQ_ASSIGN_OR_RETURN(experiment.episodes,
                       runner.Run({.start = {repeated, excitation.length},
                                   .basis = excitation.policy.basis,
                                   .gains = excitation.policy.gains,
                                   .excitation = added,
                                   .record = true}));
  if (std::ranges::min(experiment.episodes.endings) == Ending::kFailed) {
    return Failure("every episode failed: ", experiment.episodes.failure);
  }
  return experiment;
}

absl::Status Explore(EpisodeRunner& runner, const Excitation& excitation,
                     Index rows, uint64_t seed, Dataset& data) {
  const int episodes = EpisodesPerTrial(runner.description());
  const int64_t trials =
      std::min(1 + (rows - 1) / excitation.length / episodes,
               runner.Affordable(excitation.length) / episodes);
  if (trials == 0) return absl::OkStatus();
  NLQ_ASSIGN_OR_RETURN(
      const Experiment experiment,
      RunExcited(runner, excitation,
                 EpisodeSeeds(DeriveSeed(seed, 0), 0, static_cast<int>(trials)),
                 DeriveSeed(seed, 1)));
  AddSteps(experiment, data);
  data.starts = Above(data.starts, StartsOf(experiment));
  return absl::OkStatus();
}

absl::StatusOr<Probe> ProbePlant(EpisodeRunner& runner,
                                 std::span<const std::string> basis,
                                 const std::optional<Policy>& start,
                                 uint64_t seed) {
  const Description& plant = runner.description();
  const Index size = plant.n() + plant.p();
  const Index unknowns = std::max(size + std::ssize(basis), 2 * size) + 1;
  const Vector largest = LargestAmplitude(plant);
  const Policy open_loop{
      .gains = std::vector<double>(plant.states.size() * plant.p())};
  const Vector first =
      kFirstAmplitude * ToVector(plant.trim).cwiseAbs().cwiseMax(1);
  Probe probe{
      .bursts = {start.value_or(open_loop), first.cwiseMin(largest / 100), 2}};
  Vector& amplitude = probe.bursts.amplitude;
  bool overshot = false;  // The data so far are from much too far out.
  for (int stage = 0; stage < kMaxStages; ++stage) {
    if (runner.Affordable(probe.bursts.length) < EpisodesPerTrial(plant)) {
      if (probe.fit.exact && probe.fit.cost.exact && stage > 2) break;
      return OutOfBudget(runner, unknowns);
    }
    Dataset fresh = overshot ? Dataset() : probe.data;
    const Index rows = (fresh.rows() == 0 ? 2 : 1) * (unknowns + 4);
    NLQ_RETURN_IF_ERROR(
        Explore(runner, probe.bursts, rows, DeriveSeed(seed, stage), fresh));
    if (fresh.rows() <= unknowns) {
      amplitude /= kMaxGrowth;
      continue;
    }
    probe.data = std::move(fresh);
    NLQ_RETURN_IF_ERROR(Refit(plant, basis, probe));
    Vector growth(plant.p());
    for (Index k = 0; k < plant.p(); ++k) {
      growth[k] = std::min(
          {Growth(plant, probe, k), kMaxGrowth, largest[k] / amplitude[k]});
    }
    amplitude.array() *= growth.array();
    probe.bursts.length = BurstLength(plant, probe);
    overshot = growth.minCoeff() < 0.1;
    if (stage > 0 && !overshot && growth.maxCoeff() < kStillGrowing) break;
  }
  if (probe.data.rows() == 0) {
    return Failure(
        "episodes end or diverge at their first step, even under the smallest "
        "actions; check the plant's starting states, limits and trim");
  }
  const Index missing = RowsForCrossTerms(size) - probe.data.rows();
  if (!probe.fit.cost.exact && missing > 0) {
    NLQ_RETURN_IF_ERROR(Explore(runner, probe.bursts, missing,
                                DeriveSeed(seed, kMaxStages), probe.data));
    NLQ_RETURN_IF_ERROR(Refit(plant, basis, probe));
  }
  return probe;
}

}  // namespace nlq
