#include "client/identify/dataset.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace nlq {
namespace {

// An episode has run away if a step costs this many times the usual, and is
// then cut where a step first costs kFarOut times the usual.
constexpr double kRunaway = 1000;
constexpr double kFarOut = 50;

// The first `rows` of the `stride` rows that an episode has in `values`.
Matrix EpisodeRows(std::span<const double> values, const Experiment& experiment,
                   int episode, int stride, int rows) {
  const size_t block = values.size() / experiment.episodes.episodes();
  const size_t width = block / stride;
  return FromRows(values.subspan(episode * block, rows * width),
                  static_cast<Index>(width));
}

// How many of each episode's steps are worth fitting.
std::vector<int> UsableSteps(const Experiment& experiment,
                             const Dataset& data) {
  const RolloutResult& episodes = experiment.episodes;
  double least = 0;
  double usual = std::numeric_limits<double>::infinity();
  if (data.rows() > 0) {
    least = data.costs.minCoeff();
    double first = 0;
    for (int e = 0; e < episodes.episodes(); ++e) {
      first += episodes.step_costs[static_cast<size_t>(e) * experiment.horizon];
    }
    usual = std::abs(data.costs.mean() - least);
    // Feedback costs more than the bursts that came before it.
    usual =
        std::clamp(first / episodes.episodes() - least, usual, kFarOut * usual);
  }
  std::vector<int> usable = episodes.steps;
  for (int e = 0; e < episodes.episodes(); ++e) {
    const Vector costs = experiment.Costs(e).array() - least;
    const bool broke = episodes.endings[e] >= Ending::kDiverged;
    if (!broke && !(costs.array() > kRunaway * usual).any()) continue;
    int near = 0;
    while (near < costs.size() && costs[near] <= kFarOut * usual) ++near;
    usable[e] = std::max(near - 1, 0);
  }
  return usable;
}

// Rows from early rounds that lie far beyond where the loop now goes.
std::vector<bool> Strays(const Dataset& data) {
  constexpr Index kFewestRows = 500;  // To know the range by.
  std::vector<bool> strays(data.rows());
  if (data.rows() < 2 * kFewestRows) return strays;
  const auto recent = data.states.bottomRows(data.rows() / 2);
  const Vector low = recent.colwise().minCoeff();
  const Vector high = recent.colwise().maxCoeff();
  for (Index row = 0; row < data.rows() / 2; ++row) {
    const Vector x = data.states.row(row);
    strays[row] =
        ((x - high).cwiseMax(low - x).array() > (high - low).array() / 2).any();
  }
  return strays;
}

// Strays, and jumps across a state's whole range.
std::vector<bool> Outliers(const Dataset& data) {
  std::vector<bool> outliers = Strays(data);
  for (Index i = 0; i < data.states.cols(); ++i) {
    const Vector change = (data.next.col(i) - data.states.col(i)).cwiseAbs();
    const double range =
        data.states.col(i).maxCoeff() - data.states.col(i).minCoeff();
    const auto beyond = [&](double share) {
      return (change.array() > share * range).count();
    };
    // A wrap stands apart, with next to no steps of middling size.
    if (4 * (beyond(0.2) - beyond(0.8)) > beyond(0.8) ||
        4 * beyond(0.8) > data.rows()) {
      continue;
    }
    for (Index row = 0; row < data.rows(); ++row) {
      if (change[row] > 0.8 * range) outliers[row] = true;
    }
  }
  return outliers;
}

}  // namespace

Matrix Experiment::States(int episode) const {
  return EpisodeRows(episodes.states, *this, episode, horizon + 1,
                     episodes.steps[episode] + 1);
}

Matrix Experiment::Actions(int episode) const {
  return EpisodeRows(episodes.actions, *this, episode, horizon,
                     episodes.steps[episode]);
}

Vector Experiment::Costs(int episode) const {
  return EpisodeRows(episodes.step_costs, *this, episode, horizon,
                     episodes.steps[episode]);
}

