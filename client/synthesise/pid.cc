#include "client/synthesise/pid.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>

#include "client/analyse/final_error.h"
#include "client/analyse/structure.h"
#include "client/identify/observer.h"
#include "client/synthesise/direct_search.h"
#include "client/synthesise/thresholds.h"

namespace nlq {
namespace {

// A loop's column of settings. All but the sign are logarithms, and times are
// in steps. The derivative's filter has the time constant kFilter.
enum Setting { kGain, kIntegral, kDerivative, kFilter, kSign, kSettings };

std::vector<PidLoop> PairLoops(const Model& model, const Matrix& errors) {
  Matrix effects =
      (errors.diagonal().array() != 0).cast<double>().matrix().asDiagonal() *
      Effects(model);
  std::vector<PidLoop> loops;
  for (PidLoop loop; effects.maxCoeff(&loop.output, &loop.action) > 0;) {
    loops.push_back(loop);
    effects.row(loop.output).setZero();
    effects.col(loop.action).setZero();
  }
  return loops;
}

// `errors` has a row for each loop.
Policy PidPolicy(const Description& plant, const std::vector<PidLoop>& loops,
                 const Matrix& errors, const Matrix& settings) {
  const Index n = plant.n();
  const Index m = 2 * std::ssize(loops);
  Matrix gains = Matrix::Zero(plant.p(), n + m);
  Matrix update = Matrix::Zero(m, n + m + plant.p());
  Matrix start = Matrix::Zero(m, n + 1);
  for (Index k = 0; k < std::ssize(loops); ++k) {
    const Eigen::ArrayXd value = settings.col(k).array().exp();
    const double kp = settings(kSign, k) * value[kGain];
    const double filter = 1 / (1 + value[kFilter]);
    const double kd = kp * value[kDerivative] * filter;
    const Index sum = 2 * k;
    const Index filtered = sum + 1;
    auto row = gains.row(loops[k].action);
    row.head(n) = kp * errors.row(k);
    // The derivative is of the output alone, so a step of the reference gives
    // no kick.
    row[loops[k].output] += kd;
    row[n + sum] = kp / value[kIntegral];
    row[n + filtered] = -kd;
    update.row(sum).head(n) = errors.row(k);
    update(sum, n + sum) = 1;
    // What the limits took off the action, which is 0 within them.
    const double tracking = kp == 0 ? 0 : std::min(1.0, value[kIntegral]) / kp;
    update.row(sum).head(n + m) -= tracking * row;
    update(sum, n + m + loops[k].action) = -tracking;
    update(filtered, loops[k].output) = filter;
    update(filtered, n + filtered) = 1 - filter;
    start(filtered, loops[k].output) = 1;
  }
  const std::vector<std::string> names = MemoryNames(plant, m);
  return {names,
          ToRows(gains),
          {.names = names, .update = ToRows(update), .start = ToRows(start)}};
}

// PID controllers, with a row of `errors` and a column of `settings` for each.
struct Pid {
  std::vector<PidLoop> loops;
  Matrix errors, settings;

