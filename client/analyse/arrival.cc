#include "client/analyse/arrival.h"

#include <algorithm>
#include <limits>

#include "client/analyse/thresholds.h"
#include "client/math/matrix.h"

namespace nlq {
namespace {

// A state a column.
Eigen::Map<const Matrix> Path(const RolloutResult& recorded, int episode,
                              int horizon, int n) {
  return {&recorded.states[episode * (horizon + size_t{1}) * n], n,
          recorded.steps[episode] + 1};
}

bool WithinLimits(const Description& plant, const Vector& state) {
  return (state.array() >= ToVector(plant.state_limit.min).array() &&
          state.array() <= ToVector(plant.state_limit.max).array())
      .all();
}

}  // namespace

std::vector<bool> FindArrivals(const Description& plant,
                               const RolloutResult& recorded, int horizon) {
  const Vector setpoint = ToVector(plant.setpoint);
  const auto path = [&](int e) {
    return Path(recorded, e, horizon, plant.n());
  };
  std::vector<bool> arrived(recorded.episodes());
  std::vector<int> ended;
  Vector scale =
      Vector::Constant(plant.n(), std::numeric_limits<double>::min());
  for (int e = 0; e < recorded.episodes(); ++e) {
    arrived[e] = Arrived(recorded, e, horizon);
    const int steps = recorded.steps[e];
    if (recorded.endings[e] != Ending::kTerminated || steps == 0) continue;
    scale = scale.cwiseMax((path(e).leftCols(steps).colwise() - setpoint)
                               .cwiseAbs()
                               .rowwise()
                               .maxCoeff());
    if (WithinLimits(plant, path(e).col(steps))) ended.push_back(e);
  }
  const auto distance = [&](int e, int step) {
    return ((path(e).col(step) - setpoint).array().abs() / scale.array())
        .maxCoeff();
  };
  std::erase_if(ended, [&](int e) {
    return !(distance(e, recorded.steps[e]) <= kAnalyse.goal);
  });
  if (ended.empty()) return arrived;

  // An episode that goes on from much nearer the setpoint shows that what ended
  // the others is no goal, but a limit that lies close by.
  double nearest = kAnalyse.goal;
  for (const int e : ended) {
    nearest = std::min(nearest, distance(e, recorded.steps[e]));
  }
  for (int e = 0; e < recorded.episodes(); ++e) {
    for (int step = 1; step < recorded.steps[e]; ++step) {
      if (distance(e, step) < nearest / 10) return arrived;
    }
  }
  for (const int e : ended) arrived[e] = true;
  return arrived;
}

void MarkArrivals(const Description& plant, int horizon,
                  RolloutResult& recorded) {
  const std::vector<bool> arrived = FindArrivals(plant, recorded, horizon);
  for (int e = 0; e < recorded.episodes(); ++e) {
    if (arrived[e]) recorded.endings[e] = Ending::kHorizon;
  }
}

int CountArrivals(const RolloutResult& result, int horizon) {
  int count = 0;
  for (int e = 0; e < result.episodes(); ++e) {
    count += Arrived(result, e, horizon) ? 1 : 0;
  }
  return count;
}

}  // namespace nlq
