#include "client/identify/dynamics.h"

#include <limits>
#include <numbers>

#include "client/identify/thresholds.h"
#include "client/math/graph_values.h"
#include "common/random.h"
#include "common/runge_kutta.h"

namespace nlq {
namespace {

RungeKuttaStep Integrate(const Description& plant, const Expansion& rate,
                         const Nodes& z, Graph& graph) {
  const Nodes u = Slice(z, plant.n(), plant.p());
  return RungeKutta(graph, Slice(z, 0, plant.n()), 1, [&](const Nodes& x) {
    return rate.Add(plant, Join(x, u), graph);
  });
}

ExpansionProblem DiscreteProblem(const Description& plant,
                                 std::span<const std::string> basis,
                                 const Dataset& data,
                                 const Arrangement& arranged) {
  const auto& [rows, pairs] = arranged;
  const Matrix states = Pick(data.outputs, rows);
  ExpansionProblem problem{
      .plant = &plant,
      .basis = basis,
      .points = {Beside(states, Pick(Applied(plant, data.actions), rows))},
      .targets = Pick(Changes(data), rows),
      .pairs = pairs};
  for (const std::string& deviation : DeviationExpressions(plant)) {
    problem.plain.push_back({deviation});
  }
  for (const std::string& term : basis) problem.plain.push_back({term});
  problem.plain.emplace_back();
  return problem;
}

// With its stages held fixed, a Runge-Kutta step is linear in the coefficients.
// They come from `rate`, or else lie on the line to the next state. Fitting and
// moving the stages in turn converges on the rate that matches the data.
ExpansionProblem ContinuousProblem(ExpansionProblem problem,
                                   const Expansion* rate) {
  const Description& plant = *problem.plant;
  const Matrix z = problem.points[0];
  const Index n = plant.n();
  constexpr auto kWeights = RungeKuttaStep::kWeights;
  problem.weights.assign(kWeights.begin(), kWeights.end());
  problem.points.assign(kWeights.size(), z);
  Matrix stages;
  if (rate != nullptr) {
    stages = RowFunction(z.cols(), [&](Graph& graph, const Nodes& in) {
      const auto at = Integrate(plant, *rate, in, graph).stages;
      return Join(at[1], at[2], at[3]);
    })(z);
  }
  for (Index k = 1; k < std::ssize(kWeights); ++k) {
    auto states = problem.points[k].leftCols(n);
    if (rate != nullptr) {
      const auto stage = stages.middleCols((k - 1) * n, n);
      states = stage.array().isFinite().select(stage, states);
    } else {
      states += RungeKuttaStep::kAdvance[k] * problem.targets;
    }
  }
  return problem;
}

ExpansionFit Converge(const ExpansionProblem& discrete, ExpansionFit fit,
                      int passes) {
  for (int pass = 0; pass < passes; ++pass) {
    fit = FitExpansion(ContinuousProblem(discrete, &fit.expansion),
                       fit.expansion.picked);
  }
  return fit;
}

ExpansionFit Search(const ExpansionProblem& discrete, bool continuous,
                    const std::optional<FittedDynamics>& previous,
                    uint64_t seed) {
  const bool warm = previous && previous->continuous == continuous;
  ExpansionFit fit{warm ? previous->change : Expansion(),
                   std::numeric_limits<double>::infinity()};
  if (continuous && !warm) {
    fit = FitExpansion(ContinuousProblem(discrete, nullptr), {});
  }
  for (int round = 0; round < (warm ? 2 : 3); ++round) {
    const Terms before = fit.expansion.picked;
    fit = GrowExpansion(
        continuous ? ContinuousProblem(discrete, &fit.expansion) : discrete,
        before, DeriveSeed(seed, round));
    if (continuous) fit = Converge(discrete, std::move(fit), 3);
    if (fit.exact || fit.expansion.picked == before) break;
  }
  return fit;
}

// The sum over the states of the log of the squared error in a whole step.
double StepError(const Description& plant, const FittedDynamics& dynamics,
                 const Dataset& data) {
  const Vector error = ColumnRms(Residuals(plant, dynamics, data));
  const Vector floor = 1e-4 * ColumnRms(Changes(data));
  return (error + floor).cwiseMax(1e-300).array().log().sum();
}

FittedDynamics Complete(const ExpansionFit& fit, bool continuous,
                        const Dataset& data) {
  const Vector periods = Periods(data);
  const Vector lowest = data.next.colwise().minCoeff();
  return {fit.expansion, continuous, fit.exact, periods,
          (lowest.array() < 0).select(0, periods / 2)};
}

}  // namespace

Nodes FittedDynamics::Add(const Description& plant, const Nodes& z,
                          Graph& graph) const {
  Nodes next = continuous ? Integrate(plant, change, z, graph).next
                          : graph.AddScaled(Slice(z, 0, plant.n()), 1,
                                            change.Add(plant, z, graph));
  for (Index i = 0; i < periods.size(); ++i) {
    if (periods[i] == 0) continue;
    const Node centre = graph.Constant(centres[i]);
    const Node unit = graph.Constant(periods[i] / (2 * std::numbers::pi));
    const Node angle = graph.Apply(Op::kDiv, graph.Sub(next[i], centre), unit);
    const Node wrapped = graph.Apply(Op::kAtan2, graph.Apply(Op::kSin, angle),
                                     graph.Apply(Op::kCos, angle));
    next[i] = graph.Add(centre, graph.Mul(unit, wrapped));
  }
  return next;
}

FittedDynamics FitDynamics(const Description& plant,
                           std::span<const std::string> basis,
                           const Dataset& data,
                           const std::optional<FittedDynamics>& previous,
                           uint64_t seed) {
  const auto on_rows = [&](Index rows) {
    return DiscreteProblem(plant, basis, data, Arrange(data, rows));
  };
  if (!previous) {
    return Complete(FitExpansion(on_rows(kIdentify.fit_rows), {}), false, data);
  }
  const Index search_rows = std::max(
      kIdentify.search_rows, 4 * (plant.n() + plant.p() + std::ssize(basis)));
  const ExpansionProblem problem = on_rows(search_rows);
  // With so many rows, the choice of discrete or continuous time stands.
  const bool decided = data.rows() > 2 * kIdentify.search_rows;
  bool continuous = decided && previous->continuous;
  ExpansionFit fit = Search(problem, continuous, previous, seed);
  const bool linear = fit.expansion.picked.empty() && basis.empty();
  if (!decided && !linear && !(fit.exact && fit.expansion.picked.empty())) {
    ExpansionFit other = Search(problem, true, previous, seed);
    // Stages that haven't converged flatter the criterion, so check the step.
    continuous = other.criterion < fit.criterion &&
                 StepError(plant, Complete(other, true, data), data) <
                     StepError(plant, Complete(fit, false, data), data) + 0.1;
    if (continuous) fit = std::move(other);
  }
  // An early, wrong term can keep the right ones out.
  if (!decided && !fit.exact && !previous->change.picked.empty()) {
    ExpansionFit afresh = Search(problem, continuous, std::nullopt, seed);
    if (afresh.criterion < fit.criterion) fit = std::move(afresh);
  }
  if (data.rows() > search_rows) {
    const ExpansionProblem all = on_rows(kIdentify.fit_rows);
    fit = continuous ? Converge(all, std::move(fit), 1)
                     : FitExpansion(all, fit.expansion.picked);
  }
  return Complete(fit, continuous, data);
}

Matrix Residuals(const Description& plant, const FittedDynamics& dynamics,
                 const Dataset& data) {
  const RowFunction step(plant.n() + plant.p(),
                         [&](Graph& graph, const Nodes& z) {
                           return dynamics.Add(plant, z, graph);
                         });
  return Unwrapped(
      data.next - step(Beside(data.outputs, Applied(plant, data.actions))),
      dynamics.periods);
}

}  // namespace nlq
