#include "client/logs/log_fit.h"

#include <algorithm>
#include <cmath>

#include "client/identify/hidden_states.h"
#include "client/identify/identify.h"
#include "client/logs/information.h"
#include "client/logs/refinement.h"
#include "client/logs/thresholds.h"

namespace nlq {
namespace {

constexpr uint64_t kSeed = 1;

// The rows at which the actions differ from those before.
std::vector<Index> Moves(const Matrix& stretch, Index actions) {
  std::vector<Index> moves;
  for (Index row = 1; row + 1 < stretch.rows(); ++row) {
    if (stretch.row(row).tail(actions) != stretch.row(row - 1).tail(actions))
      moves.push_back(row);
  }
  return moves;
}

// The mean of the rows before `move`, if the outputs were flat there.
std::optional<Vector> RestBefore(const Matrix& stretch, Index move,
                                 Index outputs) {
  const auto range = [&](Index rows) {
    const auto seen = stretch.topLeftCorner(rows, outputs);
    return Eigen::ArrayXd(
        (seen.colwise().maxCoeff() - seen.colwise().minCoeff()).transpose());
  };
  if ((range(move) > kLogs.smooth_step * range(stretch.rows())).any())
    return std::nullopt;
  Vector rest = stretch.row(0);
  rest.head(outputs) = stretch.topLeftCorner(move, outputs).colwise().mean();
  return rest;
}

// A stretch for each episode, with the actions of `delay` steps before.
std::vector<Matrix> Stretches(const Dataset& data, Index delay) {
  std::vector<Matrix> stretches;
  for (const auto [first, steps] : data.Episodes()) {
    if (steps <= delay) continue;
    const Matrix actions = data.actions.middleRows(first, steps - delay);
    stretches.push_back(Above(
        Beside(data.outputs.middleRows(first + delay, steps - delay), actions),
        Beside(data.next.row(first + steps - 1), actions.bottomRows(1))));
  }
  return stretches;
}

Equations FitEquations(const Experience& experience, const Dataset& data) {
  const Description& plant = experience.plant;
  // The learner looks for terms only from its second fit on.
  const Equations plain{FitDynamics(plant, {}, data, std::nullopt, kSeed)};
  // A few steps can't tell a curve from a slow mode.
  if (experience.step_test)
    return {plain.measured, FitStepResponse(plant, data, experience.from_rest)};
  Equations found = Identify(plant, {}, data, plain, kSeed);
  // The learner's episodes start at the trim, but what acted before a log began
  // is unknown. So with dead time, the fit is repeated without those rows.
  const int delay = found.hidden ? found.hidden->actuator.delay : 0;
  const Dataset prompt = ToDataset(Stretches(data, delay), plant.n());
  if (delay > 0) {
    found.hidden->actuator.delay = 0;
    found.hidden = FitHiddenStates(plant, {}, prompt, found.hidden, kSeed);
  }
  if (!found.hidden) return found;
  if (!experience.closed_loop)
    found.hidden = Refine(plant, prompt, *found.hidden);
  found.hidden->actuator.delay += delay;
  return found;
}

}  // namespace

absl::StatusOr<Experience> Experience::Of(Description plant, Log log) {
  Experience experience;
  Index moves = 0;
  for (const Matrix& stretch : log.stretches)
    moves += std::ssize(Moves(stretch, plant.p()));
  experience.step_test = moves <= kLogs.step_test_moves * plant.p();
  Matrix& first = log.stretches[0];
  const std::vector<Index> at = Moves(first, plant.p());
  const std::optional<Vector> rest = experience.step_test && !at.empty()
                                         ? RestBefore(first, at[0], plant.n())
                                         : std::nullopt;
  if (rest && at[0] < kLogs.rest_rows) {
    experience.assumed_rows = kLogs.rest_rows - at[0];
    first =
        Above(rest->transpose().replicate(experience.assumed_rows, 1), first);
  }
  const Dataset& data = experience.data = ToDataset(log.stretches, plant.n());
  const Vector origin =
      rest.value_or(Beside(data.outputs, data.actions).colwise().mean());
  plant.setpoint = ToRows(origin.head(plant.n()));
  plant.trim = ToRows(origin.tail(plant.p()));
  NLQ_RETURN_IF_ERROR(Complete(plant));
  for (int i = 0; i < plant.n(); ++i) {
    if (data.next.col(i).minCoeff() == data.next.col(i).maxCoeff()) {
      return Failure("the log has too little excitation: '", plant.states[i],
                     "' never moves");
    }
  }
  NLQ_RETURN_IF_ERROR(ExpectExcitation(plant, data));
  experience.from_rest = rest && log.stretches.size() == 1;
  if (!rest) MoveToRest(data, plant);
  experience.closed_loop = !experience.step_test && IsClosedLoop(plant, data);
  experience.plant = std::move(plant);
  return experience;
}

Model FitLog(const Experience& experience, const Dataset& data) {
  const Description& plant = experience.plant;
  Model model{.plant = plant,
              .equations = FitEquations(experience, data),
              .rows = data.rows()};
  const Model::Explanation explained = model.Explain(data);
  const Index size = explained.states.cols();
  model.linear.a.setZero(size, size);
  if (std::optional<Predictor>& predictor = model.equations.hidden) {
    // Another log may begin wherever this one has been.
    predictor->initial +=
        Gram(explained.states.middleCols(plant.n(), predictor->order())) /
        data.rows();
    AttachObserver(model, size);
  }
  // An episode's first errors are those of not knowing its past.
  const Index longest = std::ranges::max(data.times);
  model.noise_size = ColumnRms(Pick(
      explained.noise,
      Arrange(data, data.rows(),
              static_cast<int>(std::min(longest / 2, 2 * kLogs.settling_rows)))
          .rows));
  model.noisy = true;
  return model;
}

std::pair<Dataset, Dataset> Split(const Dataset& data, Index first_rows) {
  std::vector<Matrix> before, after;
  for (const Matrix& stretch : Stretches(data, 0)) {
    const Index steps = stretch.rows() - 1;
    const Index taken = std::clamp<Index>(first_rows, 0, steps);
    if (taken > 0) before.emplace_back(stretch.topRows(taken + 1));
    if (taken < steps)
      after.emplace_back(stretch.bottomRows(steps - taken + 1));
    first_rows -= steps;
  }
  return {ToDataset(before, data.outputs.cols()),
          ToDataset(after, data.outputs.cols())};
}

}  // namespace nlq
