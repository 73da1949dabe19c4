#include "client/analyse/structure.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "client/analyse/linearisation.h"
#include "client/analyse/thresholds.h"
#include "client/identify/thresholds.h"
#include "client/math/graph_values.h"

namespace nlq {
namespace {

// The outputs from which the loop takes a constant load on the actions.
std::vector<std::string> Integrated(const Model& model, const Policy& policy,
                                    int horizon) {
  const Description& plant = model.plant;
  const Matrix loop = Linearise(model, policy).a;
  const Index m = policy.memory.size();
  const Matrix load = Above(model.linear.b, Matrix::Zero(m, plant.p())) *
                      model.linear.scale.tail(plant.p()).asDiagonal();
  Matrix state = load;
  Vector peak = Vector::Zero(plant.n());
  for (int t = 0; t < kAnalyse.long_horizons * horizon; ++t) {
    peak = peak.cwiseMax(state.topRows(plant.n()).rowwise().norm());
    state = loop * state + load;
  }
  const Vector reach = Reach(model);
  const Vector left = state.topRows(plant.n()).rowwise().norm();
  std::vector<std::string> names;
  for (int i = 0; i < plant.n(); ++i) {
    if (reach[i] == 0) continue;
    if (left[i] < kAnalyse.negligible_response * peak[i])
      names.push_back(plant.states[i]);
  }
  // Speeds come to rest under any load, so integral action shows only in there
  // being no output left for the load to push.
  if (std::ssize(names) < (reach.array() > 0).count()) names.clear();
  return names;
}

}  // namespace

std::string Count(int64_t count, const char* thing) {
  return absl::StrCat(count, " ", thing, count == 1 ? "" : "s");
}

Matrix Effects(const Model& model) {
  const LinearFit& fit = model.linear;
  const int n = model.plant.n();
  Matrix squares = Matrix::Zero(n, fit.b.cols());
  Matrix state = fit.b * fit.scale.tail(fit.b.cols()).asDiagonal();
  const double growth = std::max(1.0, SpectralRadius(fit.a));
  for (Index t = 0; t < 2 * kIdentify.longest_past; ++t) {
    squares += state.topRows(n).cwiseAbs2();
    state = fit.a * state / growth;
  }
  return fit.scale.head(n).cwiseInverse().asDiagonal() * squares.cwiseSqrt();
}

Vector Reach(const Model& model) {
  Vector reach = Effects(model).rowwise().norm();
  for (Index i = 0; i < std::ssize(model.driven); ++i)
    reach[i] *= model.driven[i] ? 1 : 0;
  return (reach.array() > 1e-6 * reach.maxCoeff()).select(reach, 0);
}

std::string DescribeStructure(const Model& model, const Policy& policy,
                              int horizon) {
  const Description& plant = model.plant;
  const std::optional<Predictor>& hidden = model.equations.hidden;
  std::vector<std::string> parts;
  const auto list = [&](const char* what,
                        const std::vector<std::string>& names) {
    if (!names.empty()) parts.push_back(what + absl::StrJoin(names, " and "));
  };
  if (hidden) {
    const int dead_time = hidden->actuator.delay;
    const Index unseen = hidden->c.colwise().any().count() - plant.n();
    if (unseen > 0) parts.push_back(Count(unseen, "hidden state"));
    if (dead_time > 0)
      parts.push_back(Count(dead_time, "step") + " of dead time");
    for (size_t k = 0; k < hidden->actuator.drives.size(); ++k) {
      const auto [backlash, rate] = hidden->actuator.drives[k];
      if (backlash > 0)
        parts.push_back(absl::StrFormat("backlash of ±%.3g in %s", backlash,
                                        plant.actions[k]));
      if (rate < INFINITY)
        parts.push_back(absl::StrFormat("a limit of %.3g a step on moves of %s",
                                        rate, plant.actions[k]));
    }
    if (parts.empty() && model.noisy && policy.memory.size() > 0 &&
        !model.cost.quadratic.exact)
      parts.emplace_back("noisy sensors");
  }
  if (policy.memory.size() > 0) {
    parts.push_back("a controller with " +
                    Count(policy.memory.size(), "state") + " of memory");
    list("integral action on ", Integrated(model, policy, horizon));
  }
  std::vector<std::string> given;
  std::vector<std::string> scheduled;
  const Vector reach = Reach(model);
  const Matrix gains =
      FromRows(policy.gains, plant.n() + std::ssize(policy.basis));
  const Vector effort = (gains.leftCols(plant.n()) *
                         model.linear.scale.head(plant.n()).asDiagonal())
                            .colwise()
                            .norm();
  const std::vector<std::string> deviations = DeviationExpressions(plant);
  for (int i = 0; i < plant.n(); ++i) {
    if (reach[i] > 0) continue;
    const auto multiplies = [&](const std::string& term) {
      return term.starts_with(deviations[i] + "*") ||
             term.ends_with("*" + deviations[i]);
    };
    if (effort[i] > kAnalyse.negligible_response * effort.maxCoeff()) {
      given.push_back(plant.states[i]);
    }
    if (std::ranges::any_of(policy.basis, multiplies))
      scheduled.push_back(plant.states[i]);
  }
  list("feedforward from ", given);
  list("gains scheduled on ", scheduled);
  return absl::StrJoin(parts, ", ");
}

}  // namespace nlq
