#include "client/synthesise/margin_tuning.h"

#include <algorithm>
#include <cmath>

#include "client/analyse/feedback.h"
#include "client/math/minimise.h"
#include "client/synthesise/landscape.h"
#include "client/synthesise/thresholds.h"

namespace nlq {
namespace {

struct Effort {
  Index searched, checked;  // Episodes. The second are enough for rare starts.
  int calls;                // In a stage.
  int retries;              // After a stage has lost episodes.
};
// A bounded price allows only a short way, and is asked of every run.
constexpr Effort kQuick = {256, 1024, 12, 0};
constexpr Effort kThorough = {512, 4096, 25, 4};

constexpr int kMostStages = 20;
constexpr double kHarsher = 1.05;  // Checked starts leave room for errors.
// A penalty stops short of its aim, so that lies this far past the goal.
constexpr double kOvershoot = 1.03;
// The diamond needs some width where a margin isn't asked for.
constexpr MarginGoal kNarrowest = {2, 10};
// Against directions in which the sample shows no cost.
constexpr double kDamping = 0.05;

// Those in [low, high) of frequencies that lie 0.3% apart, and evenly below one
// radian in a horizon.
std::vector<double> Lattice(double low, double high, int horizon) {
  constexpr double kSpacing = 0.003;
  const auto index = [&](double frequency) {
    return static_cast<int>(
        std::ceil(std::asinh(frequency * horizon) / kSpacing));
  };
  std::vector<double> frequencies;
  for (int k = index(low); k < index(high); ++k)
    frequencies.push_back(std::sinh(k * kSpacing) / horizon);
  return frequencies;
}

// Minimises the cost plus an ever heavier penalty on loops that enter a diamond
// about -1 on the Nichols chart, whose corners are the margins. Crossovers
// alone would do as well, but they come and go as the policy moves. The minima
// lie on the front between cost and margins, which is followed until the goal
// is met or the price is too high.
class Tuner {
 public:
  Tuner(const Design& design, const Policy& policy, const MarginGoal& goal,
        double most_price)
      : most_price_(most_price),
        effort_(std::isfinite(most_price) ? kQuick : kThorough),
        design_(design),
        landscape_(design, policy),
        goal_{kSynthesise.spare_margin * goal.gain,
              kSynthesise.spare_margin * goal.phase},
        simulator_(*design.model, design.horizon),
        sample_(landscape_.Sample(effort_.searched)),
        weights_(Vector::Ones(effort_.searched) / effort_.searched),
        harsh_(design.Sample(policy, effort_.checked, kHarsher)),
        lost_anyway_(simulator_.Perform(policy, harsh_).lost),
        own_(design.Perform(policy, harsh_.starts.rows())) {}

  TunedPolicy Run() {
    Vector theta = Vector::Zero(landscape_.dimension());
    TunedPolicy best =
        Untuned(landscape_.model(), landscape_.anchor(), design_.horizon);
    if (theta.size() == 0 || !(Reached(best) > 0)) return best;
    anchor_ = landscape_.Evaluate(theta, sample_, weights_);
    double stride = 0.5;
    double weight = 0;
    int retries = 0;
    for (int stage = 0; stage < kMostStages && stride > 0.02; ++stage) {
      const MarginGoal aim = Aim(best.margins, stride);
      if (stage == 0) weight = FirstWeight(Intrusion(theta, aim));
      const Vector next = Minimum(theta, aim, weight);
      TunedPolicy found = At(next);
      const bool last = Reached(found) >= 1 || found.price > most_price_;
      if (last) found = Between(theta, next);
      if (!design_.StaysUp(found.policy)) break;
      if (const std::vector<int> lost = NewlyLost(found.policy);
          !lost.empty()) {
        if (++retries > effort_.retries) break;
        Include(Pick(harsh_.starts, lost));
        continue;
      }
      if (last) return found;
      weight *= 8;
      const double progress = Reached(found) - Reached(best);
      if (progress < std::min(stride * Reached(best), 1 - Reached(best)) / 10) {
        stride /= 3;
        continue;
      }
      theta = next;
      best = std::move(found);
    }
    return best;
  }

 private:
  double Reached(const TunedPolicy& tuned) const {
    return goal_.Reached(tuned.margins);
  }

  // A little past what there is, which keeps the crossovers in balance if the
  // goal is out of reach.
  MarginGoal Aim(const Margins& now, double stride) const {
    const auto aim = [&](double goal, double least, double have) {
      return std::min(kOvershoot * std::max(goal, least), (1 + stride) * have);
    };
    return {aim(goal_.gain, kNarrowest.gain, now.gain()),
            aim(goal_.phase, kNarrowest.phase, now.phase)};
  }

  // Of the harsh episodes, if it loses more of them than the anchor does.
  std::vector<int> NewlyLost(const Policy& policy) const {
    const Eigen::ArrayX<bool> lost = simulator_.Perform(policy, harsh_).lost;
    std::vector<int> rows =
        Range(lost.count() > lost_anyway_.count() ? lost.size() : 0);
    std::erase_if(rows, [&](int e) { return !lost[e] || lost_anyway_[e]; });
    rows.resize(std::min<size_t>(rows.size(), kLanes));
    return rows;
  }

  // Gives rare starts a say in the search.
  void Include(const Matrix& starts) {
    sample_.starts = Above(sample_.starts, starts);
    weights_ = Above(weights_, Vector::Ones(starts.rows()) / effort_.checked);
    anchor_ = landscape_.Evaluate(Vector::Zero(landscape_.dimension()), sample_,
                                  weights_);
  }

