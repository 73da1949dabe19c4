// Stability margins at each actuator, with the other loops closed. They all
// follow from that actuator's sensitivity S = 1 / (1 + L).
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "client/analyse/state_space.h"
#include "common/policy.h"

namespace nlq {

// Where a change of the loop's gain or phase would put a pole on the unit
// circle.
struct Crossover {
  enum Kind : uint8_t { kGainMargin, kPhaseMargin };

  Kind kind;
  double frequency;
  double change;  // A gain in dB, or a lag in degrees. Either may be negative.
};

// A margin without limit is infinite. Those of an unstable loop are 0.
struct Margins {
  static Margins OfUnstableLoop();

  double gain_fall = INFINITY;  // In dB, and positive.
  double gain_rise = INFINITY;
  double phase = INFINITY;  // In degrees.
  double delay = INFINITY;  // In steps.
  double disk = INFINITY;   // The balanced one: 1 / max |S - 1/2|.
  double peak_sensitivity = 0;

  double gain() const { return std::min(gain_fall, gain_rise); }
};

// The worse of each margin, and the better.
Margins Worse(const Margins& a, const Margins& b);
Margins Better(const Margins& a, const Margins& b);

class Sensitivity {
 public:
  // `loop` is from Feedback. A pole within about `resolution` of the unit
  // circle is marginal: it is taken for a lasting disturbance, such as a load
  // or a sine, which makes the loop neither unstable nor fragile.
  Sensitivity(const StateSpace& loop, double resolution);

  const TransferMatrix& loop() const { return loop_; }
  bool stable() const { return stable_; }
  int marginal_poles() const { return static_cast<int>(detours_.size()); }
  // From 0 to pi, and closer together where a pole is near.
  const std::vector<double>& frequencies() const { return frequencies_; }

  // The Nyquist contour: the unit circle, but for a detour round each marginal
  // pole.
  Complex Contour(double frequency) const;
  Complex At(double frequency, Index actuator) const {
    return loop_.At(Contour(frequency), actuator, actuator);
  }

  struct Findings {
    Margins margins;
    std::vector<Crossover> crossovers;  // None if the loop is unstable.
  };
  Findings Of(Index actuator) const;

  // How far L is from -1 on a Nichols chart: the real part in dB, and the
  // imaginary part in degrees.
  Complex Nichols(double frequency, Index actuator) const;
  // Of the sum of those two parts times those of `weights`, in the entries of
  // the policy's gains and of its memory's update.
  Vector NicholsGradient(double frequency, Index actuator, Complex weights,
                         const Policy& policy, Index outputs) const;

 private:
  struct Detour {
    double frequency, size;
  };

  TransferMatrix loop_;
  std::vector<Detour> detours_;
  bool stable_ = true;
  std::vector<double> frequencies_;
};

}  // namespace nlq
