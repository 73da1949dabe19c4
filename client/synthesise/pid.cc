#include "client/synthesise/pid.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>

#include "client/analyse/final_error.h"
#include "client/analyse/structure.h"
#include "client/identify/observer.h"
#include "client/synthesise/direct_search.h"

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
  Matrix settings = CoarseSettings(design, loops, errors);
  const auto moved = [&](const Vector& theta) {
    Matrix trial = settings;
    trial.topRows(kSign) += theta.reshaped(kSign, trial.cols());
    return trial;
  };
  const auto policy = [&](const Vector& theta) {
    return PidPolicy(plant, loops, errors, moved(theta));
  };
  // Longer episodes show what only grows after the horizon.
  const Vector none = Vector::Zero(kSign * settings.cols());
  for (const int horizons : {1, 4}) {
    const ModelSimulator simulator(*design.model, horizons * design.horizon);
    settings = moved(PatternSearch(design, simulator, none.size(), policy));
    if (design.StaysUp(policy(none))) break;
  }
  PidDesign tuned{policy(none)};
  const double dt = plant.dt > 0 ? plant.dt : 1;
  for (Index k = 0; k < settings.cols(); ++k) {
    const Eigen::ArrayXd value = settings.col(k).array().exp();
    tuned.settings.push_back(absl::StrFormat(
        "PID from %s to %s: Kp %.4g, Ti %.4g, Td %.4g, filter time %.4g%s",
        plant.states[loops[k].output], plant.actions[loops[k].action],
        settings(kSign, k) * value[kGain], dt * value[kIntegral],
        dt * value[kDerivative], dt * value[kFilter],
        plant.dt > 0 ? "" : ", in steps"));
  }
  return tuned;
}

}  // namespace nlq