  Index size() const { return kSign * settings.cols(); }
  Matrix Moved(const Vector& theta) const {
    Matrix moved = settings;
    moved.topRows(kSign) += theta.reshaped(kSign, moved.cols());
    return moved;
  }
  Policy At(const Description& plant, const Vector& theta) const {
    return PidPolicy(plant, loops, errors, Moved(theta));
  }
};

// The inverse of PidPolicy.
std::optional<Pid> PidOf(const Description& plant, const Policy& policy) {
  const Index n = plant.n();
  const Index m = policy.memory.size();
  if (m == 0 || policy.basis != policy.memory.names ||
      !policy.memory.terms.empty())
    return std::nullopt;
  const Matrix gains = FromRows(policy.gains, n + m);
  const Matrix update = FromRows(policy.memory.update, n + m + plant.p());
  Pid pid{std::vector<PidLoop>(m / 2), Matrix(m / 2, n),
          Matrix(kSettings, m / 2)};
  for (Index k = 0; k < m / 2; ++k) {
    auto& [output, action] = pid.loops[k];
    gains.col(n + 2 * k).cwiseAbs().maxCoeff(&action);
    const double filter = update.row(2 * k + 1).head(n).maxCoeff(&output);
    const double kd = -gains(action, n + 2 * k + 1);
    const double kp = gains(action, output) - kd;
    pid.errors.row(k) = gains.row(action).head(n) / kp;
    pid.errors(k, output) = 1;
    pid.settings.col(k) << std::log(std::abs(kp)),
        std::log(kp / gains(action, n + 2 * k)), std::log(kd / kp / filter),
        std::log(1 / filter - 1), std::copysign(1.0, kp);
  }
  const Policy again = pid.At(plant, Vector::Zero(pid.size()));
  if (again.memory.size() != m ||
      !ToVector(again.memory.update)
           .isApprox(ToVector(policy.memory.update), 1e-6))
    return std::nullopt;
  return pid;
}

// Lowers the cost, among the settings that are `allowed`, as those given must
// be.
void Refine(const Design& design,
            absl::FunctionRef<bool(const Policy&)> allowed, Pid& pid) {
  const Description& plant = design.model->plant;
  const Vector none = Vector::Zero(pid.size());
  const auto policy = [&](const Vector& theta) {
    const Policy trial = pid.At(plant, theta);
    return allowed(trial) ? trial : pid.At(plant, none);
  };
  // Longer episodes show what only grows after the horizon.
  for (const int horizons : {1, 4}) {
    const ModelSimulator simulator(*design.model, horizons * design.horizon);
    pid.settings =
        pid.Moved(PatternSearch(design, simulator, pid.size(), policy));
    if (design.StaysUp(pid.At(plant, none))) break;
  }
}

// Climbs in `merit` from `pid` until that is 1, by the best move of one setting
// at a time. Returns the merit that it got to.
double Climb(const Description& plant,
             absl::FunctionRef<double(const Policy&)> merit, Pid& pid) {
  double best = merit(pid.At(plant, Vector::Zero(pid.size())));
  for (double length = 0.2; best < 1 && length > 0.01;) {
    Vector move = Vector::Zero(pid.size());
    for (Index k = 0; k < 2 * pid.size(); ++k) {
      const Vector trial =
          (k % 2 == 0 ? length : -length) * Vector::Unit(pid.size(), k / 2);
      const double found = merit(pid.At(plant, trial));
      if (!(found > best + 1e-3)) continue;
      best = found;
      move = trial;
    }
    pid.settings = pid.Moved(move);
    if (!move.any()) length /= 2;
  }
  return best;
}

std::vector<std::string> Describe(const Description& plant, const Pid& pid) {
  const auto& [loops, errors, settings] = pid;
  std::vector<std::string> lines;
  const double dt = plant.dt > 0 ? plant.dt : 1;
  for (Index k = 0; k < settings.cols(); ++k) {
    const Eigen::ArrayXd value = settings.col(k).array().exp();
    lines.push_back(absl::StrFormat(
        "PID from %s to %s: Kp %.4g, Ti %.4g, Td %.4g, filter time %.4g%s",
        plant.states[loops[k].output], plant.actions[loops[k].action],
        settings(kSign, k) * value[kGain], dt * value[kIntegral],
        dt * value[kDerivative], dt * value[kFilter],
        plant.dt > 0 ? "" : ", in steps"));
  }
  return lines;
}

// Closes the loops one at a time, each with the best of a coarse grid.
Matrix CoarseSettings(const Design& design, const std::vector<PidLoop>& loops,
                      const Matrix& errors) {
  const Model& model = *design.model;
  Matrix best = Matrix::Zero(kSettings, std::ssize(loops));
  const auto perform = [&](const Matrix& settings) {
    return design.Perform(PidPolicy(model.plant, loops, errors, settings),
                          2 * kLanes);
  };
  for (Index k = 0; k < best.cols(); ++k) {
    const double natural =
        model.linear.scale[model.states() + loops[k].action] /
        model.linear.scale[loops[k].output];
    std::optional<Performance> least;
    Matrix trial = best;
    for (const double sign : {1.0, -1.0}) {
      for (int power = -6; power <= 3; ++power) {
        for (const double integral : {0.1, 1.0}) {
          for (const double derivative : {0.1, 1.0, 3.0, 10.0}) {
            trial.col(k) << std::log(std::ldexp(natural, power)),
                std::log(integral * design.horizon), std::log(derivative),
                std::log(derivative / 8), sign;
            Performance found = perform(trial);
            if (least && !Better(found, *least)) continue;
            least = std::move(found);
            best = trial;
          }
        }
      }
    }
  }
  return best;
}

}  // namespace

PidDesign TunePid(const Design& design, std::vector<PidLoop> loops) {
  const Description& plant = design.model->plant;
  const Matrix map = ErrorMap(*design.model);
  if (loops.empty()) loops = PairLoops(*design.model, map);
  Matrix errors(loops.size(), plant.n());
  for (Index k = 0; k < errors.rows(); ++k) {
    // A fit gives the -1 of a reference only roughly.
    const Eigen::ArrayXd row = map.row(loops[k].output);
    errors.row(k) = ((row - row.round()).abs() < 0.2).select(row.round(), row);
    errors(k, loops[k].output) = 1;
  }
  Pid pid{loops, errors, CoarseSettings(design, loops, errors)};
  Refine(design, [](const Policy&) { return true; }, pid);
  return {pid.At(plant, Vector::Zero(pid.size())), Describe(plant, pid)};
}

std::vector<std::string> PidSettings(const Description& plant,
                                     const Policy& policy) {
  const std::optional<Pid> pid = PidOf(plant, policy);
  return pid ? Describe(plant, *pid) : std::vector<std::string>();
}

TunedPolicy TunePidMargins(const Design& design, const Policy& policy,
                           const MarginGoal& goal, double most_price) {
  const Model& model = *design.model;
  // The mean over the actuators lets one loop be mended before the next.
  const auto merit = [&](const Policy& trial) {
    const Sensitivity sensitivity = SensitivityOf(model, trial, design.horizon);
    double sum = 0;
    for (int j = 0; j < model.plant.p(); ++j)
      sum += std::min(1.0, goal.Reached(sensitivity.Of(j).margins) /
                               kSynthesise.spare_margin);
    return sum / model.plant.p();
  };
  Pid pid = PidOf(model.plant, policy).value();
  const double reached = Climb(model.plant, merit, pid);
  Refine(
      design, [&](const Policy& trial) { return merit(trial) >= reached; },
      pid);
  TunedPolicy tuned = Untuned(
      model, pid.At(model.plant, Vector::Zero(pid.size())), design.horizon);
  const Performance before = design.Perform(policy, 2048);
  const Performance after = design.Perform(tuned.policy, 2048);
  tuned.price = std::max(0.0, Excess(after, before));
  if (reached > 0 && tuned.price <= most_price &&
      after.lost.count() <= before.lost.count() &&
      design.StaysUp(tuned.policy)) {
    return tuned;
  }
  return Untuned(model, policy, design.horizon);
}

}  // namespace nlq
