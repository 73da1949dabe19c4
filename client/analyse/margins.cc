#include "client/analyse/margins.h"

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

#include "client/analyse/thresholds.h"

namespace nlq {
namespace {

using std::numbers::pi;
using RealFunction = absl::FunctionRef<double(double)>;

constexpr double kDecibels = 20 / std::numbers::ln10;
constexpr double kDegrees = 180 / pi;

struct Sample {
  double at, value;
};

// By false position. The grid leaves a function all but straight between two
// frequencies.
double Root(RealFunction function, Sample low, Sample high) {
  Sample next = low;
  for (int step = 0; step < 5 && next.value != 0; ++step) {
    next.at = std::lerp(low.at, high.at, low.value / (low.value - high.value));
    next.value = function(next.at);
    ((next.value > 0) == (low.value > 0) ? low : high) = next;
  }
  return next.at;
}

// The greatest of `values`, or the function at the top of the parabola through
// that and its neighbours.
double Peak(RealFunction function, const std::vector<double>& grid,
            const Vector& values) {
  Index k = 0;
  const double greatest = values.maxCoeff(&k);
  if (k == 0 || k + 1 == values.size()) return greatest;
  const double before = grid[k] - grid[k - 1];
  const double after = grid[k + 1] - grid[k];
  const double rise = (greatest - values[k - 1]) / before;
  const double fall = (greatest - values[k + 1]) / after;
  return std::max(greatest, function(grid[k] + (rise * after - fall * before) /
                                                   (2 * (rise + fall))));
}

Margins MarginsAt(const std::vector<Crossover>& crossovers) {
  Margins margins;
  const auto lower = [](double& margin, double to) {
    margin = std::min(margin, to);
  };
  for (const auto [kind, frequency, change] : crossovers) {
    if (kind == Crossover::kGainMargin) {
      lower(change < 0 ? margins.gain_fall : margins.gain_rise,
            std::abs(change));
    } else {
      lower(margins.phase, std::abs(change));
      lower(margins.delay,
            (change < 0 ? change + 360 : change) / kDegrees / frequency);
    }
  }
  return margins;
}

Margins Select(const Margins& a, const Margins& b, bool worse) {
  const auto pick = [](double x, double y, bool least) {
    return least ? std::min(x, y) : std::max(x, y);
  };
  return {pick(a.gain_fall, b.gain_fall, worse),
          pick(a.gain_rise, b.gain_rise, worse),
          pick(a.phase, b.phase, worse),
          pick(a.delay, b.delay, worse),
          pick(a.disk, b.disk, worse),
          pick(a.peak_sensitivity, b.peak_sensitivity, !worse)};
}

}  // namespace

Margins Margins::OfUnstableLoop() { return {0, 0, 0, 0, 0, INFINITY}; }

Margins Worse(const Margins& a, const Margins& b) { return Select(a, b, true); }
Margins Better(const Margins& a, const Margins& b) {
  return Select(a, b, false);
}

Sensitivity::Sensitivity(const StateSpace& loop, double resolution)
    : loop_(loop) {
  const ComplexVector poles = loop_.poles();
  for (const Complex pole : poles) {
    const double off = std::abs(std::abs(pole) - 1);
    // It takes more evidence to call a loop unstable than to see a slow pole.
    if (off < resolution * (std::abs(pole) > 1 ? 3 : 1)) {
      detours_.push_back(
          {std::abs(std::arg(pole)), std::max(2 * off, resolution / 2)});
    } else if (!(std::abs(pole) < 1)) {
      stable_ = false;
    }
  }
  // S can only change quickly near one of its poles.
  for (double frequency = 0; frequency < pi;) {
    frequencies_.push_back(frequency);
    double nearest = 1;
    for (const Complex pole : poles)
      nearest = std::min(nearest, std::abs(pole - Contour(frequency)));
    frequency +=
        kAnalyse.frequency_step * std::max(nearest, kAnalyse.pole_rounding);
  }
  frequencies_.push_back(pi);
}

Complex Sensitivity::Contour(double frequency) const {
  double radius = 1;
  for (const Detour& detour : detours_)
    radius = std::max(radius,
                      1 + detour.size - std::abs(frequency - detour.frequency));
  return std::polar(radius, frequency);
}

Sensitivity::Findings Sensitivity::Of(Index actuator) const {
  if (!stable_) return {Margins::OfUnstableLoop()};
  const auto at = [&](double frequency) { return At(frequency, actuator); };
  const std::vector<double>& grid = frequencies_;
  const Index last = std::ssize(grid) - 1;
  ComplexVector values(last + 1);
  for (Index k = 0; k <= last; ++k) values[k] = at(grid[k]);

  std::vector<Crossover> crossovers;
  const auto on_real_axis = [&](double frequency) {
    const double sensitivity = at(frequency).real();
    const double change = -kDecibels * std::log(1 - 1 / sensitivity);
    // It is NaN where L is positive.
    if (std::abs(change) < kAnalyse.unlimited_gain_db)
      crossovers.push_back({Crossover::kGainMargin, frequency, change});
  };
  on_real_axis(0);
  for (Index k = 0; k < last; ++k) {
    const auto crossing = [&](auto part) -> std::optional<double> {
      const Sample low{grid[k], part(values[k])};
      const Sample high{grid[k + 1], part(values[k + 1])};
      if ((low.value > 0) == (high.value > 0)) return std::nullopt;
      return Root([&](double w) { return part(at(w)); }, low, high);
    };
    // |L| = 1 where the real part of S is 1/2.
    if (const auto w = crossing([](Complex s) { return s.real() - 0.5; })) {
      crossovers.push_back(
          {Crossover::kPhaseMargin, *w, Nichols(*w, actuator).imag()});
    }
    if (k == 0 || k + 1 == last) continue;
    if (const auto w = crossing([](Complex s) { return s.imag(); }))
      on_real_axis(*w);
  }
  on_real_axis(pi);

  Margins margins = MarginsAt(crossovers);
  // A step of delay turns L(-1) round, so it can't be borne if that is over 1.
  if (values[last].real() < 0.5) margins.delay = std::min(margins.delay, 1.0);
  const auto farthest_from = [&](double centre) {
    return Peak([&](double w) { return std::abs(at(w) - centre); }, grid,
                (values.array() - centre).abs());
  };
  margins.peak_sensitivity = farthest_from(0);
  margins.disk = 1 / farthest_from(0.5);
  return {margins, crossovers};
}

Complex Sensitivity::Nichols(double frequency, Index actuator) const {
  const Complex logarithm = std::log(1.0 - 1.0 / At(frequency, actuator));
  return {kDecibels * logarithm.real(), kDegrees * logarithm.imag()};
}

Vector Sensitivity::NicholsGradient(double frequency, Index actuator,
                                    Complex weights, const Policy& policy,
                                    Index outputs) const {
  const Index features = outputs + std::ssize(policy.basis);
  const Index actions = std::ssize(policy.gains) / features;
  const Index memory = policy.memory.size();
  const Complex z = Contour(frequency);
  const Complex s = At(frequency, actuator);
  const Complex factor =
      Complex(kDecibels * weights.real(), -kDegrees * weights.imag()) /
      (s * (s - 1.0));
  // An entry moves S by the response to its row times that of its operand.
  const ComplexVector rows =
      factor * loop_.Row(z, actuator).tail(actions + memory);
  const ComplexVector all = loop_.Column(z, actuator);
  const auto block = [](const ComplexVector& row, const ComplexVector& column) {
    return Vector(Matrix(column.real() * row.real().transpose() -
                         column.imag() * row.imag().transpose())
                      .reshaped());
  };
  return Above(
      block(rows.head(actions), all.segment(actions, features)),
      block(rows.tail(memory), all.tail(all.size() - actions - features)));
}

}  // namespace nlq
