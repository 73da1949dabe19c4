#include "client/math/regression.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "client/math/cholesky.h"
#include "client/math/elimination.h"
#include "common/parallel.h"

namespace nlq {
namespace {

// Squared t statistics that a column needs to stay.
constexpr double kWeakEvidence = 3;
constexpr double kStrongEvidence = 18;
// Shares of a target's sum of squares: rounding, and too little to be worth a
// picked column.
constexpr double kRounding = 1e-22;
constexpr double kNegligible = 3e-8;
// Weights are powers of two, so that many targets can share one factorisation.
constexpr double kMaxWeight = 1 << 27;
constexpr int kMaxReweighings = 3;
// Up to this many columns are cheap to solve for afresh after pruning.
constexpr Index kFewColumns = 100;

}  // namespace

struct Regression::Factor {
  std::vector<int> columns;  // Those that the decomposition kept.
  double weight;
  Cholesky gram;
};

Regression::Regression(const Matrix& columns, const Matrix& targets,
                       Index pairs, Index plain)
    : pairs_(pairs),
      plain_(plain),
      columns_(Rotate(columns)),
      targets_(Rotate(targets)),
      fits_(targets.cols()),
      coefficients_(Matrix::Zero(targets.cols(), columns.cols())),
      noise_(targets.cols()),
      misfit_(targets.cols()) {
  const Matrix both = Beside(columns_, targets_);
  const auto gram = [&](Index first, Index count) {
    return Product(columns_.middleRows(first, count).transpose(),
                   both.middleRows(first, count));
  };
  contrast_gram_ = gram(0, pairs_);
  level_gram_ = gram(pairs_, both.rows() - pairs_);
  Fit();
}

Matrix Regression::Rotate(const Matrix& rows) const {
  const auto first = rows.topRows(pairs_);
  const auto second = rows.middleRows(pairs_, pairs_);
  Matrix rotated = rows;
  rotated.topRows(pairs_) = (first - second) / std::numbers::sqrt2;
  rotated.middleRows(pairs_, pairs_) = (first + second) / std::numbers::sqrt2;
  return rotated;
}

// The targets, in groups with the same support and weight.
std::vector<std::vector<int>> Regression::Alike(
    const std::vector<int>& targets) const {
  std::map<std::pair<std::vector<int>, double>, std::vector<int>> alike;
  for (const int target : targets) {
    alike[{fits_[target].support, fits_[target].weight}].push_back(target);
  }
  std::vector<std::vector<int>> groups;
  for (auto& [key, group] : alike) groups.push_back(std::move(group));
  return groups;
}

void Regression::Fit() {
  const std::vector<int> targets = Range(targets_.cols());
  // Starting from contrasts alone keeps clear of a fit that noisy sensors bias.
  for (Target& fit : fits_) {
    fit.weight = pairs_ > columns_.cols() ? kMaxWeight : 1;
  }
  std::vector<int> unsettled = targets;
  for (int pass = 0; !unsettled.empty(); ++pass) {
    for (const int i : unsettled) fits_[i].support = Range(columns_.cols());
    Solve(unsettled);
    if (pass == kMaxReweighings) break;
    unsettled = Reweigh(unsettled);
  }
  Solve(Prune(targets));
  Solve(Reweigh(targets));
}

// Fits each target to the columns of its support that aren't redundant.
void Regression::Solve(const std::vector<int>& targets) {
  const std::vector<std::vector<int>> groups = Alike(targets);
  ParallelFor(static_cast<int>(groups.size()), [&](int index) {
    const std::vector<int>& group = groups[index];
    const Target& first = fits_[group[0]];
    const auto gram = [&](const auto& rows, const auto& columns) {
      return Matrix(level_gram_(rows, columns) +
                    first.weight * contrast_gram_(rows, columns));
    };
    const auto factor =
        std::make_shared<Factor>(std::vector<int>(), first.weight,
                                 Cholesky(gram(first.support, first.support)));
    for (const int k : factor->gram.kept()) {
      factor->columns.push_back(first.support[k]);
    }
    std::vector<int> beside = group;
    for (int& i : beside) i += static_cast<int>(columns_.cols());
    const Matrix found = factor->gram.Solve(gram(factor->columns, beside));
    for (Index member = 0; member < found.cols(); ++member) {
      const int i = group[member];
      fits_[i].support = factor->columns;
      fits_[i].factor = factor;
      coefficients_.row(i).setZero();
      coefficients_.row(i)(factor->columns) = found.col(member);
    }
  });
  const Matrix residuals = Measure(targets);
  for (Index k = 0; k < residuals.cols(); ++k) {
    fits_[targets[k]].residual = residuals.col(k);
  }
}

// Sets all that follows from the targets' residuals, and returns those.
Matrix Regression::Measure(const std::vector<int>& targets) {
  Matrix residuals =
      targets_(Eigen::indexing::all, targets) -
      Product(columns_,
              coefficients_(targets, Eigen::indexing::all).transpose());
  for (Index k = 0; k < residuals.cols(); ++k) {
    Measure(targets[k], residuals.col(k));
  }
  return residuals;
}

void Regression::Measure(int target, const Vector& residual) {
  Target& fit = fits_[target];
  const Index rows = targets_.rows();
  const Index size = std::ssize(fit.support);
  const auto weighted_squares = [&](const Vector& values) {
    return values.squaredNorm() +
           (fit.weight - 1) * values.head(pairs_).squaredNorm();
  };
  fit.total = weighted_squares(targets_.col(target));
  fit.squares = weighted_squares(residual);
  fit.variance = std::max(
      fit.squares / static_cast<double>(std::max<Index>(1, rows - size)),
      kRounding * fit.total);
  const auto variance = [&](Index first, Index count, Index fitted) {
    return (residual.segment(first, count).squaredNorm() +
            kRounding * targets_.col(target).squaredNorm()) /
           static_cast<double>(std::max<Index>(1, count - fitted));
  };
  const bool paired = pairs_ > size;
  const double level = paired ? variance(pairs_, rows - pairs_, size / 2)
                              : variance(0, rows, size);
  const double contrast = paired ? variance(0, pairs_, size) : level;
  noise_[target] = std::sqrt(level);
  misfit_[target] = std::sqrt(contrast);
  fit.better_weight =
      level > contrast ? std::min(level / contrast, kMaxWeight) : 1;
}

// Returns those of the targets whose weight was far off, and has changed.
std::vector<int> Regression::Reweigh(std::vector<int> targets) {
  std::erase_if(targets, [&](int i) {
    return std::abs(std::log2(fits_[i].better_weight / fits_[i].weight)) < 1;
  });
  for (const int i : targets) {
    fits_[i].weight = std::exp2(std::round(std::log2(fits_[i].better_weight)));
  }
  return targets;
}

// What each of some picked columns must take off the target's sum of squares. A
// column that pairs cancel isn't held to the weight of the contrasts.
Vector Regression::Needed(Index target, const Vector& contrast_sizes) const {
  const Target& fit = fits_[target];
  const Vector totals =
      (contrast_sizes.array() > 0)
          .select(Vector::Constant(contrast_sizes.size(), fit.total),
                  targets_.col(target).squaredNorm());
  return (kNegligible * totals).cwiseMax(kStrongEvidence * fit.variance);
}

// Drops the columns that lack evidence. Returns the targets that are to be
// solved afresh, since that is cheap or since rounding has spoilt them.
std::vector<int> Regression::Prune(const std::vector<int>& targets) {
  std::vector<double> expected(fits_.size());
  const std::vector<std::vector<int>> groups = Alike(targets);
  ParallelFor(static_cast<int>(groups.size()), [&](int index) {
    const std::vector<int>& group = groups[index];
    const Factor& factor = *fits_[group[0]].factor;
    const std::vector<int>& columns = factor.columns;
    const Matrix inverse = factor.gram.Inverse();
    ParallelFor(static_cast<int>(group.size()), [&](int member) {
      const int i = group[member];
      Target& fit = fits_[i];
      const Survivors in = Eliminate(
          inverse, coefficients_.row(i)(columns),
          {.plain_columns =
               std::ranges::lower_bound(columns, plain_) - columns.begin(),
           .plain = kWeakEvidence * fit.variance,
           .picked = Needed(i, contrast_gram_.diagonal()(columns))});
      fit.support = in.columns;
      for (int& k : fit.support) k = columns[k];
      coefficients_.row(i).setZero();
      coefficients_.row(i)(fit.support) = in.coefficients;
      expected[i] = fit.squares + in.added_squares + fit.variance;
    });
  });
  Measure(targets);
  std::vector<int> afresh = targets;
  std::erase_if(afresh, [&](int i) {
    return std::ssize(fits_[i].support) > kFewColumns &&
           fits_[i].squares <= expected[i];
  });
  return afresh;
}

bool Regression::exact() const {
  const bool contrasts = pairs_ > columns_.cols();
  const Vector size =
      ColumnRms(targets_.topRows(contrasts ? pairs_ : targets_.rows()));
  const Vector bound = 1e-6 * size + 1e-8 * ColumnRms(targets_);
  return (misfit_.array() <= bound.array()).all();
}

double Regression::Criterion() const {
  const auto contrasts = static_cast<double>(pairs_);
  const double levels = static_cast<double>(targets_.rows()) - contrasts;
  double deviance = 0;
  for (Index i = 0; i < targets_.cols(); ++i) {
    const double floor = kNegligible * targets_.col(i).squaredNorm() / levels;
    if (floor == 0) continue;
    deviance += levels * std::log(noise_[i] * noise_[i] + floor) +
                contrasts * std::log(misfit_[i] * misfit_[i] + floor);
  }
  return deviance + kStrongEvidence * static_cast<double>(
                                          (coefficients_.array() != 0).count());
}

Matrix Regression::Evidence(const Matrix& candidates) const {
  const Matrix rotated = Rotate(candidates);
  const Index levels = rotated.rows() - pairs_;
  const auto contrast = rotated.topRows(pairs_);
  const auto level = rotated.bottomRows(levels);
  const Matrix contrast_overlap =
      Product(contrast.transpose(), columns_.topRows(pairs_)).transpose();
  const Matrix level_overlap =
      Product(level.transpose(), columns_.bottomRows(levels)).transpose();
  const Vector contrast_size = contrast.colwise().squaredNorm();
  const Vector level_size = level.colwise().squaredNorm();
  Matrix weighted(rotated.rows(), targets_.cols());
  for (Index i = 0; i < targets_.cols(); ++i) {
    weighted.col(i) = fits_[i].residual;
    weighted.col(i).head(pairs_) *= fits_[i].weight;
  }
  Matrix evidence = Product(rotated.transpose(), weighted).cwiseAbs2();
  // What a factor's columns leave of each candidate, or 0 if next to nothing.
  std::map<const Factor*, Vector> fresh;
  for (Index i = 0; i < targets_.cols(); ++i) {
    const Target& fit = fits_[i];
    const auto [left, is_new] = fresh.try_emplace(fit.factor.get());
    if (is_new) {
      const auto& [columns, weight, gram] = *fit.factor;
      const Vector size = level_size + weight * contrast_size;
      const Vector explained =
          gram.Whiten(level_overlap(columns, Eigen::indexing::all) +
                      weight * contrast_overlap(columns, Eigen::indexing::all))
              .colwise()
              .squaredNorm();
      const Eigen::ArrayXd rest = size - explained;
      left->second =
          (rest > 100 * Cholesky::kRedundant * size.array()).select(rest, 0);
    }
    evidence.col(i).array() /=
        left->second.array() * Needed(i, contrast_size).array();
  }
  return evidence.array().isFinite().select(evidence, 0);
}

}  // namespace nlq
