#include "client/neural/kernel_policy.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>

#include "common/exact_text.h"
#include "common/lists.h"

namespace nlq {
namespace {

// Nine digits keep a float32 exactly.
std::string Sum(const Eigen::VectorXf& weights,
                const std::vector<std::string>& terms) {
  std::string sum = absl::StrFormat("%.9g", weights[weights.size() - 1]);
  for (Index i = 0; i < std::ssize(terms); ++i) {
    if (weights[i] == 0) continue;
    absl::StrAppendFormat(&sum, " %c %.9g*%s", weights[i] < 0 ? '-' : '+',
                          std::abs(weights[i]), terms[i]);
  }
  return sum;
}

Scaling Unscaled(Index size) {
  return {PerColumn::Zero(size), PerColumn::Ones(size)};
}

}  // namespace

Network NewPolicy(const NeuralModel& model, int features, uint64_t seed) {
  return Network::Random(
      model.state_scaling,
      features > 0 ? std::vector{features} : std::vector<int>(),
      model.action_scaling, Activation::kTanh, seed);
}

Policy ToPolicy(const Description& plant, const Coordinates& coordinates,
                const Network& network, bool within_limits) {
  Network physical = network;
  physical.Rescale(Unscaled(coordinates.size()), Unscaled(plant.p()));
  const std::vector<std::string> expressions = coordinates.Expressions(plant);
  // A column for each feature, each coordinate and the constant.
  const Matrix last =
      physical.layer(physical.depth()).transpose().cast<double>();
  const Index features = last.cols() - coordinates.size() - 1;

  Policy policy;
  Matrix gains = Matrix::Zero(plant.p(), plant.n());
  const auto add_term = [&](std::string term, const Vector& weights) {
    policy.basis.push_back(std::move(term));
    gains = Beside(gains, -weights);
  };
  for (Index i = 0; i < coordinates.size(); ++i) {
    const auto output = std::ranges::find(plant.states, expressions[i]);
    if (output == plant.states.end()) {
      add_term(expressions[i], last.col(features + i));
    } else {
      gains.col(output - plant.states.begin()) = -last.col(features + i);
    }
  }
  add_term("1", last.rightCols(1) - ToVector(plant.trim) -
                    gains.leftCols(plant.n()) * ToVector(plant.setpoint));
  std::vector<std::string> units;
  for (Index k = 0; k < features; ++k) {
    units.push_back("tanh(" + Sum(physical.layer(0).col(k), expressions) + ")");
    add_term(units.back(), last.col(k));
  }
  for (Index k = 0; within_limits && k < plant.p(); ++k) {
    const std::string action =
        Sum(physical.layer(physical.depth()).col(k), Join(units, expressions));
    add_term(absl::StrCat("clip(", action, ", ",
                          ExactText(plant.action_limit.min[k]), ", ",
                          ExactText(plant.action_limit.max[k]), ") - (", action,
                          ")"),
             Vector::Unit(plant.p(), k));
  }
  policy.gains = ToRows(gains);
  return policy;
}

}  // namespace nlq
