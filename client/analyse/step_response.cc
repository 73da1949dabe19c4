#include "client/analyse/step_response.h"

#include <algorithm>
#include <cmath>

#include "client/analyse/final_error.h"
#include "client/analyse/thresholds.h"

namespace nlq {
namespace {

// The plant's outputs, a column for each step, until they rest.
Matrix Respond(const StateSpace& loop, const Description& plant, Index input,
               int steps) {
  const Matrix c = loop.c.middleRows(plant.p(), plant.n());
  Matrix outputs = Matrix::Zero(plant.n(), steps);
  Vector change = loop.b.col(input);
  Eigen::ArrayXd largest = change.array().abs();
  for (Index t = 1; t < steps; ++t) {
    outputs.col(t) = outputs.col(t - 1) + c * change;
    change = loop.a * change;
    largest = largest.max(change.array().abs());
    if (t > 10 && (change.array().abs() <= 1e-9 * largest).all())
      return outputs.leftCols(t + 1);
  }
  return outputs;
}

StepResponse Measure(StepResponse response, const Vector& values) {
  const double last = response.final_value = values[values.size() - 1];
  Index at = 0;
  values.cwiseAbs().maxCoeff(&at);
  response.peak = values[at];
  const bool load = response.kind == StepResponse::kLoad;
  if (!load) response.overshoot = (values / last).maxCoeff() - 1;
  const double band =
      kAnalyse.settled_share * std::abs(load ? response.peak : last);
  Index settled = values.size();
  while (settled > 0 && std::abs(values[settled - 1] - last) <= band) --settled;
  // An output that only drifts is near its last value too, at the very end.
  if (10 * settled < 9 * values.size() ||
      values.tail(2).isConstant(last, kAnalyse.pole_rounding)) {
    response.settling_steps = settled;
  }
  response.values =
      ToRows(values.head(std::min(values.size(), 2 * settled + 10)));
  return response;
}

}  // namespace

std::vector<StepResponse> StepResponses(const Model& model,
                                        const StateSpace& loop, int steps,
                                        int most) {
  const Description& plant = model.plant;
  const Matrix errors = ErrorMap(model);
  const Vector scale = model.linear.scale.head(plant.n());
  const Vector regulated = errors.diagonal();
  // The controller sees a setpoint that rises as a measurement that falls.
  const auto offset = [&](int output) {
    return Respond(loop, plant, plant.p() + output, steps);
  };
  std::vector<StepResponse> responses;
  for (int j = 0; j < plant.n() && std::ssize(responses) < most; ++j) {
    if (regulated[j] != 0) continue;
    int i = 0;
    const double effect =
        errors.col(j).cwiseQuotient(scale).cwiseAbs().maxCoeff(&i);
    if (effect * scale[j] < kAnalyse.negligible_response) continue;
    double target = -errors(i, j);
    // A cost on hidden states shows the 1 of a reference only roughly.
    if (model.equations.hidden && std::abs(target - 1) < 0.2) target = 1;
    responses.push_back(
        Measure({StepResponse::kReference, j, i, target}, offset(j).row(i)));
  }
  const bool has_references = !responses.empty();
  for (int i = 0;
       i < plant.n() && !has_references && std::ssize(responses) < most; ++i) {
    if (regulated[i] == 0) continue;
    const Vector values = -offset(i).row(i);
    // A speed comes back to 0 whatever its setpoint.
    if (values[values.size() - 1] < kAnalyse.followed_share) continue;
    responses.push_back(Measure({StepResponse::kSetpoint, i, i, 1}, values));
  }
  const Vector weights =
      regulated.cwiseProduct(model.output_weights.diagonal().cwiseAbs());
  for (int k = 0; k < std::min(plant.p(), most); ++k) {
    const Matrix outputs = Respond(loop, plant, k, steps);
    int i = 0;
    if (weights.cwiseProduct(outputs.rowwise().squaredNorm()).maxCoeff(&i) > 0)
      responses.push_back(Measure({StepResponse::kLoad, k, i}, outputs.row(i)));
  }
  return responses;
}

}  // namespace nlq
