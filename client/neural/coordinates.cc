#include "client/neural/coordinates.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "common/exact_text.h"

namespace nlq {
namespace {

// Whether two outputs vary, and stay on the unit circle to within float32.
bool AreCosineAndSine(const Matrix& outputs, int i, int j) {
  constexpr double kRounding = 1e-5;
  const auto on_circle = [&](Index row) {
    return std::abs(std::hypot(outputs(row, i), outputs(row, j)) - 1) <
           kRounding;
  };
  for (Index row = 0; row < outputs.rows(); ++row) {
    if (!on_circle(row)) return false;
  }
  const auto varies = [&](int k) {
    return outputs.col(k).maxCoeff() > outputs.col(k).minCoeff();
  };
  return varies(i) && varies(j);
}

}  // namespace

Coordinates Coordinates::Find(const Description& plant, const Dataset& data) {
  constexpr double kTurn = 2 * std::numbers::pi;
  Vector periods = Periods(data);
  for (const int angle : plant.angles) periods[angle] = kTurn;
  Coordinates found;
  std::vector<bool> taken(plant.n());
  for (int i = 0; i < plant.n(); ++i) {
    if (taken[i]) continue;
    int j = i + 1;
    while (j < plant.n() && (taken[j] || !AreCosineAndSine(data.next, i, j)))
      ++j;
    if (j < plant.n()) {
      taken[j] = true;
      found.angles.push_back({i, j});
    } else if (periods[i] > 0) {
      found.angles.push_back({.first = i, .per_unit = kTurn / periods[i]});
    } else {
      found.plain.push_back(i);
    }
  }
  return found;
}

Matrix Coordinates::Of(const Matrix& outputs) const {
  Matrix result(outputs.rows(), size());
  Index column = 0;
  for (const int output : plain) result.col(column++) = outputs.col(output);
  for (const Angle& angle : angles) {
    if (angle.second >= 0) {
      result.col(column) = outputs.col(angle.first);
      result.col(column + angle_count()) = outputs.col(angle.second);
    } else {
      const Eigen::ArrayXd radians = angle.per_unit * outputs.col(angle.first);
      result.col(column) = radians.cos();
      result.col(column + angle_count()) = radians.sin();
    }
    ++column;
  }
  return result;
}

std::vector<std::string> Coordinates::Expressions(
    const Description& plant) const {
  std::vector<std::string> result(size());
  Index column = 0;
  for (const int output : plain) result[column++] = plant.states[output];
  for (const Angle& angle : angles) {
    const std::string& name = plant.states[angle.first];
    const std::string radians =
        angle.per_unit == 1
            ? name
            : absl::StrCat(ExactText(angle.per_unit), "*", name);
    const bool paired = angle.second >= 0;
    result[column] = paired ? name : absl::StrCat("cos(", radians, ")");
    result[column++ + angle_count()] = paired
                                           ? plant.states[angle.second]
                                           : absl::StrCat("sin(", radians, ")");
  }
  return result;
}

Matrix Coordinates::Increments(const Matrix& from, const Matrix& to) const {
  const Index count = plain_count() + angle_count();
  Matrix result = (to - from).leftCols(count);
  for (Index c = plain_count(); c < count; ++c) {
    const Index s = c + angle_count();
    for (Index row = 0; row < from.rows(); ++row) {
      result(row, c) =
          std::atan2(to(row, s) * from(row, c) - to(row, c) * from(row, s),
                     to(row, c) * from(row, c) + to(row, s) * from(row, s));
    }
  }
  return result;
}

}  // namespace nlq
