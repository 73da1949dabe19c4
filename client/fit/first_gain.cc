#include "client/fit/first_gain.h"

#include <algorithm>

#include "client/fit/dynamics.h"
#include "client/fit/memory.h"
#include "common/random.h"

namespace nlq {
namespace {

constexpr uint64_t kStream = 1000;
constexpr Index kGiveUpRows = 20'000;

}  // namespace

absl::StatusOr<LqrSolution> FirstGain(EpisodeRunner& runner,
                                      std::span<const std::string> basis,
                                      uint64_t seed, Probe& probe) {
  const Description& plant = runner.description();
  absl::StatusOr<LqrSolution> solution = Regulate(probe.fit);
  for (int round = 0; !solution.ok(); ++round) {
    const Index rows = probe.data.rows();
    if (probe.fit.exact || rows > kGiveUpRows) {
      return WithLikelyCause(solution.status(), plant, basis, probe.data);
    }
    NLQ_RETURN_IF_ERROR(Explore(runner, probe.bursts, rows,
                                DeriveSeed(seed, kStream, round), probe.data));
    if (probe.data.rows() == rows) {
      return Failure(
          "the budget was spent before a stable policy was found; raise "
          "--max-steps. On the data so far, ",
          solution.status().message());
    }
    NLQ_ASSIGN_OR_RETURN(probe.fit, FitLinear(plant, basis, probe.data));
    solution = Regulate(probe.fit);
  }
  return solution;
}

absl::Status WithLikelyCause(const absl::Status& failure,
                             const Description& plant,
                             std::span<const std::string> basis,
                             const Transitions& data) {
  const Dynamics dynamics = FitDynamics(plant, basis, data, std::nullopt, 0);
  return Failure(
      failure.message(), "; ",
      DiagnoseMemory(plant, data, Residuals(plant, dynamics, data))
          .value_or("check that the actions can move every unstable state, and "
                    "that their limits are wide enough for the starting "
                    "states; or give a policy that works with --start"));
}

}  // namespace nlq
