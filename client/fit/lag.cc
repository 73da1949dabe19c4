#include "client/fit/lag.h"

#include <algorithm>

#include "client/fit/dynamics.h"

namespace nlq {
namespace {

// In the deviance for each row, where 1 is a residual variance e times lower:
// to be worth refining, and to be believed.
constexpr double kPromising = 0.3;
constexpr double kConvincing = 1;
constexpr int kMaxMoves = 24;

}  // namespace

void FitLag(const Description& plant, std::span<const std::string> basis,
            const Terms& picked, Transitions& data) {
  const Lag previous = data.lag;
  data.lag = {};
  const double prompt = DeviancePerRow(plant, basis, picked, data);
  Lag best;
  double least = prompt;
  const auto improves = [&](double direct, double memory) {
    data.lag = {std::clamp(direct, 0.0, 0.9), std::clamp(memory, 0.0, 0.995)};
    const double deviance = DeviancePerRow(plant, basis, picked, data);
    if (!(deviance < least)) return false;
    least = deviance;
    best = data.lag;
    return true;
  };
  if (previous.any()) improves(previous.direct, previous.memory);
  for (const double direct : {0.0, 0.15, 0.4}) {
    for (const double memory : {0.0, 0.5, 0.8}) improves(direct, memory);
  }
  double step = 0.1;
  for (int i = 0; i < kMaxMoves && step > 1e-4 && least < prompt - kPromising;
       ++i) {
    const auto [direct, memory] = best;
    if (!improves(direct, memory + step) && !improves(direct, memory - step) &&
        !improves(direct + step, memory) && !improves(direct - step, memory)) {
      step /= 2;
    }
  }
  data.lag = least < prompt - kConvincing ? best : Lag();
}

}  // namespace nlq
