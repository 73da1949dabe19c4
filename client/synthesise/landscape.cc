#include "client/synthesise/landscape.h"

#include <algorithm>
#include <cmath>

#include "common/compute/tiles.h"
#include "common/random.h"

namespace nlq {
namespace {

constexpr Index kSurveyEpisodes = 256;
// In units of J: where a runaway begins, and what one counts as if the model
// can't follow it.
constexpr double kRunaway = 100;
constexpr double kLost = 30 * kRunaway;
// An episode's slope is cut to this many times its loss. Only chaos is steeper.
constexpr double kSteepest = 100;
constexpr double kBusyShare = 0.9;

// R + B'PB. With no LQR solution, the next state's own weight stands in for P.
Matrix ActionCurvature(const Model& model) {
  if (model.regulator) return model.regulator->curvature;
  const LinearFit& fit = model.tangent;
  const Vector weights = fit.cost.weights.diagonal().cwiseAbs();
  const Matrix r = weights.tail(fit.b.cols()).asDiagonal();
  return r + Gram(weights.head(fit.b.rows()).cwiseSqrt().asDiagonal() * fit.b);
}

// The cost past which an episode isn't typical.
double TypicalLimit(Vector costs) {
  costs = costs.array().isFinite().select(costs.cwiseAbs(), INFINITY);
  const auto quartile = costs.begin() + costs.size() / 4;
  std::nth_element(costs.begin(), quartile, costs.end());
  return std::min(2 * kRunaway * *quartile, 1e300);
}

// Of the rows. One without weight is left out, since it may not be finite.
Vector WeightedSum(const Matrix& rows, const Vector& weights) {
  if ((weights.array() > 0).all()) return rows.transpose() * weights;
  std::vector<int> kept;
  for (int e = 0; e < weights.size(); ++e) {
    if (weights[e] > 0) kept.push_back(e);
  }
  return Pick(rows, kept).transpose() * Vector(weights(kept));
}

}  // namespace

Landscape::Landscape(const Model& model, Policy anchor,
                     const Objective& objective)
    : model_(&model),
      anchor_(std::move(anchor)),
      objective_(objective),
      simulator_(model, anchor_.basis, horizon()),
      curvature_(ActionCurvature(model)) {
  Survey();
  by_action_ = InverseRoot(curvature_, 1e-12);
  by_feature_ = std::sqrt(unit_) * InverseRoot(moments_, 1e-8);
  const Vector sizes =
      Matrix(unit_ * moments_.diagonal() * curvature_.diagonal().transpose())
          .reshaped();
  rough_scale_ = (sizes.array() > 0).select(sizes.array().rsqrt(), 0);
  Penalties penalties{.barrier = unit_};
  if (objective.terminal_share > 0 && model.regulator) {
    penalties.terminal = objective.terminal_share * model.regulator->value;
  }
  simulator_ =
      ModelSimulator(model, anchor_.basis, horizon(), std::move(penalties));
}

// Finds J and S from the anchor's typical episodes.
void Landscape::Survey() {
  const Scenarios scenarios = Sample(kSurveyEpisodes);
  const Matrix gains = ToVector(anchor_.gains).transpose();
  const double limit =
      std::min(TypicalLimit(simulator_.Costs(gains, scenarios)),
               kRunaway * horizon() * model_->cost.usual);
  const Index features = gains.cols() / model_->plant.p();
  struct Part {
    Matrix moments;
    Vector profile;
    double episodes = 0;
  };
  std::vector<Part> parts(kSurveyEpisodes / kLanes);
  simulator_.Run(
      gains, scenarios, ModelSimulator::kPaths, [&](const auto& tile) {
        std::vector<int> typical;
        for (int e = 0; e < kLanes; ++e) {
          if (std::abs(tile.costs[e]) <= limit) typical.push_back(e);
        }
        Part& part = parts[tile.first / kLanes];
        const Index count = std::ssize(typical);
        Matrix seen(count * horizon(), features);
        for (int t = 0; t < horizon(); ++t) {
          seen.middleRows(t * count, count) = Pick(tile.features[t], typical);
        }
        part = {Gram(seen), Pick(tile.step_costs, typical).colwise().sum(),
                static_cast<double>(count)};
      });
  Part& all = parts[0];
  for (size_t i = 1; i < parts.size(); ++i) {
    all.moments += parts[i].moments;
    all.profile += parts[i].profile;
    all.episodes += parts[i].episodes;
  }
  moments_ = all.moments / std::max(1.0, all.episodes);
  const double total = all.profile.cwiseAbs().sum();
  if (!(total > 0) || all.episodes < kSurveyEpisodes / 16.0) {
    moments_.setZero();
    return;
  }
  unit_ = total / all.episodes;
  double sum = std::abs(all.profile[0]);
  while (busy_steps_ < horizon() && sum < kBusyShare * total) {
    sum += std::abs(all.profile[busy_steps_++]);
  }
}

Matrix Landscape::Gains(const Vector& theta) const {
  const Matrix change =
      Product(Product(by_feature_,
                      theta.reshaped(by_feature_.cols(), by_action_.cols())),
              by_action_.transpose());
  return (ToVector(anchor_.gains) + change.reshaped()).transpose();
}

Policy Landscape::At(const Vector& theta) const {
  return {anchor_.basis, ToRows(Gains(theta))};
}

Vector Landscape::Whiten(const Vector& gradient) const {
  const Matrix slopes =
      gradient.reshaped(by_feature_.rows(), by_action_.rows());
  const Matrix whitened =
      Product(Product(slopes, by_action_).transpose(), by_feature_);
  return whitened.transpose().reshaped() / unit_;
}

Scenarios Landscape::Sample(Index count) const {
  Matrix starts = model_->starts.Sample(count, DeriveSeed(objective_.seed, 0));
  starts -=
      (1 - objective_.start_scale) * Deviations(starts, model_->plant.setpoint);
  return {std::move(starts), DeriveSeed(objective_.seed, 1)};
}

// Sets an episode's loss, and returns the factor for its gradient.
double Landscape::Weigh(double cost, double slope, double& loss) const {
  loss = cost / unit_;
  double factor = 1;
  if (!(std::abs(loss) <= kRunaway)) {
    factor = kRunaway / loss;
    loss = kRunaway * (1 - std::log(factor));
    if (!(loss < kLost)) {
      loss = kLost;
      return 0;
    }
  }
  if (!std::isfinite(slope)) return 0;
  return std::min(factor, kSteepest * (1 + std::abs(loss)) / slope);
}

Vector Landscape::GradientInGains(const Scenarios& scenarios) const {
  const Matrix gains = ToVector(anchor_.gains).transpose();
  const auto count = static_cast<int>(scenarios.starts.rows());
  Matrix sums = Matrix::Zero(gains.cols(), TileCount(count));
  simulator_.Run(
      gains, scenarios, ModelSimulator::kGradients, [&](const auto& tile) {
        const Vector kept = (tile.costs.array() <= kRunaway * unit_ &&
                             tile.gradients.rowwise().sum().array().isFinite())
                                .template cast<double>();
        sums.col(tile.first / kLanes) = WeightedSum(tile.gradients, kept);
      });
  return sums.rowwise().sum() / count;
}

Evaluation Landscape::Evaluate(const Vector& theta, const Scenarios& scenarios,
                               const Vector& weights) const {
  const Index count = scenarios.starts.rows();
  const Vector shares =
      weights.size() > 0
          ? weights
          : Vector::Constant(count, 1 / static_cast<double>(count));
  Evaluation result{.losses = Vector(count)};
  Vector costs(count);
  Matrix slopes(dimension(), TileCount(static_cast<int>(count)));
  const auto visit = [&](const SimulatedTile& tile) {
    Vector steepness = Vector::Zero(tile.costs.size());
    for (Index k = 0; k < tile.gradients.cols(); ++k) {
      steepness += (rough_scale_[k] * tile.gradients.col(k)).cwiseAbs2();
    }
    Vector factors(tile.costs.size());
    for (Index e = 0; e < tile.costs.size(); ++e) {
      const Index at = tile.first + e;
      double& loss = result.losses[at];
      factors[e] = shares[at] * Weigh(tile.costs[e] + tile.penalties[e],
                                      std::sqrt(steepness[e]), loss);
      costs[at] = loss <= kRunaway ? tile.costs[e] : loss * unit_;
    }
    const Vector sum = WeightedSum(tile.gradients, factors);
    slopes.col(tile.first / kLanes) = Whiten(sum);
  };
  simulator_.Run(Gains(theta), scenarios, ModelSimulator::kGradients, visit);
  result.value = shares.dot(result.losses);
  RunningMean cost;
  for (const double sample : costs) cost.Add(sample);
  result.cost = cost.estimate();
  result.gradient = slopes.rowwise().sum();
  result.sampling_gap =
      (slopes.colwise() - Vector(slopes.rowwise().mean())).squaredNorm() / 4;
  result.runaways =
      static_cast<int>((result.losses.array() > kRunaway).count());
  return result;
}

}  // namespace nlq
