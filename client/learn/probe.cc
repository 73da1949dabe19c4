#include "client/learn/probe.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>

#include "client/identify/thresholds.h"
#include "client/learn/thresholds.h"
#include "client/math/regression.h"
#include "client/synthesise/lqg.h"
#include "common/random.h"
namespace nlq {
namespace {

// Beyond rounding in an exact fit.
constexpr double kGrows = 1 + 1e-6;

// What a step of each action's excitation does to each output, within `lags`
// steps.
struct ActionEffects {
  ActionEffects(const Description& plant, const Probe& probe, int lags) {
    const Dataset& data = probe.data;
    const Matrix actions = Deviations(Applied(plant, data.actions), plant.trim);
    const Eigen::ArrayXd amplitude = probe.bursts.amplitude;
    size = probe.fit.b.cwiseAbs();
    misfit = probe.fit.misfit;
    if (lags > 1) {
      const auto [rows, pairs] = Arrange(data, kIdentify.search_rows);
      const Matrix columns = Beside(
          Lagged(data, actions, rows, 0, lags - 1),
          Beside(Pick(data.outputs, rows), Matrix::Ones(std::ssize(rows), 1)));
      const Regression fit(columns, Pick(Changes(data), rows), pairs,
                           columns.cols());
      for (Index lag = 0; lag < lags; ++lag) {
        size = size.cwiseMax(fit.coefficients()
                                 .middleCols(lag * plant.p(), plant.p())
                                 .cwiseAbs());
      }
      misfit = fit.misfit();
    }
    size *= amplitude.matrix().asDiagonal();
    // Earlier stages, at lesser amplitudes, tell little.
    doubt = amplitude / (actions.colwise().norm().transpose().array() + 1e-300);
  }

  bool Felt(Index k) const {
    return (size.col(k).array() >
            kIdentify.significant * doubt[k] * misfit.array())
        .any();
  }

