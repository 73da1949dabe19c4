#include "client/logs/sampling.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>

#include "client/logs/thresholds.h"

namespace nlq {
namespace {

// The number with the fewest digits within `doubt` of `value`.
double Roundest(double value, double doubt) {
  for (int digits = 1; digits < 12; ++digits) {
    double round = 0;
    if (absl::SimpleAtod(absl::StrFormat("%.*g", digits, value), &round) &&
        std::abs(round - value) <= doubt) {
      return round;
    }
  }
  return value;
}

struct Clock {
  double tick = 0;
  bool regular = true;  // Whether rows are whole ticks apart, but for jitter.
};

absl::StatusOr<Clock> FindClock(const LogTable& log) {
  std::vector<double> intervals;
  for (Index row = 1; row < std::ssize(log.times); ++row) {
    if (std::ranges::binary_search(log.firsts, row)) continue;
    intervals.push_back(log.times[row] - log.times[row - 1]);
    if (intervals.back() < 0) {
      return BadInput(
          "line ", log.lines[row], ": the time goes back by ",
          -intervals.back(),
          " s; sort the rows, or give each recording as a file of its own");
    }
  }
  if (intervals.empty()) return BadInput("expected more than one row");
  const auto middle = intervals.begin() + std::ssize(intervals) / 2;
  std::ranges::nth_element(intervals, middle);
  if (*middle == 0) {
    return BadInput("line ",
                    log.lines[std::ranges::adjacent_find(log.times) -
                              log.times.begin() + 1],
                    ": most rows have the same time as the one before; save "
                    "finer times, or "
                    "remove that column and give --dt");
  }
  const double median = *middle;
  const auto all = static_cast<double>(intervals.size());
  const auto ticks = static_cast<double>(
      std::ranges::count_if(intervals, [&](double interval) {
        return std::abs(interval / median - std::round(interval / median)) <
               0.3;
      }));
  std::erase_if(intervals, [&](double interval) {
    return std::abs(interval / median - 1) >= 0.5;
  });
  const Eigen::ArrayXd usual = ToVector(intervals);
  const double error = std::sqrt((usual - usual.mean()).square().sum()) /
                       static_cast<double>(usual.size());
  return Clock{Roundest(usual.mean(), 3 * error + 1e-6 * median),
               ticks >= 0.8 * all};
}

// Rows at rising places, which are in steps of dt.
struct Samples {
  std::vector<double> places;
  std::vector<Index> rows;
};

Samples Place(const LogTable& log, Index first, Index end, Index actions,
              const Clock& clock, double dt) {
  const double ratio = clock.tick / dt;
  const double steps = std::abs(ratio - 1) < kLogs.same_rate ? 1 : ratio;
  Samples samples{{0}, {first}};
  for (Index row = first + 1; row < end; ++row) {
    double ticks =
        (log.times[row] - log.times[samples.rows.back()]) / clock.tick;
    if (clock.regular) ticks = std::round(ticks);
    // Two rows for the first instant show the actions before a step and after.
    if (ticks == 0 && row == first + 1 &&
        log.values.row(row).tail(actions) !=
            log.values.row(first).tail(actions)) {
      ticks = 1;
    }
    if (ticks == 0) {
      samples.rows.back() = row;
    } else {
      samples.places.push_back(samples.places.back() + ticks * steps);
      samples.rows.push_back(row);
    }
  }
  return samples;
}

// One column at each whole step, with NaN in a hole that can't be bridged.
// `spacing` is the most steps between two rows with none missing.
Vector Resample(const Samples& samples, const Vector& column, bool held,
                double spacing) {
  constexpr double kRounding = 1e-6;
  std::vector<double> places, values;
  for (size_t k = 0; k < samples.rows.size(); ++k) {
    if (std::isnan(column[samples.rows[k] - samples.rows[0]])) continue;
    places.push_back(samples.places[k]);
    values.push_back(column[samples.rows[k] - samples.rows[0]]);
  }
  Vector steps = Vector::Constant(
      static_cast<Index>(samples.places.back() + kRounding) + 1, NAN);
  const Index count = std::ssize(values);
  if (count < 2) return steps;
  const Vector all = ToVector(values);
  const double small = kLogs.smooth_step * (all.maxCoeff() - all.minCoeff());
  const bool smooth =
      (all.tail(count - 1) - all.head(count - 1)).cwiseAbs().mean() <= small;
  for (Index t = 0, k = 0; t < steps.size(); ++t) {
    const auto now = static_cast<double>(t);
    while (k + 1 < count && places[k + 1] <= now + kRounding) ++k;
    if (now + kRounding < places[k]) continue;
    if (now <= places[k] + kRounding) {
      steps[t] = values[k];
    } else if (k + 1 < count) {
      const double width = places[k + 1] - places[k];
      const double change = values[k + 1] - values[k];
      if (width > spacing &&
          (!smooth || std::abs(change) > small ||
           width > static_cast<double>(kLogs.longest_bridge) + spacing)) {
        continue;
      }
      steps[t] = values[k] + (held ? 0 : change * (now - places[k]) / width);
    }
    // An action that moves within a step counts by its mean.
    for (Index j = k + 1; held && j < count && places[j] < now + 1 - kRounding;
         ++j) {
      steps[t] += (values[j] - values[j - 1]) * (now + 1 - places[j]);
    }
  }
  return steps;
}

// The last outputs of a stretch need no actions.
void AddStretches(const Matrix& steps, Index actions,
                  std::vector<Matrix>& stretches) {
  for (Index first = 0, end = 0; first < steps.rows(); first = end + 1) {
    for (end = first; end < steps.rows() && steps.row(end).allFinite();) ++end;
    const bool closed = end < steps.rows() &&
                        steps.row(end).head(steps.cols() - actions).allFinite();
    const Index rows = end - first + (closed ? 1 : 0);
    if (rows > 1) stretches.emplace_back(steps.middleRows(first, rows));
  }
}

}  // namespace

absl::StatusOr<SampledLog> Sample(LogTable log, Index actions, double dt) {
  SampledLog sampled{dt};
  Clock clock;
  if (!log.times.empty()) {
    // Some historians put the latest row first.
    if (log.firsts.size() == 1 &&
        std::ranges::is_sorted(log.times, std::greater())) {
      std::ranges::reverse(log.times);
      std::ranges::reverse(log.lines);
      log.values.colwise().reverseInPlace();
    }
    NLQ_ASSIGN_OR_RETURN(clock, FindClock(log));
    if (dt == 0) sampled.dt = dt = clock.tick;
    if (clock.tick > 1.5 * dt) {
      return BadInput(
          "its rows are ", clock.tick,
          " s apart, which is too coarse for a dt of ", dt,
          "; if its times aren't seconds, name their unit, as in 'time (ms)'");
    }
  }
  log.firsts.push_back(log.values.rows());
  for (size_t e = 0; e + 1 < log.firsts.size(); ++e) {
    const Index end = log.firsts[e + 1];
    for (Index first = log.firsts[e], stop = end; first < end; first = stop) {
      if (log.times.empty()) {
        AddStretches(log.values.middleRows(first, end - first), actions,
                     sampled.stretches);
        continue;
      }
      // A pause may be far too long to lay out.
      const double pause = dt * static_cast<double>(2 * kLogs.longest_bridge);
      for (stop = first + 1;
           stop < end && log.times[stop] - log.times[stop - 1] <= pause;)
        ++stop;
      const Samples samples = Place(log, first, stop, actions, clock, dt);
      const double spacing =
          std::max(1.0, (clock.regular ? 1.5 : 3) * clock.tick / dt);
      Matrix steps;
      for (Index k = 0; k < log.values.cols(); ++k) {
        const Vector column = Resample(
            samples,
            log.values.col(k).segment(samples.rows[0], stop - samples.rows[0]),
            k >= log.values.cols() - actions, spacing);
        if (k == 0) steps.resize(column.size(), log.values.cols());
        steps.col(k) = column;
      }
      AddStretches(steps, actions, sampled.stretches);
    }
  }
  return sampled;
}

}  // namespace nlq
