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
  Comparison(const PlantSpec& spec, std::span<const double> rest)
      : spread_(spec.initial_state ? spec.initial_state->spread
                                   : std::vector<double>(rest.size())),
        rest_(rest) {}

  // Ignores what isn't finite even in `reference`, since no step size mends it.
  void Ignore(Tiles reference) { reference_ = std::move(reference); }

  // A state on which the two disagree.
  std::optional<int> Moved(const Tiles& coarse, const Tiles& fine,
                           double tolerance) const {
    for (int i = 0; i < fine.rows(); ++i) {
      const double allowed = tolerance * Scale(i, fine);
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
  std::span<const double> rest_;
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

Probe::Probe(const PlantSpec& spec, int episodes)
    : exogenous(spec.exogenous.rows(), episodes),
      states(spec.description.n(), episodes),
      drive(2 * spec.description.p(), episodes) {
  const Description& plant = spec.description;
  LaneKeys keys;
  std::iota(keys.seed, keys.seed + kLanes, 0);
  spec.exogenous.Advance(keys, 0, exogenous.tile(0));
  spec.initial_state.value_or(StartDistribution::AtRest(plant.n()))
      .Sample(plant.setpoint, keys, exogenous.tile(0), states.tile(0));
  // A nudge too small to matter elsewhere wakes the states that start at rest.
  for (int i = 0; i < plant.p(); ++i) {
    const double nudged = plant.trim[i] + 1e-6 * (1 + std::abs(plant.trim[i]));
    for (const int row : {i, LateRow(spec.actuators, i)}) {
      std::ranges::fill(drive.tile(0)[row].lane, nudged);
    }
  }
}

absl::StatusOr<int> ChooseSubsteps(const PlantSpec& spec,
                                   std::span<const double> rest, int least,
                                   int most, TrialStep step) {
  Comparison comparison(spec, rest);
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
