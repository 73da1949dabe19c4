#include "client/identify/dynamics.h"

#include <array>
#include <limits>

#include "client/identify/instruments.h"
#include "client/identify/noise.h"
#include "client/math/graph_values.h"
#include "common/random.h"

namespace nlq {
namespace {

// Terms are searched for on this many rows, and then fitted on more.
constexpr Index kSearchRows = 2000;
constexpr Index kFitRows = 200'000;
// With more rows than this, the choice of discrete or continuous time stands.
constexpr Index kUndecidedRows = 4000;

// The classical Runge-Kutta method.
constexpr std::array<double, 4> kAdvance = {0, 0.5, 0.5, 1};
constexpr std::array<double, 4> kWeights = {1. / 6, 1. / 3, 1. / 3, 1. / 6};

// The states at which a step evaluates the rate, and then the next state.
std::vector<Nodes> AddStages(const Description& plant, const Expansion& rate,
                             const Nodes& x, const Nodes& u, Graph& graph) {
  std::vector<Nodes> stages;
  Nodes next = x;
  Nodes slope;
  for (size_t k = 0; k < kWeights.size(); ++k) {
    stages.push_back(k == 0 ? x : graph.AddScaled(x, kAdvance[k], slope));
    slope = rate.Add(plant, Join(stages.back(), u), graph);
    next = graph.AddScaled(next, kWeights[k], slope);
  }
  stages.push_back(next);
  return stages;
}

// At least `rows`, and enough to pin the plain terms down.
Index EnoughRows(const Description& plant, std::span<const std::string> basis,
                 Index rows) {
  return std::max(rows, 4 * (plant.n() + plant.p() + std::ssize(basis)));
}

ExpansionProblem DiscreteProblem(const Description& plant,
                                 std::span<const std::string> basis,
                                 const Dataset& data,
                                 const Arrangement& arranged) {
  const auto& [rows, pairs] = arranged;
  const Matrix states = Pick(data.states, rows);
  ExpansionProblem problem{
      .plant = &plant,
      .basis = basis,
      .points = {Beside(states, Pick(Effective(plant, data), rows))},
      .targets = Pick(data.next, rows) - states,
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
  problem.weights.assign(kWeights.begin(), kWeights.end());
  problem.points.assign(kWeights.size(), z);
  Matrix stages;
  if (rate != nullptr) {
    stages = RowFunction(z.cols(), [&](Graph& graph, const Nodes& in) {
      const std::vector<Nodes> at = AddStages(plant, *rate, Slice(in, 0, n),
                                              Slice(in, n, plant.p()), graph);
      return Join(Join(at[1], at[2]), at[3]);
    })(z);
  }
  for (Index k = 1; k < std::ssize(kWeights); ++k) {
    auto states = problem.points[k].leftCols(n);
    if (rate != nullptr) {
      const auto stage = stages.middleCols((k - 1) * n, n);
      states = stage.array().isFinite().select(stage, states);
    } else {
      states += kAdvance[k] * problem.targets;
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
  const Vector floor = 1e-4 * ColumnRms(data.next - data.states);
  return (error + floor).cwiseMax(1e-300).array().log().sum();
}

// [A B] at the operating point.
Matrix Slopes(const Description& plant, const FittedDynamics& dynamics) {
  return Jacobian([&](Graph& graph,
                      const Nodes& z) { return dynamics.Add(plant, z, graph); },
                  Above(ToVector(plant.setpoint), ToVector(plant.trim)));
}

// Where there are no twins to cancel the sensors' noise: the same terms fitted
// by instrumental variables, if that fit shows enough such noise to matter.
FittedDynamics WithoutSensorBias(const Description& plant,
                                 std::span<const std::string> basis,
                                 const Dataset& data, FittedDynamics dynamics) {
  const std::vector<int> rows = Arrange(data, kFitRows, /*first_time=*/1).rows;
  if (std::ssize(rows) < 10 * dynamics.change.coefficients.cols()) {
    return dynamics;
  }
  const Arrangement all{Range(data.rows())};
  ExpansionProblem problem = DiscreteProblem(plant, basis, data, all);
  Terms nonlinear = dynamics.change.picked;
  for (const std::string& term : basis) nonlinear.push_back({term});
  const RowFunction terms(plant.n() + plant.p(),
                          [&](Graph& graph, const Nodes& z) {
                            return AddTerms(plant, nonlinear, z, graph);
                          });
  const Matrix instruments =
      Instruments(plant, data, rows,
                  Beside(terms(Pick(problem.points[0], rows, 1)),
                         WindowSums(data, rows, data.excitation)));
  problem.targets = WindowSums(data, rows, problem.targets);
  problem.filter = [&](const Matrix& columns) {
    return Predicted(instruments, WindowSums(data, rows, columns));
  };
  const ExpansionFit fit = dynamics.continuous
                               ? Converge(problem, {dynamics.change}, 3)
                               : FitExpansion(problem, dynamics.change.picked);
  const FittedDynamics unbiased{fit.expansion, dynamics.continuous};
  const Noise noise = FitNoise(data, Residuals(plant, unbiased, data),
                               Slopes(plant, unbiased).leftCols(plant.n()));
  return noise.blurs ? unbiased : dynamics;
}

}  // namespace

Nodes FittedDynamics::Add(const Description& plant, const Nodes& z,
                          Graph& graph) const {
  const Nodes x = Slice(z, 0, plant.n());
  const Nodes u = Slice(z, plant.n(), plant.p());
  if (continuous) return AddStages(plant, change, x, u, graph).back();
  return graph.AddScaled(x, 1, change.Add(plant, z, graph));
}

FittedDynamics FitDynamics(const Description& plant,
                           std::span<const std::string> basis,
                           const Dataset& data,
                           const std::optional<FittedDynamics>& previous,
                           uint64_t seed) {
  const Index search_rows = EnoughRows(plant, basis, kSearchRows);
  const ExpansionProblem problem =
      DiscreteProblem(plant, basis, data, Arrange(data, search_rows));
  const bool decided = previous && data.rows() > kUndecidedRows;
  bool continuous = decided && previous->continuous;
  ExpansionFit fit = Search(problem, continuous, previous, seed);
  const bool linear = fit.expansion.picked.empty() && basis.empty();
  if (!decided && !linear && !(fit.exact && fit.expansion.picked.empty())) {
    ExpansionFit other = Search(problem, true, previous, seed);
    // Stages that haven't converged flatter the criterion, so check the step.
    continuous = other.criterion < fit.criterion &&
                 StepError(plant, {other.expansion, true}, data) <
                     StepError(plant, {fit.expansion, false}, data) + 0.1;
    if (continuous) fit = std::move(other);
  }
  if (data.rows() > search_rows) {
    const ExpansionProblem all =
        DiscreteProblem(plant, basis, data, Arrange(data, kFitRows));
    fit = continuous ? Converge(all, std::move(fit), 1)
                     : FitExpansion(all, fit.expansion.picked);
  }
  FittedDynamics dynamics{fit.expansion, continuous, fit.exact};
  if (plant.replayable || fit.exact) return dynamics;
  return WithoutSensorBias(plant, basis, data, std::move(dynamics));
}

FittedDynamics FitPlainDynamics(const Description& plant,
                                std::span<const std::string> basis,
                                const Dataset& data) {
  return {FitExpansion(
              DiscreteProblem(plant, basis, data, Arrange(data, kFitRows)), {})
              .expansion};
}

double DeviancePerRow(const Description& plant,
                      std::span<const std::string> basis, const Terms& picked,
                      const Dataset& data, const std::vector<int>& states) {
  ExpansionProblem problem =
      DiscreteProblem(plant, basis, data,
                      Arrange(data, EnoughRows(plant, basis, kSearchRows / 4)));
  problem.targets = Matrix(problem.targets(Eigen::indexing::all, states));
  return FitExpansion(problem, picked).deviance /
         static_cast<double>(problem.targets.rows());
}

Matrix Residuals(const Description& plant, const FittedDynamics& dynamics,
                 const Dataset& data) {
  const Index n = plant.n();
  const RowFunction step(n + plant.p(), [&](Graph& graph, const Nodes& z) {
    return dynamics.Add(plant, z, graph);
  });
  return data.next - step(Beside(data.states, Effective(plant, data)));
}

LinearFit Tangent(const Description& plant, const FittedDynamics& dynamics,
                  LinearFit fit) {
  const Index n = plant.n();
  const Index p = plant.p();
  const Matrix slopes = Slopes(plant, dynamics);
  // At a kink or in a dead zone the tangent misleads, and the wider fit serves.
  const auto scale = fit.scale.head(n).asDiagonal().inverse();
  const Matrix wide = scale * fit.b * fit.scale.tail(p).asDiagonal();
  const Matrix near =
      scale * slopes.rightCols(p) * fit.scale.tail(p).asDiagonal();
  if (slopes.allFinite() &&
      near.cwiseProduct(wide).sum() >= 0.25 * wide.squaredNorm()) {
    fit.a = slopes.leftCols(n);
    fit.b = slopes.rightCols(p);
  }
  fit.c.setZero();
  return fit;
}

}  // namespace nlq
