#include "client/identify/dataset.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "client/identify/thresholds.h"
#include "client/math/statistics.h"
#include "common/lists.h"

namespace nlq {
namespace {

// The first `rows` of the `stride` rows that an episode has in `values`.
Matrix EpisodeRows(std::span<const double> values, const Experiment& experiment,
                   int episode, int stride, int rows) {
  const size_t block = values.size() / experiment.episodes.episodes();
  const size_t width = block / stride;
  return FromRows(values.subspan(episode * block, rows * width),
                  static_cast<Index>(width));
}

// How many of an episode's steps are worth fitting. One that ran away is cut
// back to where it set off.
int UsableSteps(const Experiment& experiment, int episode, double least,
                double usual) {
  const Vector costs = experiment.Costs(episode).array() - least;
  const auto steps = static_cast<int>(costs.size());
  if (experiment.episodes.endings[episode] < Ending::kDiverged &&
      (steps == 0 || !RanAway(costs.maxCoeff(), 10 * usual))) {
    return steps;
  }
  int near = 0;
  while (near < steps && !RanAway(costs[near], usual / 2)) ++near;
  return std::max(near - 1, 0);
}

// `rows` must make whole episodes.
Dataset Subset(const Dataset& data, const std::vector<int>& rows) {
  std::vector<int> places(data.rows(), -1);
  for (int i = 0; i < std::ssize(rows); ++i) places[rows[i]] = i;
  Dataset subset{Pick(data.outputs, rows),
                 Pick(data.actions, rows),
                 Pick(data.next, rows),
                 Pick(data.costs, rows),
                 {},
                 {},
                 data.starts,
                 data.exits};
  for (const int row : rows) {
    subset.times.push_back(data.times[row]);
    subset.partners.push_back(
        data.partners[row] < 0 ? -1 : places[data.partners[row]]);
  }
  return subset;
}

// Rows from early rounds that lie far beyond where the loop now goes.
std::vector<bool> Strays(const Dataset& data) {
  constexpr Index kFewestRows = 500;  // To know the range by.
  std::vector<bool> strays(data.rows());
  // A log, which has no costs, has no rounds either.
  if (data.rows() < 2 * kFewestRows || data.costs.array().isNaN().all())
    return strays;
  const auto recent = data.outputs.bottomRows(data.rows() / 2);
  const Vector low = recent.colwise().minCoeff();
  const Vector high = recent.colwise().maxCoeff();
  for (Index row = 0; row < data.rows() / 2; ++row) {
    const Vector x = data.outputs.row(row);
    strays[row] =
        ((x - high).cwiseMax(low - x).array() > (high - low).array() / 2).any();
  }
  return strays;
}

}  // namespace

Matrix Experiment::Outputs(int episode) const {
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

std::vector<Dataset::Episode> Dataset::Episodes() const {
  std::vector<Episode> episodes;
  for (Index row = 0; row < rows(); ++row) {
    if (times[row] == 0) episodes.push_back({row, 0});
    ++episodes.back().steps;
  }
  return episodes;
}

std::vector<std::array<int, 3>> Dataset::Triples() const {
  std::vector<std::array<int, 3>> triples;
  std::map<std::vector<double>, Episode> pairs;  // By their first outputs.
  for (const auto [first, steps] : Episodes()) {
    const std::vector<double> start = ToRows(outputs.row(first));
    if (partners[first] > first) pairs[start] = {first, steps};
    const auto pair = pairs.find(start);
    if (partners[first] >= 0 || pair == pairs.end()) continue;
    for (int t = 0; t < std::min(steps, pair->second.steps); ++t) {
      const auto plus = static_cast<int>(pair->second.first + t);
      const int minus = partners[plus];
      const auto middle = static_cast<int>(first + t);
      if (minus < 0 ||
          (actions.row(plus) + actions.row(minus) - 2 * actions.row(middle))
                  .norm() >
              kIdentify.least_error *
                  (actions.row(plus) - actions.row(minus)).norm()) {
        break;
      }
      triples.push_back({plus, minus, middle});
    }
  }
  return triples;
}

Dataset Dataset::Latest(Index count) const {
  Index first = std::max<Index>(0, rows() - count);
  while (times[first] > 0 || (partners[first] >= 0 && partners[first] < first))
    --first;
  return Subset(*this, Slice(Range(rows()), first, rows() - first));
}

Dataset Dataset::WithoutRunaways() const {
  // Rows from --data come first, and have no costs to be judged by.
  const Index known = costs.array().isNaN().count();
  const Index priced = rows() - known;
  if (priced == 0) return *this;
  std::vector<double> peaks(known);  // Of each row's episode.
  const double least = costs.bottomRows(priced).minCoeff();
  for (const auto [first, steps] : Episodes()) {
    if (first < known) continue;
    peaks.resize(first + steps,
                 costs.middleRows(first, steps).maxCoeff() - least);
  }
  // A lower limit, since a runaway has been cut back to where it set off.
  const double usual =
      Median(Slice(peaks, known + priced / 2, priced - priced / 2)) /
      kIdentify.significant;
  std::vector<int> kept = Range(rows());
  std::erase_if(kept, [&](int row) { return RanAway(peaks[row], usual); });
  return Subset(*this, kept);
}

double Dataset::UsualCost() const { return costs.mean() - costs.minCoeff(); }

void AddSteps(const Experiment& experiment, Dataset& data, double usual_cost) {
  const double least = data.rows() > 0 ? data.costs.minCoeff() : 0;
  std::vector<int> usable;
  Index row = data.rows();
  Index total = row;
  for (int e = 0; e < experiment.episodes.episodes(); ++e) {
    total += usable.emplace_back(UsableSteps(experiment, e, least, usual_cost));
  }
  const Index n = experiment.Outputs(0).cols();
  data.outputs.conservativeResize(total, n);
  data.next.conservativeResize(total, n);
  data.actions.conservativeResize(total, experiment.Actions(0).cols());
  data.costs.conservativeResize(total, 1);
  for (int e = 0; e < std::ssize(usable); ++e) {
    const int steps = usable[e];
    const Matrix outputs = experiment.Outputs(e);
    data.outputs.middleRows(row, steps) = outputs.topRows(steps);
    data.next.middleRows(row, steps) = outputs.middleRows(steps > 0, steps);
    data.actions.middleRows(row, steps) = experiment.Actions(e).topRows(steps);
    data.costs.middleRows(row, steps) = experiment.Costs(e).head(steps);
    const int other = experiment.paired ? usable[e ^ 1] : 0;
    for (int t = 0; t < steps; ++t, ++row) {
      const Index partner = e % 2 == 0 ? row + steps : row - other;
      data.times.push_back(t);
      data.partners.push_back(t < other ? static_cast<int>(partner) : -1);
    }
    if (experiment.episodes.endings[e] == Ending::kTerminated) {
      data.exits = Above(data.exits, outputs.bottomRows(1));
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

Matrix Errors(const Description& plant, const Matrix& outputs) {
  Vector periods = Vector::Zero(plant.n());
  periods(plant.angles).setConstant(2 * std::numbers::pi);
  return Unwrapped(Deviations(outputs, plant.setpoint), periods);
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

Vector OutputScale(const Description& plant, const Dataset& data) {
  const Vector scale = ColumnRms(Errors(plant, data.starts))
                           .cwiseMax(ColumnRms(Errors(plant, data.next)));
  return (scale.array() > 0).select(scale, 1);
}

Vector Periods(const Dataset& data) {
  Vector periods = Vector::Zero(data.next.cols());
  for (Index i = 0; i < periods.size() && data.rows() > 0; ++i) {
    const auto next = data.next.col(i);
    for (const double turn : {2 * std::numbers::pi, 360.0}) {
      // A wrap stands apart, with no steps of middling size.
      const Eigen::ArrayXd turns =
          (next - data.outputs.col(i)).array().abs() / turn;
      if (next.maxCoeff() - next.minCoeff() <= turn && (turns > 0.75).any() &&
          ((turns - turns.round()).abs() < 0.25).all()) {
        periods[i] = turn;
      }
    }
  }
  return periods;
}

Matrix Unwrapped(Matrix differences, const Vector& periods) {
  for (Index i = 0; i < periods.size(); ++i) {
    if (periods[i] == 0) continue;
    auto column = differences.col(i).array();
    column -= periods[i] * (column / periods[i]).round();
  }
  return differences;
}

Matrix Changes(const Dataset& data) {
  return Unwrapped(data.next - data.outputs, Periods(data));
}

Arrangement Arrange(const Dataset& data, Index max_rows, int first_time) {
  const std::vector<bool> strays = Strays(data);
  const double share =
      static_cast<double>(max_rows) / static_cast<double>(data.rows());
  std::vector<int> firsts;
  std::vector<int> seconds;
  std::vector<int> singles;
  for (int row = 0; row < data.rows(); ++row) {
    int partner = data.partners[row];
    if (partner >= 0 && strays[partner]) partner = -1;
    if (strays[row] || data.times[row] < first_time) continue;
    // The golden ratio thins evenly, whatever the length of the episodes.
    if (std::fmod(row * std::numbers::phi, 1) >= share) continue;
    if (partner < 0) {
      singles.push_back(row);
    } else if (partner > row) {
      firsts.push_back(row);
      seconds.push_back(partner);
    }
  }
  Arrangement arranged{firsts, std::ssize(firsts)};
  arranged.rows.append_range(seconds);
  arranged.rows.append_range(singles);
  return arranged;
}

Matrix Lagged(const Dataset& data, const Matrix& signals,
              const std::vector<int>& rows, int first_lag, int last_lag) {
  Matrix lagged(rows.size(), signals.cols() * (last_lag - first_lag + 1));
  for (Index j = 0; j < lagged.cols(); ++j) {
    const Index lag = first_lag + j / signals.cols();
    const auto signal = signals.col(j % signals.cols());
    for (Index i = 0; i < lagged.rows(); ++i) {
      lagged(i, j) = lag <= data.times[rows[i]] ? signal[rows[i] - lag] : 0;
    }
  }
  return lagged;
}

Vector Persistence(const Dataset& data, const Matrix& signals,
                   const std::vector<int>& rows) {
  const Eigen::ArrayXXd now = Pick(signals, rows);
  return (now * Lagged(data, signals, rows, 1, 1).array()).colwise().sum() /
         (now.square().colwise().sum() + 1e-300);
}

double Misfit(const Dataset& data, const Matrix& residuals) {
  const auto [rows, pairs] = Arrange(data, kIdentify.fit_rows);
  const auto size = [&](const Matrix& values) {
    const Matrix all = Pick(values, rows);
    return Eigen::ArrayXd(ColumnRms(
        pairs == 0 ? all : all.topRows(pairs) - all.middleRows(pairs, pairs)));
  };
  return (size(residuals) / (size(Changes(data)) + 1e-300)).maxCoeff();
}

}  // namespace nlq
