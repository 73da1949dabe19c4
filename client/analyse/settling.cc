#include "client/analyse/settling.h"

#include <algorithm>
#include <cmath>

#include "client/analyse/arrival.h"
#include "client/analyse/trend.h"
#include "client/math/matrix.h"
#include "client/statistics.h"

namespace nlq {
namespace {

// As shares of how far each state typically strays early in an episode.
constexpr double kFarOut = 0.3;
constexpr double kHunting = 0.1;   // As about a dead zone, and no farther.
constexpr double kArrived = 1e-2;  // As good as at the setpoint.
constexpr double kStill = 1e-4;    // No movement.

// The episodes that ran their full time, about the setpoint and free of units.
struct Paths {
  Vector scale;
  Vector start_extent;
  std::vector<Matrix> late;  // The second half of each, a state a column.
};

Paths ScaledPaths(const Description& plant, const RolloutResult& recorded,
                  int horizon, const std::vector<bool>& left_out) {
  const int n = plant.n();
  const Vector setpoint = ToVector(plant.setpoint);
  int steps = horizon;
  std::vector<int> whole;
  for (int e = 0; e < recorded.episodes(); ++e) {
    if (!RanFullTime(recorded.endings[e]) || recorded.steps[e] == 0 ||
        left_out[e]) {
      continue;
    }
    whole.push_back(e);
    steps = std::min(steps, recorded.steps[e]);
  }
  Paths paths{.scale = Vector::Ones(n), .start_extent = Vector::Zero(n)};
  std::vector<std::vector<double>> peaks(n);
  for (const int e : whole) {
    const Matrix path = Eigen::Map<const Matrix>(
                            &recorded.states[e * (horizon + size_t{1}) * n], n,
                            recorded.steps[e] + 1)
                            .colwise() -
                        setpoint;
    for (int i = 0; i < n; ++i) {
      peaks[i].push_back(path.row(i).head(steps / 2 + 1).cwiseAbs().maxCoeff());
    }
    paths.start_extent = paths.start_extent.cwiseMax(path.col(0).cwiseAbs());
    paths.late.emplace_back(path.rightCols(steps - steps / 2 + 1));
  }
  for (int i = 0; i < n && !whole.empty(); ++i) {
    if (const double peak = Median(peaks[i]); peak > 0) paths.scale(i) = peak;
  }
  paths.start_extent.array() /= paths.scale.array();
  for (Matrix& path : paths.late) path.array().colwise() /= paths.scale.array();
  return paths;
}

// Whether a path ends far out, and hardly nearer than it was.
bool Lingers(const Matrix& path) {
  const Index half = (path.cols() + 1) / 2;
  const double last = path.rightCols(half).cwiseAbs().maxCoeff();
  return last > kFarOut &&
         last > 0.8 * path.leftCols(half).cwiseAbs().maxCoeff();
}

// Whether a path swings to and fro as widely at its end as before, which noise
// seldom does so evenly.
bool Cycles(const Matrix& path) {
  const Index steps = path.cols() - 1;
  const auto width = [](const Matrix& part) {
    return Vector(part.rowwise().maxCoeff() - part.rowwise().minCoeff());
  };
  const Vector first = width(path.leftCols(steps / 2 + 1));
  const Vector last = width(path.rightCols(steps / 2 + 1));
  const double travel =
      (path.rightCols(steps) - path.leftCols(steps)).cwiseAbs().sum();
  return Lingers(path) && travel > 3 * last.sum() &&
         (last - first).cwiseAbs().sum() < 0.03 * last.sum();
}

// Adds where the paths that still move will come to rest, if they will.
void FollowTrend(const std::vector<Matrix>& moving, std::vector<Vector>& rests,
                 Settling& settling) {
  const Trend trend(moving);
  if (trend.Decays()) {
    for (const Matrix& path : moving) rests.push_back(trend.RestOf(path));
    return;
  }
  settling.doubtful = !trend.GrowsBy(1.5);
  if (trend.GrowsBy(1)) return;
  for (const Matrix& path : moving) {
    if (path.cwiseAbs().maxCoeff() < kHunting) {
      rests.emplace_back(path.rowwise().mean());
    } else {
      ++settling.undecided;
    }
  }
}

std::vector<double> Offset(const std::vector<Vector>& rests,
                           const Vector& scale) {
  std::vector<double> offset;
  for (int i = 0; i < scale.size() && !rests.empty(); ++i) {
    RunningMean rest;
    for (const Vector& point : rests) rest.Add(point(i));
    const auto [mean, error] = rest.estimate();
    const bool real =
        std::abs(mean) > std::max(Trend::kNegligible, 3.5 * error);
    offset.push_back(real ? mean * scale(i) : 0);
  }
  return offset;
}

}  // namespace

Settling MeasureSettling(const Description& plant,
                         const RolloutResult& recorded, int horizon) {
  const std::vector<bool> at_goal = FindArrivals(plant, recorded, horizon);
  Settling settling{
      .episodes = recorded.episodes(),
      .settled = static_cast<int>(std::ranges::count(at_goal, true))};
  const Paths paths = ScaledPaths(plant, recorded, horizon, at_goal);
  if (paths.late.empty()) return settling;
  std::vector<double> sizes;
  for (const Matrix& path : paths.late) {
    sizes.push_back(
        path.rightCols((path.cols() + 1) / 2).cwiseAbs().maxCoeff());
  }
  const double runaway = std::max(5 * Median(sizes), 2.0);
  const Vector first_end = paths.late[0].rightCols<1>();
  const bool one_end = std::ranges::all_of(paths.late, [&](const Matrix& path) {
    return (path.rightCols<1>() - first_end).cwiseAbs().maxCoeff() < 0.1;
  });

  std::vector<Vector> rests;
  std::vector<Matrix> moving;
  const auto arrived = std::ranges::count_if(
      sizes, [](double size) { return size <= kArrived; });
  for (size_t e = 0; e < paths.late.size(); ++e) {
    const Matrix& path = paths.late[e];
    const Vector end = path.rightCols<1>();
    if (sizes[e] > runaway) {
      settling.doubtful = true;
    } else if (sizes[e] <= kArrived ||
               (path.colwise() - end).cwiseAbs().maxCoeff() <= kStill) {
      const bool near =
          (end.array().abs() <= 1.5 * paths.start_extent.array() + 0.1).all();
      // Where others arrive, resting far out is being stuck.
      const bool stuck = arrived > 0 && sizes[e] > kFarOut;
      if (!stuck && (near || one_end)) rests.push_back(end);
    } else {
      moving.push_back(path);
    }
  }
  // If no noise keeps them moving, each must be closing in by itself. Pooled,
  // swings about different points would pass for noise.
  const auto cycling = std::ranges::count_if(moving, Cycles);
  if (arrived > 0 || (cycling > 2 && 2 * cycling > std::ssize(moving))) {
    settling.doubtful |= std::erase_if(moving, Lingers) > 0;
  }
  if (!moving.empty()) FollowTrend(moving, rests, settling);
  settling.settled += static_cast<int>(rests.size());
  settling.offset = Offset(rests, paths.scale);
  return settling;
}

}  // namespace nlq
