#include "server/exogenous.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "server/counters.h"

namespace nlq {
namespace {

std::span<const Row> DrawRows(Variate variate, const LaneKeys& keys,
                              uint64_t counter, size_t count) {
  thread_local std::vector<Row> drawn;
  drawn.resize(count);
  Draw(variate, keys, counter, drawn);
  return drawn;
}

}  // namespace

double SignalRecord::At(double time) const {
  const size_t next = std::ranges::upper_bound(times, time) - times.begin();
  if (next == times.size()) return values.back();
  return std::lerp(values[next - 1], values[next],
                   (time - times[next - 1]) / (times[next] - times[next - 1]));
}

int Exogenous::AddSteps(double probability) {
  steps_.insert(
      probability > 0 ? steps_.begin() + changing_steps_++ : steps_.end(),
      {rows_, probability});
  return rows_++;
}

int Exogenous::AddDrift(double correlation) {
  drifts_.insert(
      correlation < 1 ? drifts_.begin() + changing_drifts_++ : drifts_.end(),
      {rows_, correlation});
  return rows_++;
}

int Exogenous::AddRecording(SignalRecord recording) {
  recorded_.push_back({rows_, std::move(recording)});
  return rows_++;
}

int Exogenous::AddClock(double dt) {
  if (clock_) return *clock_;
  dt_ = dt;
  clock_ = rows_;
  return rows_++;
}

std::vector<double> Exogenous::Nominal() const {
  std::vector<double> nominal(rows_);
  for (const auto& [row, recording] : recorded_) {
    const std::vector<double>& values = recording.values;
    nominal[row] = std::accumulate(values.begin(), values.end(), 0.0) /
                   static_cast<double>(values.size());
  }
  return nominal;
}

void Exogenous::Advance(const LaneKeys& keys, int time, Row* rows) const {
  AdvanceSteps(keys, time, rows);
  AdvanceDrifts(keys, time, rows);
  for (const auto& [row, recording] : recorded_) {
    std::ranges::fill(rows[row].lane, recording.At(time));
  }
  if (clock_) std::ranges::fill(rows[*clock_].lane, time * dt_);
}

void Exogenous::AdvanceSteps(const LaneKeys& keys, int time, Row* rows) const {
  const size_t count = time == 0 ? steps_.size() : changing_steps_;
  const std::span<const Row> drawn = DrawRows(
      Variate::kUniform, keys, Counter(time, Purpose::kSteps), 2 * count);
  for (size_t k = 0; k < count; ++k) {
    const double threshold = time == 0 ? 1 : 2 * steps_[k].renewal - 1;
    const Row &chance = drawn[2 * k], &fresh = drawn[2 * k + 1];
    Row& row = rows[steps_[k].row];
    for (int i = 0; i < kLanes; ++i) {
      if (chance.lane[i] < threshold) row.lane[i] = fresh.lane[i];
    }
  }
}

void Exogenous::AdvanceDrifts(const LaneKeys& keys, int time, Row* rows) const {
  const size_t count = time == 0 ? drifts_.size() : changing_drifts_;
  const std::span<const Row> drawn =
      DrawRows(Variate::kNormal, keys, Counter(time, Purpose::kDrifts), count);
  for (size_t k = 0; k < count; ++k) {
    const double kept = time == 0 ? 0 : drifts_[k].renewal;
    const double renewed = std::sqrt(1 - kept * kept);
    const Row fresh = drawn[k];
    Row& row = rows[drifts_[k].row];
    for (int i = 0; i < kLanes; ++i) {
      row.lane[i] = kept * row.lane[i] + renewed * fresh.lane[i];
    }
  }
}

}  // namespace nlq
