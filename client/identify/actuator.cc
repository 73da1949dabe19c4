#include "client/identify/actuator.h"

#include <algorithm>

namespace nlq {
namespace {

Matrix Requests(const Description& plant, const Dataset& data, int first_lag,
                int last_lag) {
  return Lagged(data, Deviations(Applied(plant, data.actions), plant.trim),
                Range(data.rows()), first_lag, last_lag);
}

Matrix Positions(const Actuator& actuator, const Description& plant,
                 const Dataset& data) {
  Matrix positions = Requests(plant, data, actuator.delay, actuator.delay);
  for (Index k = 0; k < std::ssize(actuator.drives); ++k) {
    const auto [backlash, rate] = actuator.drives[k];
    for (Index row = 0; row < data.rows(); ++row) {
      const double before = data.times[row] == 0 ? 0 : positions(row - 1, k);
      double& position = positions(row, k);
      position = std::clamp(
          std::clamp(before, position - backlash, position + backlash),
          before - rate, before + rate);
    }
  }
  return positions;
}

}  // namespace

Matrix Actuator::States(const Description& plant, const Dataset& data) const {
  Matrix past = Requests(plant, data, 1, remembered());
  if (drives.empty()) return past;
  return Beside(past, Lagged(data, Positions(*this, plant, data),
                             Range(data.rows()), 1, 1));
}

Dataset Actuator::Effective(const Description& plant, Dataset data) const {
  data.actions = Positions(*this, plant, data).rowwise() +
                 ToVector(plant.trim).transpose();
  return data;
}

}  // namespace nlq
