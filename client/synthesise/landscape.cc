#include "client/synthesise/landscape.h"

#include <algorithm>
#include <cmath>

#include "client/analyse/linearisation.h"
#include "client/analyse/stability.h"
#include "client/identify/thresholds.h"
#include "client/synthesise/thresholds.h"

namespace nlq {
namespace {

constexpr Index kSurveyEpisodes = 256;
constexpr double kRunaway = kIdentify.runaway;

// R + B'PB. With no LQR solution, the next state's own weight stands in for P.
Matrix ActionCurvature(const Design& design) {
  if (design.regulator) return design.regulator->curvature;
  const LinearFit& fit = design.model->linear;
  const Vector weights = fit.cost.weights.diagonal().cwiseAbs();
  const Matrix r = weights.tail(fit.b.cols()).asDiagonal();
  return r + Gram(weights.head(fit.b.rows()).cwiseSqrt().asDiagonal() * fit.b);
}

// The cost of one of the cheaper episodes, which no runaway can sway.
double UsualCost(Vector costs) {
  costs = costs.array().isFinite().select(costs.cwiseAbs(), 1e300);
  const auto quartile = costs.begin() + costs.size() / 4;
  std::nth_element(costs.begin(), quartile, costs.end());
  return 2 * *quartile;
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

Landscape::Landscape(const Design& design, Policy anchor,
                     const Objective& objective)
    : design_(&design),
      anchor_(std::move(anchor)),
      objective_(objective),
      simulator_(model(), horizon()) {
  const Index m = anchor_.memory.size();
  parts_.resize(m > 0 && objective.tunes_memory ? std::size(kBlocks) : 1);
  Survey();
  Penalties penalties{.terminal = design.TerminalWeight(anchor_)};
  if (design.endless) {
    const double whole = design.Perform(anchor_, kSurveyEpisodes).MeanCost();
    if (std::isfinite(whole)) unit_ = std::max(unit_, whole);
  }
  penalties.barrier = unit_;
  const double terminal_share = objective.terminal_share;
  parts_[0].curvature = ActionCurvature(design);
  if (terminal_share > 0 || parts_.size() > 1) {
    const LinearLoop loop = Linearise(model(), anchor_);
    if (terminal_share > 0) {
      penalties.terminal =
          terminal_share * loop.CostToGo(LongHorizon(horizon()));
    }
    if (parts_.size() > 1) {
      // Even a state with no effect as yet mustn't be moved without bound.
      Matrix value = loop.CostToGo(horizon()).bottomRightCorner(m, m);
      const Eigen::ArrayXd sizes =
          parts_[1].moments.diagonal().segment(model().plant.n(), m).array() +
          1e-300;
      value.diagonal().array() +=
          1e-3 * (value.diagonal().array() * sizes).maxCoeff() / sizes;
      parts_[1].curvature = parts_[2].curvature = value;
    }
  }
  for (Part& part : parts_) {
    part.by_row = InverseRoot(part.curvature, 1e-12);
    // An observer makes some features nearly redundant, and a large gain on
    // what is left of them would only amplify the model's errors.
    part.by_column =
        std::sqrt(unit_) * InverseRoot(part.moments, m > 0 ? 1e-5 : 1e-8);
    const Vector sizes = Matrix(unit_ * part.moments.diagonal() *
                                part.curvature.diagonal().transpose())
                             .reshaped();
    rough_scale_ =
        Above(rough_scale_,
              Vector((sizes.array() > 0).select(sizes.array().rsqrt(), 0)));
  }
  simulator_ = ModelSimulator(model(), horizon(), std::move(penalties));
}

// Finds J and S from the anchor's typical episodes.
void Landscape::Survey() {
  const Description& plant = model().plant;
  const Scenarios scenarios = Sample(kSurveyEpisodes);
  const double usual =
      std::min(UsualCost(simulator_.Perform(anchor_, scenarios).costs),
               horizon() * model().cost.usual);
  struct Sums {
    Matrix moments;
    Vector profile;
    double episodes = 0;
  };
  std::vector<Sums> tiles(kSurveyEpisodes / kLanes);
  simulator_.Run(
      anchor_, scenarios, {ModelSimulator::kPaths}, [&](const auto& tile) {
        std::vector<int> typical;
        for (int e = 0; e < kLanes; ++e) {
          if (!RanAway(std::abs(tile.costs[e]), usual)) typical.push_back(e);
        }
        const Index count = std::ssize(typical);
        Matrix seen(count * horizon(), tile.operands[0].cols());
        for (int t = 0; t < horizon(); ++t) {
          seen.middleRows(t * count, count) = Pick(tile.operands[t], typical);
        }
        tiles[tile.first / kLanes] = {
            Gram(seen), Pick(tile.step_costs, typical).colwise().sum(),
            static_cast<double>(count)};
      });
  Sums& all = tiles[0];
  for (size_t i = 1; i < tiles.size(); ++i) {
    all.moments += tiles[i].moments;
    all.profile += tiles[i].profile;
    all.episodes += tiles[i].episodes;
  }
  const double total = all.profile.cwiseAbs().sum();
  const bool usable = total > 0 && all.episodes >= kSurveyEpisodes / 16.0;
  all.moments *= usable ? 1 / all.episodes : 0;
  const Index features = plant.n() + std::ssize(anchor_.basis);
  parts_[0].moments = all.moments.topLeftCorner(features, features);
  if (parts_.size() > 1) {
    const Index rest = all.moments.rows() - features;
    const Matrix first =
        Beside(Errors(plant, scenarios.starts.leftCols(plant.n())),
               Matrix::Ones(kSurveyEpisodes, 1));
    parts_[1].moments = all.moments.bottomRightCorner(rest, rest);
    parts_[2].moments = Gram(first) * (usable ? 1.0 / kSurveyEpisodes : 0);
  }
  if (!usable) return;
  unit_ = total / all.episodes;
  double sum = std::abs(all.profile[0]);
  while (busy_steps_ < horizon() && sum < kSynthesise.busy_share * total) {
    sum += std::abs(all.profile[busy_steps_++]);
  }
}

Index Landscape::dimension() const {
  Index dimension = 0;
  for (const Part& part : parts_)
    dimension += part.by_row.cols() * part.by_column.cols();
  return dimension;
}

Policy Landscape::At(const Vector& theta) const {
  Policy policy = anchor_;
  Index first = 0;
  for (size_t k = 0; k < parts_.size(); ++k) {
    const Index rows = parts_[k].by_row.cols();
    const Index columns = parts_[k].by_column.cols();
    const Matrix change = Product(
        Product(parts_[k].by_column,
                theta.segment(first, rows * columns).reshaped(columns, rows)),
        parts_[k].by_row.transpose());
    std::vector<double>& entries = Entries(policy, kBlocks[k]);
    entries = ToRows(ToVector(entries) + change.reshaped());
    first += rows * columns;
  }
  return policy;
}

Vector Landscape::Whiten(const Vector& gradient) const {
  Vector whitened;
  Index first = 0;
  for (const Part& part : parts_) {
    const Index rows = part.by_row.rows();
    const Index columns = part.by_column.rows();
    const Matrix slopes =
        gradient.segment(first, rows * columns).reshaped(columns, rows);
    const Matrix block =
        Product(Product(slopes, part.by_row).transpose(), part.by_column);
    whitened = Above(whitened, block.transpose().reshaped() / unit_);
    first += rows * columns;
  }
  return whitened;
}

Scenarios Landscape::Sample(Index count) const {
  return Scenarios::Of(model(), count, design_->seed, objective_.scale);
}

// Sets an episode's loss, and returns the factor for its gradient.
double Landscape::Weigh(double cost, double slope, double& loss) const {
  loss = cost / unit_;
  double factor = 1;
  if (!(std::abs(loss) <= kRunaway)) {
    factor = kRunaway / loss;
    loss = kRunaway * (1 - std::log(factor));
    // Or else the model can't follow it.
    if (!std::isfinite(loss)) {
      loss = kRunaway * kRunaway;
      return 0;
    }
  }
  if (!std::isfinite(slope)) return 0;
  return std::min(factor, kSynthesise.steepest * (1 + std::abs(loss)) / slope);
}

Vector Landscape::GradientInGains(const Scenarios& scenarios) const {
  const Index gains = std::ssize(anchor_.gains);
  const auto count = static_cast<int>(scenarios.starts.rows());
  Matrix sums = Matrix::Zero(gains, TileCount(count));
  simulator_.Run(
      anchor_, scenarios, {ModelSimulator::kGradients}, [&](const auto& tile) {
        const Vector kept = (tile.costs.array() <= kRunaway * unit_ &&
                             tile.gradients.rowwise().sum().array().isFinite())
                                .template cast<double>();
        sums.col(tile.first / kLanes) =
            WeightedSum(tile.gradients.leftCols(gains), kept);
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
    for (Index k = 0; k < rough_scale_.size(); ++k) {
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
  simulator_.Run(At(theta), scenarios, {ModelSimulator::kGradients}, visit);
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
