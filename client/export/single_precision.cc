#include "client/export/single_precision.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "client/analyse/stability.h"
#include "client/export/bench.h"
#include "client/export/test_vectors.h"
#include "common/lists.h"

namespace nlq {
namespace {

using Episodes = std::vector<BenchEpisode>;

// Of a signal's size. An error that is unrelated to the signal then adds 0.01%
// to a quadratic cost.
constexpr double kMostError = 0.01;
// Below this, or within that factor, other coordinates aren't worth having.
constexpr double kNegligibleError = 1e-5;
constexpr double kWorthwhileFactor = 2;
// Operations for each controller that is tried, which take about a second.
constexpr double kMostWork = 2e8;
constexpr int kFewestSteps = 64;

int StepsToTry(const Realisation& exact, const Bench& bench) {
  if (bench.model == nullptr) return kFewestSteps;
  auto work = static_cast<size_t>(exact.graph.size());
  for (int k = 0; k < std::ssize(exact.blocks); ++k) {
    work += exact.graph.product(k).matrix.size();
  }
  const double affordable =
      kMostWork / static_cast<double>(Bench::kEpisodes * work);
  return static_cast<int>(
      std::clamp<double>(affordable, kFewestSteps, LongHorizon(bench.horizon)));
}

Matrix Signals(const Description& plant, const BenchEpisode& episode,
               Index steps) {
  return Beside(Errors(plant, episode.outputs.topRows(steps)),
                Deviations(episode.actions.topRows(steps), plant.trim));
}

// The root mean square of each output and action within the horizon. Infinite
// for one that stands still, of which no share can be taken.
Eigen::ArrayXd Sizes(const Bench& bench, const Episodes& episodes) {
  const Description& plant = *bench.plant;
  Matrix rows(0, plant.n() + plant.p());
  for (const BenchEpisode& episode : episodes) {
    const Index steps = std::max(bench.horizon, kFewestSteps);
    rows =
        Above(rows, Signals(plant, episode, std::min(steps, episode.steps())));
  }
  const Eigen::ArrayXd sizes = ColumnRms(rows);
  const Eigen::ArrayXd origin = ToVector(Join(plant.setpoint, plant.trim));
  return (sizes > 1e-12 * (1 + origin.abs())).select(sizes, INFINITY);
}

// The root mean square of the difference, as a share of a signal's size: of
// the worst signal, in the median episode. One episode may part from its twin
// at a jump, however small the rounding. Infinite if rounding loses episodes.
double Difference(const Bench& bench, const Episodes& exact,
                  const Episodes& other) {
  const Description& plant = *bench.plant;
  const Eigen::ArrayXd sizes = Sizes(bench, exact);
  std::vector<double> shares;
  for (size_t e = 0; e < exact.size(); ++e) {
    const Index steps = std::min(exact[e].steps(), other[e].steps());
    const bool cut = other[e].steps() < exact[e].steps();
    if (cut && other[e].overflowed && !exact[e].overflowed) return INFINITY;
    if (2 * other[e].steps() < exact[e].steps()) {
      shares.push_back(INFINITY);
    } else if (steps > 0) {
      const Matrix off =
          Signals(plant, other[e], steps) - Signals(plant, exact[e], steps);
      const double share = (ColumnRms(off).array() / sizes).maxCoeff();
      shares.push_back(std::isnan(share) ? INFINITY : share);
    }
  }
  if (shares.empty()) return INFINITY;
  std::ranges::sort(shares);
  return shares[shares.size() / 2];
}

// A rotation of the memory, once each entry has a size of 1. Unlike balancing,
// it keeps the directions that these episodes never moved.
Coordinates PrincipalAxes(const Episodes& episodes) {
  Matrix z(0, episodes[0].stored.cols());
  for (const BenchEpisode& episode : episodes) z = Above(z, episode.stored);
  Vector size = ColumnRms(z);
  size = (size.array() > 0).select(size, 1);
  const Matrix axes =
      SymmetricSpectrum(Gram(z * size.cwiseInverse().asDiagonal())).vectors;
  return {ToRows(axes.transpose() * size.cwiseInverse().asDiagonal()),
          ToRows(size.asDiagonal() * axes)};
}

absl::Status ExpectInRange(const Policy& policy) {
  for (const Block block : kBlocks) {
    for (const double entry : Entries(policy, block)) {
      if (std::abs(entry) > std::numeric_limits<float>::max()) {
        return Failure("the policy holds ", entry,
                       ", which is beyond the range of float32");
      }
    }
  }
  return absl::OkStatus();
}

std::string Share(double share) {
  return std::isfinite(share)
             ? absl::StrFormat("by %.1e of a signal's size", share)
             : "without bound";
}

}  // namespace

absl::StatusOr<SingleRealisation> RealiseInSingle(const StoredPolicy& stored,
                                                  const Bench& bench) {
  NLQ_RETURN_IF_ERROR(ExpectInRange(stored.policy));
  NLQ_ASSIGN_OR_RETURN(const Realisation exact,
                       Realise(stored, Precision::kDouble));
  const int steps = StepsToTry(exact, bench);
  const Episodes reference = bench.Run(exact, steps);
  const auto difference_of = [&](const Realisation& other, double jitter = 0) {
    return Difference(bench, reference, bench.Run(other, steps, jitter));
  };
  NLQ_ASSIGN_OR_RETURN(Realisation best, Realise(stored, Precision::kSingle));
  double error = difference_of(best);
  if (stored.policy.memory.size() > 1 && error > kNegligibleError) {
    const Coordinates axes = PrincipalAxes(reference);
    NLQ_ASSIGN_OR_RETURN(Realisation rotated,
                         Realise(stored, Precision::kSingle, &axes));
    if (const double other = difference_of(rotated);
        kWorthwhileFactor * other < error) {
      best = std::move(rotated);
      error = other;
    }
  }
  if (bench.model == nullptr) {
    return SingleRealisation{
        best,
        absl::StrCat("On random measurements, float32 differs from double ",
                     Share(error)),
        error <= kMostError};
  }
  const std::string finding = absl::StrFormat(
      "In %d episodes of %d steps on the run's model, the float32 loop differs "
      "from the double one %s",
      Bench::kEpisodes, steps, Share(error));
  // A loop that never comes to rest may magnify any difference at all.
  if (error > kMostError && std::isfinite(error) &&
      difference_of(exact, std::numeric_limits<float>::epsilon()) >
          error / 10) {
    NLQ_ASSIGN_OR_RETURN(const TestVectors vectors,
                         MakeTestVectors(stored, best, bench));
    return SingleRealisation{
        best,
        absl::StrCat(finding,
                     ". So do two double loops that are a rounding apart. On "
                     "the same measurements the actions differ ",
                     Share(vectors.error)),
        vectors.error <= kMostError / 10};
  }
  return SingleRealisation{best, finding, error <= kMostError};
}

}  // namespace nlq
