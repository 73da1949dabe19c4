#include "client/identify/lag.h"

#include <algorithm>

#include "client/identify/dynamics.h"

namespace nlq {
namespace {

// In the deviance for each row, where 1 is a residual variance e times lower:
// to be worth refining, and to be believed.
constexpr double kPromising = 0.3;
constexpr double kConvincing = 1;
constexpr int kMaxMoves = 24;
constexpr int kMostStates = 16;  // Each one costs a regression.

// Each row less its twin, if it has one.
Matrix Contrasts(const Dataset& data, const Matrix& rows) {
  Matrix contrasts = rows;
  for (Index row = 0; row < data.rows(); ++row) {
    if (data.twins[row] >= 0) contrasts.row(row) -= rows.row(data.twins[row]);
  }
  return contrasts;
}

// The states that follow this step's excitation, or the last one's, most
// closely. A lag shows in those.
std::vector<int> DrivenStates(const Dataset& data) {
  Matrix change = Contrasts(data, data.next - data.states);
  Matrix push = Contrasts(data, data.excitation);
  for (auto column : change.colwise()) column.normalize();
  for (auto column : push.colwise()) column.normalize();
  const Index later = data.rows() - 1;
  const Vector closeness =
      Beside(change.transpose() * push,
             change.bottomRows(later).transpose() * push.topRows(later))
          .rowwise()
          .norm();
  std::vector<int> states =
      LargestFirst(closeness.array().isNaN().select(0, closeness));
  states.resize(std::min<size_t>(states.size(), kMostStates));
  return states;
}

}  // namespace

void FitLag(const Description& plant, std::span<const std::string> basis,
            const Terms& picked, Dataset& data) {
  const Lag previous = data.lag;
  data.lag = {};
  const std::vector<int> states = DrivenStates(data);
  const double prompt = DeviancePerRow(plant, basis, picked, data, states);
  Lag best;
  double least = prompt;
  const auto improves = [&](double direct, double memory) {
    data.lag = {std::clamp(direct, 0.0, 0.9), std::clamp(memory, 0.0, 0.995)};
    const double deviance = DeviancePerRow(plant, basis, picked, data, states);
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