  // Where the line from `from` to `to` meets the goal or the price.
  TunedPolicy Between(Vector from, Vector to) const {
    for (int halving = 0; halving < 6; ++halving) {
      const Vector middle = (from + to) / 2;
      const TunedPolicy there = At(middle);
      (Reached(there) >= 1 || there.price > most_price_ ? to : from) = middle;
    }
    const TunedPolicy found = At(to);
    return found.price > most_price_ ? At(from) : found;
  }

  // Less its slope at the anchor, which is mostly the sample's error.
  Point Price(const Vector& theta) const {
    const Evaluation at = landscape_.Evaluate(theta, sample_, weights_);
    const double unit = std::abs(anchor_.value);
    return {theta,
            (at.value - anchor_.value - anchor_.gradient.dot(theta)) / unit,
            (at.gradient - anchor_.gradient) / unit};
  }

  TunedPolicy At(const Vector& theta) const {
    TunedPolicy tuned =
        Untuned(landscape_.model(), landscape_.At(theta), design_.horizon);
    // The first is sharper, but only holds near the anchor.
    tuned.price = std::max(
        {0.0, Price(theta).value,
         Excess(design_.Perform(tuned.policy, own_.costs.size()), own_)});
    return tuned;
  }

  // The square of how deep each loop is in the diamond, summed over a lattice
  // of frequencies that doesn't move with the policy.
  Point Intrusion(const Vector& theta, const MarginGoal& corners) const {
    const Description& plant = landscape_.model().plant;
    const Policy policy = landscape_.At(theta);
    const Sensitivity sensitivity =
        SensitivityOf(landscape_.model(), policy, design_.horizon);
    if (!sensitivity.stable()) return {theta, INFINITY, theta};
    const auto depth = [&](Complex at) {
      return 1 - std::abs(at.real()) / corners.gain -
             std::abs(at.imag()) / corners.phase;
    };
    const std::vector<double>& grid = sensitivity.frequencies();
    const Index tuned =
        std::ssize(policy.gains) + std::ssize(policy.memory.update);
    Vector slopes = Vector::Zero(tuned + std::ssize(policy.memory.start));
    double sum = 0;
    for (int j = 0; j < plant.p(); ++j) {
      Complex before = sensitivity.Nichols(0, j);
      for (size_t k = 1; k < grid.size(); ++k) {
        const Complex after = sensitivity.Nichols(grid[k], j);
        // Between the two, the depth changes by little more than they differ.
        const bool near =
            std::max(depth(before), depth(after)) > depth(after - before) - 1.1;
        before = after;
        if (!near) continue;
        for (const double frequency :
             Lattice(grid[k - 1], grid[k], design_.horizon)) {
          const Complex at = sensitivity.Nichols(frequency, j);
          const double inside = depth(at);
          if (!(inside > 0)) continue;
          sum += inside * inside;
          slopes.head(tuned) -=
              2 * inside *
              sensitivity.NicholsGradient(
                  frequency, j,
                  {std::copysign(1 / corners.gain, at.real()),
                   std::copysign(1 / corners.phase, at.imag())},
                  policy, plant.n());
        }
      }
    }
    return {theta, sum, landscape_.unit() * landscape_.Whiten(slopes)};
  }

  // If the price were |theta|^2, it would go half way, or spend the most
  // a few times over.
  double FirstWeight(const Point& intrusion) const {
    const double steepness = intrusion.gradient.norm() / 2;
    return std::min(intrusion.value / (steepness * steepness),
                    2 * std::sqrt(most_price_) / steepness);
  }

  Vector Minimum(const Vector& from, const MarginGoal& aim,
                 double weight) const {
    const auto penalised = [&](const Vector& theta) {
      Point intrusion = Intrusion(theta, aim);
      if (!std::isfinite(intrusion.value)) return intrusion;
      const Point price = Price(theta);
      return Point{
          theta,
          price.value + kDamping * theta.squaredNorm() +
              weight * intrusion.value,
          price.gradient + 2 * kDamping * theta + weight * intrusion.gradient};
    };
    const Point start = penalised(from);
    return Minimise(penalised, start, 1e-3 * std::abs(start.value),
                    effort_.calls)
        .at;
  }

  double most_price_;
  Effort effort_;
  const Design& design_;
  Landscape landscape_;
  MarginGoal goal_;
  ModelSimulator simulator_;
  // What the search runs on, and the anchor there.
  Scenarios sample_;
  Vector weights_;
  Evaluation anchor_;
  // What its results are checked on, and the anchor there.
  Scenarios harsh_;
  Eigen::ArrayX<bool> lost_anyway_;
  Performance own_;
};

}  // namespace

double MarginGoal::Reached(const Margins& margins) const {
  return std::min(gain > 0 ? margins.gain() / gain : INFINITY,
                  phase > 0 ? margins.phase / phase : INFINITY);
}

Sensitivity SensitivityOf(const Model& model, const Policy& policy,
                          int horizon) {
  return {Feedback(LinearPlant(model), LinearController(model, policy)),
          PoleResolution(model, horizon)};
}

TunedPolicy Untuned(const Model& model, const Policy& policy, int horizon) {
  const Sensitivity sensitivity = SensitivityOf(model, policy, horizon);
  TunedPolicy untuned{policy};
  for (int j = 0; j < model.plant.p(); ++j)
    untuned.margins = Worse(untuned.margins, sensitivity.Of(j).margins);
  return untuned;
}

TunedPolicy TuneMargins(const Design& design, const Policy& policy,
                        const MarginGoal& goal, double most_price) {
  return Tuner(design, policy, goal, most_price).Run();
}

}  // namespace nlq
