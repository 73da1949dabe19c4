#include "client/learn/basis_check.h"

#include <algorithm>
#include <cmath>

#include "client/learn/comparison.h"
#include "client/math/matrix.h"
#include "common/features.h"
#include "common/random.h"

namespace nlq {

absl::Status ExpectFiniteBasis(const Description& plant,
                               const Recording& recording) {
  const std::vector<std::string>& basis = recording.policy.basis;
  const size_t n = plant.n();
  std::vector<double> starts;
  for (int e = 0; e < recording.episodes.episodes(); ++e) {
    const auto start = std::span(recording.episodes.states)
                           .subspan(e * (recording.horizon + size_t{1}) * n, n);
    if (!ToVector(start).allFinite()) continue;
    starts.insert(starts.end(), start.begin(), start.end());
  }
  NLQ_ASSIGN_OR_RETURN(const std::vector<double> psi,
                       EvaluateFeatures(plant, basis, starts));
  for (size_t i = 0; i < psi.size(); ++i) {
    const size_t feature = i % (n + basis.size());
    if (feature < n || std::isfinite(psi[i])) continue;
    return Failure("the basis term '", basis[feature - n],
                   "' is not finite at a state that the plant starts from; "
                   "replace it with --basis");
  }
  return absl::OkStatus();
}

absl::Status TryBasisAtStarts(EpisodeRunner& runner, const Policy& policy,
                              uint64_t seed) {
  constexpr uint64_t kStream = 0x62617369;
  constexpr int64_t kDraws = 8;
  const auto draws = static_cast<int>(std::min(kDraws, runner.steps_left()));
  Recording drawn{.policy = policy,
                  .seeds = EpisodeSeeds(DeriveSeed(seed, kStream), 0, draws)};
  NLQ_ASSIGN_OR_RETURN(drawn.episodes,
                       RunPolicy(runner, policy, drawn.seeds, 0, true));
  return ExpectFiniteBasis(runner.description(), drawn);
}

}  // namespace nlq
