#include "client/identify/memory.h"

#include <absl/strings/str_cat.h>

#include "client/math/regression.h"

namespace nlq {
namespace {

constexpr Index kMaxRows = 4000;
// An error matters from this share of a state's change in a step, and is
// explained if less than kLeft of it remains.
constexpr double kMatters = 0.02;
constexpr double kLeft = 0.5;

}  // namespace

std::optional<std::string> DiagnoseMemory(const Description& plant,
                                          const Dataset& data,
                                          const Matrix& residuals) {
  if (data.lag.any()) {
    return absl::StrCat(
        data.lag.memory < 0.05 ? "the action is delayed by a step"
                               : "the action lags, so the actuator has a state "
                                 "that isn't measured",
        ", which a policy on the states alone can't make up for: report the "
        "actuator's output as a state");
  }
  const Arrangement arranged = Arrange(data, kMaxRows, /*first_time=*/1);
  const std::vector<int>& rows = arranged.rows;
  if (std::ssize(rows) < 6 * (plant.n() + plant.p()) ||
      !residuals.allFinite()) {
    return std::nullopt;
  }
  const Matrix states = Deviations(data.states, plant.setpoint);
  const Matrix actions = Deviations(Effective(plant, data), plant.trim);
  Matrix columns = Matrix::Ones(std::ssize(rows), 1);
  // The residuals of the levels, then those of the contrasts.
  const auto left_with = [&](const Matrix& more) {
    columns = Beside(columns, more);
    const Regression fit(columns, Pick(residuals, rows), arranged.pairs,
                         columns.cols());
    return Beside(fit.noise(), fit.misfit());
  };
  const Matrix now = left_with(Pick(Beside(states, actions), rows));
  const Matrix with_past = left_with(Pick(Beside(states, actions), rows, 1));
  const Vector change = ColumnRms(Pick(data.next - data.states, rows));
  for (int i = 0; i < plant.n(); ++i) {
    if ((now.row(i).array() > kMatters * change[i] &&
         with_past.row(i).array() < kLeft * now.row(i).array())
            .any()) {
      return absl::StrCat(
          "'", plant.states[i],
          "' depends on the step before, so the likely cause is a state that "
          "isn't measured, such as a speed, or a delayed action: report that "
          "state, or the previous action, too");
    }
  }
  return std::nullopt;
}

}  // namespace nlq