  Matrix size;
  Vector misfit;  // Of each output.
  Vector doubt;   // Each action's standard error, for each unit of misfit.
};

// How far each output is from the setpoint with no help from the actions.
Vector Spread(const Description& plant, const Probe& probe) {
  Vector spread = ColumnRms(Errors(plant, probe.data.starts));
  if (spread.any()) return spread;
  const Vector& noise = probe.fit.noise;
  // What pairs don't cancel is the actions' own doing.
  const Vector least = plant.replayable
                           ? Vector(kIdentify.significant * probe.fit.misfit)
                           : Vector::Zero(plant.n());
  return (noise.array() >
          least.array() + 1e-3 * probe.fit.scale.head(plant.n()).array())
      .select(noise, 0);
}

// By what factor action k's excitation should change: to nudge the outputs or
// to cost as much as they do, whichever is less.
double Growth(const Description& plant, const Probe& probe,
              const ActionEffects& effects, Index k) {
  const QuadraticCost& cost = probe.fit.cost;
  const Index n = plant.n();
  const double amplitude = probe.bursts.amplitude[k];
  const Vector spread = Spread(plant, probe);
  if (!spread.any())
    return std::max(1.0, kLearn.unguided_amplitude / amplitude);
  // Where pairs can't cancel the noise, the effect must also stand out from it.
  const bool paired = plant.replayable;
  const Eigen::ArrayXd aim =
      (kLearn.nudge * spread).cwiseMax((paired ? 0 : 1) * effects.misfit);
  const Eigen::ArrayXd effect =
      effects.size.col(k) + 2 * effects.doubt[k] * effects.misfit;
  double growth = (aim > 0).select(aim / effect, INFINITY).minCoeff();
  if (!effects.Felt(k)) growth = std::max(growth, kLearn.blind_growth);
  const double charge = cost.weights(n + k, n + k) * amplitude * amplitude;
  if (charge >
      (cost.exact ? 0
                  : kIdentify.significant * effects.doubt[k] * cost.residual)) {
    const double of_outputs =
        std::max(cost.weights.diagonal().head(n).dot(spread.cwiseAbs2()),
                 3 * cost.residual);
    return std::min(growth,
                    (paired || probe.fit.exact ? 1 : kLearn.round_growth) *
                        std::sqrt(of_outputs / charge));
  }
  // An action with neither effect nor cost gains nothing by growing for ever.
  if (!std::isfinite(growth)) return std::max(1.0, 1 / amplitude);
  return effects.Felt(k)
             ? growth
             : std::min(growth, paired ? growth : kLearn.blind_growth);
}

// Long enough for the actions to reach every state, but too short for an
// unstable plant to get far. A rig's are longer, since each takes a reset.
int BurstLength(const Description& plant, const Probe& probe, Index rows) {
  const Policy& policy = probe.bursts.policy;
  const Matrix gains =
      FromRows(policy.gains, plant.n() + std::ssize(policy.basis));
  const double radius =
      SpectralRadius(probe.fit.a - probe.fit.b * gains.leftCols(plant.n()));
  const double safe = radius > 1 ? 1 / std::log(radius) : INFINITY;
  if (!plant.replayable)
    return static_cast<int>(std::clamp<double>(4 * safe, 6, rows));
  const int reach = plant.n() / plant.p() + 3;
  // If the starts don't span the states, only longer bursts can.
  const Matrix& starts = probe.data.starts;
  const Matrix varied = starts.rowwise() - starts.row(0);
  if (InverseRoot(Gram(varied), 1e-8).cols() < plant.n()) return reach;
  return static_cast<int>(std::clamp<double>(safe, 2, reach));
}

Vector FirstAmplitude(const Description& plant) {
  const Eigen::ArrayXd largest = LargestAmplitude(plant);
  const Eigen::ArrayXd tiny =
      kLearn.first_amplitude * ToVector(plant.trim).cwiseAbs().cwiseMax(1);
  if (plant.replayable) return tiny.min(largest / 100);
  return largest.isFinite().select(kLearn.first_share_of_range * largest, tiny);
}

}  // namespace

absl::StatusOr<Probe> ProbePlant(
    EpisodeRunner& runner, std::span<const std::string> basis,
    const std::optional<Policy>& start, uint64_t seed,
    const std::function<bool(const Probe&)>& pointless) {
  constexpr int kMaxStages = 24;
  const Description& plant = runner.description();
  const Index size = plant.n() + plant.p();
  const Index unknowns = std::max(size + std::ssize(basis), 2 * size) + 1;
  const Index rows = unknowns + (plant.replayable ? 4 : 12);
  const Vector largest = LargestAmplitude(plant);
  const Policy open_loop{
      .gains = std::vector<double>(plant.states.size() * plant.p())};
  Probe probe{.bursts = {start.value_or(open_loop), FirstAmplitude(plant),
                         plant.replayable ? 2 : 10}};
  Vector& amplitude = probe.bursts.amplitude;
  bool overshot = false;  // The data so far are from much too far out.
  int lags = 1;
  for (int stage = 0, steady = 0; stage < kMaxStages; ++stage) {
    if (runner.Affordable(probe.bursts.length) <
        EpisodesPerTrial(plant, probe.bursts)) {
      if (probe.fit.exact && probe.fit.cost.exact && stage > 2) break;
      return absl::OutOfRangeError(
          absl::StrCat("identifying the plant takes at least ",
                       2 * runner.steps() + 20 * unknowns, " more"));
    }
    Dataset fresh = overshot ? Dataset() : probe.data;
    NLQ_RETURN_IF_ERROR(
        Explore(runner, probe.bursts,
                (fresh.rows() == 0 ? 2 : 1) * rows + 3 * (lags - 1) * plant.p(),
                DeriveSeed(seed, stage), fresh));
    if (fresh.rows() <= unknowns) {
      amplitude /= kLearn.fastest_growth;
      continue;
    }
    probe.data = std::move(fresh);
    NLQ_ASSIGN_OR_RETURN(probe.fit, FitLinear(plant, basis, probe.data));
    // The first amplitudes are a guess, whose cost may hide the outputs'.
    if (stage > 0 && pointless && pointless(probe)) return probe;
    const ActionEffects effects(plant, probe, lags);
    Vector growth(plant.p());
    bool felt = true;
    for (Index k = 0; k < plant.p(); ++k) {
      growth[k] = std::min({Growth(plant, probe, effects, k),
                            kLearn.fastest_growth, largest[k] / amplitude[k]});
      felt = felt && effects.Felt(k);
    }
    amplitude.array() *= growth.array();
    overshot = growth.minCoeff() < 0.1;
    steady = stage > 0 && !overshot && growth.maxCoeff() < kLearn.round_growth
                 ? steady + 1
                 : 0;
    // Noise can fake an effect once.
    if (steady >= (plant.replayable || probe.fit.exact ? 1 : 2)) {
      const bool answered =
          felt && !(probe.fit.exact && UnreachableGrowth(probe.fit) > kGrows);
      if (answered ||
          lags >= kLearn.longest_dead_time / (plant.replayable ? 1 : 4))
        break;
      lags *= 4;
    }
    probe.bursts.length =
        std::max(BurstLength(plant, probe, rows), lags + lags / 2);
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
    NLQ_ASSIGN_OR_RETURN(probe.fit, FitLinear(plant, basis, probe.data));
  }
  return probe;
}

bool AnyActionIsFelt(const Description& plant, const Dataset& data) {
  absl::StatusOr<LinearFit> fit = FitLinear(plant, {}, data);
  if (!fit.ok()) return false;
  const auto lags = static_cast<int>(std::clamp<Index>(
      data.rows() / (10 * plant.p()), 1, kLearn.longest_dead_time / 4));
  const ActionEffects effects(
      plant, {data, {.amplitude = Vector::Ones(plant.p())}, *std::move(fit)},
      lags);
  return std::ranges::any_of(Range(plant.p()),
                             [&](int k) { return effects.Felt(k); });
}

absl::Status ExpectControllable(const Probe& probe) {
  if (probe.data.UsualCost() == 0) {
    return Failure(
        "every step costs the same, so no policy is better than another; "
        "give the plant a cost that grows away from the setpoint, such as Q "
        "and R");
  }
  // With a basis, A alone isn't the linearisation.
  const double growth =
      probe.fit.exact && !probe.fit.c.any() ? UnreachableGrowth(probe.fit) : 0;
  if (growth <= kGrows) return absl::OkStatus();
  return Failure(absl::StrFormat(
      "the plant can't be stabilised: no action reaches an unstable mode, "
      "which "
      "is multiplied by %.6g each step; check that the actions can move every "
      "unstable state, or give a policy that works with --start",
      growth));
}

std::string LikelyCause(const Description& plant, const Dataset& data) {
  const absl::StatusOr<LinearFit> sure =
      FitLinear(plant, {}, data, /*sceptical=*/true);
  return absl::StrCat(
      sure.ok() && UnreachableGrowth(*sure) > kGrows
          ? "no action was seen to reach an unstable mode; "
          : "",
      "check that the actions can move every unstable state, and that their "
      "limits are wide enough for the starting states");
}

}  // namespace nlq
