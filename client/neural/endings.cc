#include "client/neural/endings.h"

#include <algorithm>

#include "client/identify/quadratic_cost.h"

namespace nlq {

Endings Endings::Find(const Description& plant, const Dataset& data) {
  Endings found;
  std::vector<int> ended;
  Index exit = 0;
  for (int row = 0; row < data.rows(); ++row) {
    const bool last = row + 1 == data.rows() || data.times[row + 1] == 0;
    // The last step of a runaway is dropped, so an exit may have no row.
    Index match = last ? exit : data.exits.rows();
    while (match < data.exits.rows() &&
           data.exits.row(match) != data.next.row(row)) {
      ++match;
    }
    if (match < data.exits.rows()) {
      exit = match + 1;
      ended.push_back(row);
    } else {
      found.went_on.push_back(row);
    }
  }
  if (!found.went_on.empty()) {
    Vector costs = Pick(data.costs, found.went_on);
    found.time_costs =
        costs.minCoeff() > 0 &&
        CostIgnoresOutputs(Applied(plant, Pick(data.actions, found.went_on)),
                           costs);
    std::sort(costs.begin(), costs.end());
    const Index tail = costs.size() / 100;
    found.cheap = costs[tail];
    found.dear = costs[costs.size() - 1 - tail];
  }
  for (const int row : ended) {
    const bool arrived =
        found.IsArrival(plant, data.costs(row, 0), data.next.row(row));
    (arrived ? found.arrivals : found.losses).push_back(row);
  }
  const auto mean_cost = [&](const std::vector<int>& rows) {
    return rows.empty() ? 0 : Pick(data.costs, rows).mean();
  };
  found.last_cost_of_loss = mean_cost(found.losses);
  found.last_cost_of_arrival = mean_cost(found.arrivals);
  return found;
}

bool Endings::IsArrival(const Description& plant, double last_cost,
                        const Vector& outputs) const {
  if ((outputs.array() < ToVector(plant.state_limit.min).array() ||
       outputs.array() > ToVector(plant.state_limit.max).array())
          .any()) {
    return false;
  }
  const double range = dear - cheap;
  const bool rewarded = last_cost < cheap - range;
  const bool at_cheapest = cheap >= 0 && range > 0 && last_cost < cheap;
  return rewarded || at_cheapest || (time_costs && last_cost <= dear + range);
}

bool CostIgnoresOutputs(const Matrix& actions, const Vector& costs) {
  const double range = costs.maxCoeff() - costs.minCoeff();
  // A plant may compute in float32.
  const double rounding = 1e-6 * costs.cwiseAbs().maxCoeff();
  return range <= rounding ||
         FitQuadraticCost(actions, costs).residual <= rounding;
}

}  // namespace nlq