void AddSteps(const Experiment& experiment, Dataset& data) {
  const std::vector<int> usable = UsableSteps(experiment, data);
  Index row = data.rows();
  Index total = row;
  for (const int steps : usable) total += steps;
  const Index n = experiment.States(0).cols();
  const Index p = experiment.Actions(0).cols();
  data.states.conservativeResize(total, n);
  data.next.conservativeResize(total, n);
  data.actions.conservativeResize(total, p);
  data.excitation.conservativeResizeLike(Matrix::Zero(total, p));
  data.costs.conservativeResize(total, 1);
  for (int e = 0; e < std::ssize(usable); ++e) {
    const int steps = usable[e];
    const Matrix states = experiment.States(e);
    data.states.middleRows(row, steps) = states.topRows(steps);
    data.next.middleRows(row, steps) = states.middleRows(steps > 0, steps);
    data.actions.middleRows(row, steps) = experiment.Actions(e).topRows(steps);
    data.costs.middleRows(row, steps) = experiment.Costs(e).head(steps);
    if (!experiment.excitation.empty()) {
      data.excitation.middleRows(row, steps) = EpisodeRows(
          experiment.excitation, experiment, e, experiment.horizon, steps);
    }
    const int other = experiment.paired ? usable[e ^ 1] : 0;
    for (int t = 0; t < steps; ++t, ++row) {
      const Index twin = e % 2 == 0 ? row + steps : row - other;
      data.times.push_back(t);
      data.twins.push_back(t < other ? static_cast<int>(twin) : -1);
    }
    if (experiment.episodes.endings[e] == Ending::kTerminated) {
      data.exits = Above(data.exits, states.bottomRows(1));
    }
  }
}

Matrix StartsOf(const Experiment& experiment) {
  const RolloutResult& episodes = experiment.episodes;
  const Index block = std::ssize(episodes.states) / episodes.episodes();
  const Matrix first = FromRows(episodes.states, block)
                           .leftCols(block / (experiment.horizon + 1));
  std::vector<int> rows;
  for (int e = 0; e < episodes.episodes(); e += experiment.paired ? 2 : 1) {
    const bool started =
        episodes.steps[e] > 0 || episodes.endings[e] < Ending::kDiverged;
    if (started && first.row(e).allFinite()) rows.push_back(e);
  }
  return Pick(first, rows);
}

Matrix Applied(const Description& plant, const Matrix& actions) {
  Matrix applied = actions;
  for (int k = 0; k < plant.p(); ++k) {
    applied.col(k) = actions.col(k)
                         .cwiseMax(plant.action_limit.min[k])
                         .cwiseMin(plant.action_limit.max[k]);
  }
  return applied;
}

Matrix Effective(const Description& plant, const Dataset& data) {
  Matrix actions = Applied(plant, data.actions);
  const auto [direct, memory] = data.lag;
  for (int k = 0; k < plant.p() && data.lag.any(); ++k) {
    double held = 0;
    for (Index row = 0; row < data.rows(); ++row) {
      if (data.times[row] == 0) held = plant.trim[k];
      const double applied = actions(row, k);
      actions(row, k) = direct * applied + (1 - direct) * held;
      held = memory * held + (1 - memory) * applied;
    }
  }
  return actions;
}

Vector StateScale(const Description& plant, const Dataset& data) {
  const Vector scale =
      ColumnRms(Deviations(data.starts, plant.setpoint))
          .cwiseMax(ColumnRms(Deviations(data.next, plant.setpoint)));
  return (scale.array() > 0).select(scale, 1);
}

Arrangement Arrange(const Dataset& data, Index max_rows, int first_time) {
  const std::vector<bool> outliers = Outliers(data);
  const double share =
      static_cast<double>(max_rows) / static_cast<double>(data.rows());
  std::vector<int> firsts;
  std::vector<int> seconds;
  std::vector<int> singles;
  for (int row = 0; row < data.rows(); ++row) {
    int twin = data.twins[row];
    if (twin >= 0 && outliers[twin]) twin = -1;
    if (outliers[row] || data.times[row] < first_time) continue;
    // The golden ratio thins evenly, whatever the length of the episodes.
    if (std::fmod(row * std::numbers::phi, 1) >= share) continue;
    if (twin < 0) {
      singles.push_back(row);
    } else if (twin > row) {
      firsts.push_back(row);
      seconds.push_back(twin);
    }
  }
  Arrangement arranged{firsts, std::ssize(firsts)};
  arranged.rows.insert(arranged.rows.end(), seconds.begin(), seconds.end());
  arranged.rows.insert(arranged.rows.end(), singles.begin(), singles.end());
  return arranged;
}

Matrix Pick(const Matrix& matrix, const std::vector<int>& rows, int lag) {
  Matrix picked(rows.size(), matrix.cols());
  for (Index j = 0; j < matrix.cols(); ++j) {
    for (Index i = 0; i < picked.rows(); ++i) {
      picked(i, j) = matrix(rows[i] - lag, j);
    }
  }
  return picked;
}

}  // namespace nlq
