#pragma once

#include <optional>
#include <tuple>
#include <vector>

#include "common/compute/kernels.h"

namespace nlq {

// Values at increasing times from 0, joined by straight lines. The last holds.
struct SignalRecord {
  std::vector<double> times;  // In steps.
  std::vector<double> values;

  double At(double time) const;
};

// The rows of an episode that no action moves: its parameters, its signals and
// the time. Random ones are standard, uniform on (-1, 1) or normal, and a
// Formula scales them. Each Add returns its row.
class Exogenous {
 public:
  struct Random {
    int row;
    double renewal;  // The probability, or the correlation.
  };
  struct Recorded {
    int row;
    SignalRecord recording;
  };

  // Uniform, and drawn again with this probability at each step.
  int AddSteps(double probability);
  // Normal and stationary, with this correlation from one step to the next.
  int AddDrift(double correlation);
  int AddRecording(SignalRecord recording);
  int AddClock(double dt);  // Unless there is one.

  int rows() const { return rows_; }
  std::optional<int> clock() const { return clock_; }
  // Each row's mean, with the clock at 0.
  std::vector<double> Nominal() const;

  // Brings one tile to step `time`, from the step before unless that is 0.
  void Advance(const LaneKeys& keys, int time, Row* rows) const;

  // For making a copy in another process.
  static auto Members(auto& self) {
    auto& [rows, steps, drifts, changing_steps, changing_drifts, recorded,
           clock, dt] = self;
    return std::tie(rows, steps, drifts, changing_steps, changing_drifts,
                    recorded, clock, dt);
  }

 private:
  void AdvanceSteps(const LaneKeys& keys, int time, Row* rows) const;
  void AdvanceDrifts(const LaneKeys& keys, int time, Row* rows) const;

  int rows_ = 0;
  // In each, those that change come first.
  std::vector<Random> steps_;
  std::vector<Random> drifts_;
  int changing_steps_ = 0;
  int changing_drifts_ = 0;
  std::vector<Recorded> recorded_;
  std::optional<int> clock_;
  double dt_ = 1;
};

}  // namespace nlq
