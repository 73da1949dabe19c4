#include "client/learn/forecasts.h"

#include <algorithm>
#include <cmath>

#include "client/analyse/simulator.h"
#include "client/learn/guided_state.h"

namespace nlq {
namespace {

constexpr double kWork =
    2e10;  // For all draws, in ModelSimulator::Work's units.
constexpr double kFewestDraws = 256;
// Times the median cost. A runaway on the model may be its own invention, and
// must not swamp the mean.
constexpr double kCeiling = 100;

// The likeliest true start behind each row, given the sensors' noise.
Matrix Unblurred(const Matrix& seen, const Matrix& draws,
                 const Vector& sensor) {
  const Eigen::RowVectorXd mean = draws.colwise().mean();
  const Eigen::ArrayXd spread = ColumnRms(draws.rowwise() - mean);
  const Vector trust = (spread > sensor.array())
                           .select(1 - (sensor.array() / spread).square(), 0);
  return ((seen.rowwise() - mean) * trust.asDiagonal()).rowwise() + mean;
}

Forecast Foresee(const ModelSimulator& simulator, const Recording& recording,
                 const Matrix& draws, const Vector& sensor) {
  const Matrix gains = ToVector(recording.policy.gains).transpose();
  const Matrix starts =
      StartsOf({.episodes = recording.episodes, .horizon = recording.horizon});
  if (starts.rows() != recording.episodes.episodes()) return {};
  Vector costs =
      simulator.Costs(gains, {Unblurred(Above(starts, draws), draws, sensor)});
  costs = costs.array().isNaN().select(HUGE_VAL, costs);
  const double ceiling = kCeiling * Median(ToRows(costs.cwiseAbs()));
  if (!std::isfinite(ceiling)) return {};
  costs = costs.cwiseMin(ceiling).cwiseMax(-ceiling);
  return {ToRows(costs.head(starts.rows())), ToRows(costs.tail(draws.rows()))};
}

}  // namespace

absl::Status AddGuidedForecasts(const Description& plant,
                                const nlohmann::json& saved,
                                Assessment& assessment) {
  const GuidedState state = GuidedStateFromJson(saved);
  NLQ_ASSIGN_OR_RETURN(Model model,
                       BuildModel(plant, state.dynamics, state.data, 0));
  const Vector sensor = model.noise.sensor;
  // Its own noise would only add to that of the plant's episodes.
  model.noise.process.setZero();
  model.noise.sensor.setZero();
  Matrix draws;  // The same for both trials, so that they can be compared.
  for (Trial* trial : {&assessment.result, &assessment.start}) {
    const Recording& recording = trial->recording;
    if (recording.seeds.empty()) continue;
    const ModelSimulator simulator(model, recording.policy.basis,
                                   recording.horizon);
    if (draws.size() == 0) {
      const auto most =
          static_cast<Index>(std::max(kFewestDraws, kWork / simulator.Work()));
      draws =
          state.data.starts.topRows(std::min(most, state.data.starts.rows()));
    }
    trial->forecast = Foresee(simulator, recording, draws, sensor);
  }
  return absl::OkStatus();
}

}  // namespace nlq
