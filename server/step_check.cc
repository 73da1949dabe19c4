#include "server/step_check.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

namespace nlq {
namespace {

constexpr double kTolerance = 0.01;
// Once substeps are needed, a few more buy results that hardly depend on them.
// Dynamics with jumps never get there, hence the limit.
constexpr double kFineTolerance = 1e-4;
constexpr int kMostRefinements = 2;

class Comparison {
 public:
  Comparison(const PlantSpec& spec, const StepCheck& check)
      : spread_(spec.initial_state ? spec.initial_state->spread
                                   : std::vector<double>(check.rest.size())),
        rest_(check.rest),
        noise_(check.noise) {}

  // Ignores what isn't finite even in `reference`, since no step size mends it.
  void Ignore(Tiles reference) { reference_ = std::move(reference); }

  // A state on which the two disagree.
  std::optional<int> Moved(const Tiles& coarse, const Tiles& fine,
                           double tolerance) const {
    for (int i = 0; i < fine.rows(); ++i) {
      const double allowed = std::max(tolerance * Scale(i, fine),
                                      noise_ * (1 + std::abs(rest_[i])));
      for (int e = 0; e < fine.episodes(); ++e) {
        if (reference_ && !std::isfinite(reference_->at(i, e))) continue;
        const double change = std::abs(coarse.at(i, e) - fine.at(i, e));
        if (!std::isfinite(change) || change > allowed) return i;
      }
    }
    return std::nullopt;
  }

 private:
  double Scale(int state, const Tiles& next) const {
    if (spread_[state] > 0) return spread_[state];
    double scale = 1e-12 * std::abs(rest_[state]);
    for (int e = 0; e < next.episodes(); ++e) {
      scale = std::max(scale, std::abs(next.at(state, e) - rest_[state]));
    }
    return scale;
  }

  std::vector<double> spread_;
  const std::vector<double>& rest_;
  double noise_;
  std::optional<Tiles> reference_;
};

bool IsFinite(const Tiles& tiles) {
  for (int i = 0; i < tiles.rows(); ++i) {
    for (int e = 0; e < tiles.episodes(); ++e) {
      if (!std::isfinite(tiles.at(i, e))) return false;
    }
  }
  return true;
}

}  // namespace

StepProbe::StepProbe(const PlantSpec& spec, int episodes, double nudge)
    : exogenous(spec.exogenous.rows(), episodes),
      states(spec.description.n(), episodes),
      drive(2 * spec.description.p(), episodes) {
  const Description& plant = spec.description;
  LaneKeys keys;
  std::iota(keys.seed, keys.seed + kLanes, 0);
  spec.exogenous.Advance(keys, 0, exogenous.tile(0));
  spec.initial_state.value_or(StartDistribution::AtRest(plant.n()))
      .Sample(plant.setpoint, keys, exogenous.tile(0), states.tile(0));
  const std::vector<double> resting = RestingActions(plant);
  for (int i = 0; i < plant.p(); ++i) {
    const double size = nudge * (1 + std::abs(resting[i]));
    const double min = plant.action_limit.min[i],
                 max = plant.action_limit.max[i];
    const double nudged =
        std::clamp(resting[i] + (resting[i] < max ? size : -size), min, max);
    for (const int row : {i, LateRow(spec.actuators, i)}) {
      std::ranges::fill(drive.tile(0)[row].lane, nudged);
    }
  }
}

StepProbe StepProbe::Episode(int episode) const {
  StepProbe one = *this;
  for (Tiles* tiles : {&one.exogenous, &one.states, &one.drive}) {
    Tiles column(tiles->rows(), 1);
    for (int i = 0; i < column.rows(); ++i) {
      column.at(i, 0) = tiles->at(i, episode);
    }
    *tiles = std::move(column);
  }
  return one;
}

absl::StatusOr<int> ChooseSubsteps(const PlantSpec& spec,
                                   const StepCheck& check, TrialStep step) {
  const int least = check.least, most = check.most;
  Comparison comparison(spec, check);
  int substeps = least;
  NLQ_ASSIGN_OR_RETURN(Tiles coarse, step(substeps));
  NLQ_ASSIGN_OR_RETURN(Tiles fine, step(2 * substeps));
  if (!IsFinite(coarse) || !IsFinite(fine)) {
    NLQ_ASSIGN_OR_RETURN(Tiles reference, step(most));
    comparison.Ignore(std::move(reference));
  }
  const auto halve = [&]() -> absl::Status {
    substeps *= 2;
    coarse = std::move(fine);
    NLQ_ASSIGN_OR_RETURN(fine, step(2 * substeps));
    return absl::OkStatus();
  };
  while (const auto moved = comparison.Moved(coarse, fine, kTolerance)) {
    if (2 * substeps > most) {
      return BadInput("the step is too long for these dynamics: even with ",
                      substeps, " substeps, halving them moves '",
                      spec.description.states[*moved],
                      "' by over 1% of its starting spread, so shorten dt");
    }
    NLQ_RETURN_IF_ERROR(halve());
  }
  if (substeps == least) return least;
  const int finest = std::min(most, substeps << kMostRefinements);
  while (2 * substeps <= finest &&
         comparison.Moved(coarse, fine, kFineTolerance)) {
    NLQ_RETURN_IF_ERROR(halve());
  }
  return substeps;
}

}  // namespace nlq
