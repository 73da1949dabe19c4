#include "client/learn/first_gain.h"

#include <algorithm>

#include "client/identify/dynamics.h"
#include "client/identify/memory.h"
#include "common/random.h"

namespace nlq {
namespace {

constexpr uint64_t kStream = 1000;
constexpr Index kGiveUpRows = 20'000;

// A rough fit can't tell a slow mode from one that never decays.
absl::StatusOr<LqrSolution> RegulateLeniently(LinearFit fit) {
  fit.a *= 0.999;
  return Regulate(fit);
}

}  // namespace

absl::StatusOr<LqrSolution> FirstGain(EpisodeRunner& runner,
                                      std::span<const std::string> basis,
                                      uint64_t seed, Probe& probe) {
  const Description& plant = runner.description();
  for (int round = 0;; ++round) {
    absl::StatusOr<LqrSolution> solution = Regulate(probe.fit);
    if (probe.fit.exact) {
      if (solution.ok()) return solution;
      return WithLikelyCause(solution.status(), plant, basis, probe.data);
    }
    // Noise can also fake an effect, and a gain that relies on it is huge.
    NLQ_ASSIGN_OR_RETURN(
        const LinearFit sure,
        FitLinear(plant, basis, probe.data, /*sceptical=*/true));
    absl::StatusOr<LqrSolution> proof = RegulateLeniently(sure);
    if (solution.ok() && proof.ok()) return solution;
    const Index rows = probe.data.rows();
    if (rows > kGiveUpRows) {
      if (proof.ok()) return proof;
      return WithLikelyCause(proof.status(), plant, basis, probe.data);
    }
    NLQ_RETURN_IF_ERROR(Explore(runner, probe.bursts, rows,
                                DeriveSeed(seed, kStream, round), probe.data));
    if (probe.data.rows() == rows) {
      return Failure(
          "the budget was spent before a stable policy was found; raise "
          "--max-steps. On the data so far, ",
          (proof.ok() ? solution : proof).status().message());
    }
    NLQ_ASSIGN_OR_RETURN(probe.fit, FitLinear(plant, basis, probe.data));
  }
}

absl::Status WithLikelyCause(const absl::Status& failure,
                             const Description& plant,
                             std::span<const std::string> basis,
                             const Dataset& data) {
  const FittedDynamics dynamics =
      FitDynamics(plant, basis, data, std::nullopt, 0);
  return Failure(
      failure.message(), "; ",
      DiagnoseMemory(plant, data, Residuals(plant, dynamics, data))
          .value_or("check that the actions can move every unstable state, and "
                    "that their limits are wide enough for the starting "
                    "states; or give a policy that works with --start"));
}

}  // namespace nlq
