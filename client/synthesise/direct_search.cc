#include "client/synthesise/direct_search.h"

#include <algorithm>
#include <cmath>

#include "client/synthesise/landscape.h"
#include "client/synthesise/thresholds.h"
#include "common/random.h"

namespace nlq {

Vector PatternSearch(const Design& design, const ModelSimulator& simulator,
                     Index size,
                     absl::FunctionRef<Policy(const Vector&)> policy_at) {
  const Policy policy = policy_at(Vector::Zero(size));
  const Scenarios scenarios =
      Scenarios::Of(*design.model,
                    static_cast<Index>(std::clamp(
                        kSynthesise.search_work / simulator.Work(policy) / 15 /
                            static_cast<double>(size),
                        256.0, 4096.0)),
                    design.seed);
  // A cost takes about a third of the work of a gradient.
  double trials = 3 * kSynthesise.search_work / simulator.Work(policy) /
                  static_cast<double>(scenarios.starts.rows());
  Vector theta = Vector::Zero(size);
  Performance best = simulator.Perform(policy, scenarios);
  const auto improves = [&](const Vector& step) {
    --trials;
    Performance trial = simulator.Perform(policy_at(theta + step), scenarios);
    if (!Better(trial, best)) return false;
    // Rounding, or a gain too small to matter, mustn't keep the search going.
    const bool matters = trial.lost.count() < best.lost.count() ||
                         Excess(trial, best) < -design.tolerance / 10;
    if (matters) {
      theta += step;
      best = std::move(trial);
    }
    return matters;
  };
  // A step of this length changes a smooth cost by its square.
  double length = 1;
  for (uint64_t round = 0; trials > 0 && length * length > design.tolerance / 4;
       ++round) {
    const Matrix random = Normals(size, size, DeriveSeed(design.seed, round));
    const Matrix directions =
        SymmetricSpectrum(random + random.transpose()).vectors;
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): theta moves.
    const Vector before = theta;
    for (Index k = 0; k < size && trials > 0; ++k) {
      for (const double sign : {1.0, -1.0}) {
        Vector step = sign * length * directions.col(k);
        if (!improves(step)) continue;
        while (improves(step)) step *= 2;
        break;
      }
    }
    if (theta == before) {
      length /= 2;
    } else {
      improves(theta - before);
    }
  }
  return theta;
}

Policy DirectSearch(const Design& design, const Policy& policy) {
  const Landscape landscape(design, policy, {.tunes_memory = false});
  const Index size = landscape.dimension();
  if (size == 0 || size > kSynthesise.most_searched_gains) return policy;
  const auto at = [&](const Vector& theta) { return landscape.At(theta); };
  return at(PatternSearch(design, landscape.simulator(), size, at));
}

}  // namespace nlq
