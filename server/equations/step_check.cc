#include "server/equations/step_check.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

namespace nlq {
namespace {

constexpr double kTolerance = 0.01;

// One sample time from a tile of typical starts.
class Probe {
 public:
  Probe(const Dynamics& dynamics, const Description& plant,
        const StartDistribution& starts)
      : dynamics_(dynamics),
        plant_(plant),
        spread_(starts.spread),
        states_(plant.n(), kLanes),
        actions_(plant.p(), kLanes) {
    LaneKeys keys;
    std::iota(keys.seed, keys.seed + kLanes, 0);
    starts.Sample(plant.setpoint, keys, 0, states_.tile(0));
    // A nudge too small to matter elsewhere wakes the states that start at
    // rest.
    for (int i = 0; i < plant.p(); ++i) {
      std::ranges::fill(actions_.tile(0)[i].lane,
                        plant.trim[i] + 1e-6 * (1 + std::abs(plant.trim[i])));
    }
  }

  absl::StatusOr<Tiles> Step(int substeps) const {
    Dynamics finer = dynamics_;
    finer.substeps = substeps;
    NLQ_ASSIGN_OR_RETURN(const Stepper stepper,
                         Stepper::Compile(finer, plant_));
    Tiles next(plant_.n(), kLanes);
    stepper.Step(states_.tile(0), actions_.tile(0), next.tile(0));
    return next;
  }

  // Ignores what isn't finite even in `reference`, since no step size mends it.
  void Ignore(Tiles reference) { reference_ = std::move(reference); }

  // A state on which the two disagree.
  std::optional<int> Moved(const Tiles& coarse, const Tiles& fine) const {
    for (int i = 0; i < plant_.n(); ++i) {
      const double allowed = kTolerance * Scale(i, fine);
      for (int e = 0; e < kLanes; ++e) {
        if (reference_ && !std::isfinite(reference_->at(i, e))) continue;
        const double change = std::abs(coarse.at(i, e) - fine.at(i, e));
        if (!std::isfinite(change) || change > allowed) return i;
      }
    }
    return std::nullopt;
  }

 private:
  // A state with no spread is measured against how far it moves.
  double Scale(int state, const Tiles& next) const {
    if (spread_[state] > 0) return spread_[state];
    const double rest = plant_.setpoint[state];
    double scale = 1e-12 * std::abs(rest);
    for (const double value : next.tile(0)[state].lane) {
      scale = std::max(scale, std::abs(value - rest));
    }
    return scale;
  }

  const Dynamics& dynamics_;
  const Description& plant_;
  const std::vector<double>& spread_;
  Tiles states_;
  Tiles actions_;
  std::optional<Tiles> reference_;
};

bool IsFinite(const Tiles& tiles) {
  for (int i = 0; i < tiles.rows(); ++i) {
    for (const double value : tiles.tile(0)[i].lane) {
      if (!std::isfinite(value)) return false;
    }
  }
  return true;
}

}  // namespace

absl::Status CheckStepSize(const Dynamics& dynamics, const Description& plant,
                           const StartDistribution& starts) {
  Probe probe(dynamics, plant, starts);
  int substeps = dynamics.substeps;
  NLQ_ASSIGN_OR_RETURN(Tiles coarse, probe.Step(substeps));
  NLQ_ASSIGN_OR_RETURN(Tiles fine, probe.Step(2 * substeps));
  if (!IsFinite(coarse) || !IsFinite(fine)) {
    NLQ_ASSIGN_OR_RETURN(Tiles reference, probe.Step(kMaxSubsteps));
    probe.Ignore(std::move(reference));
  }
  const std::optional<int> moved = probe.Moved(coarse, fine);
  if (!moved) return absl::OkStatus();
  const std::string problem = absl::StrCat(
      "the step is too long for these dynamics: halving it moves '",
      plant.states[*moved], "' by over 1% of its starting spread; ");
  for (substeps *= 2; substeps <= kMaxSubsteps; substeps *= 2) {
    coarse = std::move(fine);
    NLQ_ASSIGN_OR_RETURN(fine, probe.Step(2 * substeps));
    if (!probe.Moved(coarse, fine)) {
      return BadInput(problem, "write 'substeps: ", substeps, "'");
    }
  }
  return BadInput(problem, "even ", kMaxSubsteps,
                  " substeps are too few, so shorten dt");
}

}  // namespace nlq
