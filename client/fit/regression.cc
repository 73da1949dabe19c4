#include "client/fit/regression.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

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
// A column is redundant if earlier ones leave less than this share of it.
constexpr double kRedundant = 1e-11;
constexpr double kMaxWeight = 1e8;
constexpr Index kMaxPicked = 48;  // Columns a target, beyond the plain ones.

// The sweep operator: brings column k into the regression (sign 1) or takes it
// out (-1). With the target last, the block of the columns that are in is minus
// their inverse Gram matrix, and the last column holds their coefficients.
void Sweep(Matrix& s, Index k, double sign) {
  const double pivot = s(k, k);
  const Vector column = s.col(k);
  const Vector scaled = column / pivot;
  s.noalias() -= column * scaled.transpose();
  s.col(k) = sign * scaled;
  s.row(k) = sign * scaled.transpose();
  s(k, k) = -1 / pivot;
}

double Needed(double variance, double total) {
  return std::max(kStrongEvidence * variance, kNegligible * total);
}

}  // namespace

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
  ParallelFor(2, [&](int part) {
    if (part == 0) {
      contrast_gram_ = Gram(both.topRows(pairs_));
    } else {
      level_gram_ = Gram(both.bottomRows(both.rows() - pairs_));
    }
  });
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

void Regression::Fit() {
  std::vector<int> all(columns_.cols());
  std::iota(all.begin(), all.end(), 0);
  std::vector<int> targets(fits_.size());
  std::iota(targets.begin(), targets.end(), 0);
  // Starting from contrasts alone keeps clear of a fit that noisy sensors bias.
  for (Target& fit : fits_) {
    fit.weight = pairs_ > columns_.cols() ? kMaxWeight : 1;
  }
  std::vector<int> unpruned = targets;
  for (int pass = 0; !unpruned.empty(); ++pass) {
    for (const int target : unpruned) fits_[target].support = all;
    std::vector<char> pruned(fits_.size());
    Solve(unpruned, [&](int target, Matrix swept) {
      const double weight = fits_[target].weight;
      Reweigh(target);
      if (pass == 3 || std::abs(std::log(fits_[target].weight / weight)) < 1) {
        Prune(std::move(swept), target);
        pruned[target] = 1;
      }
    });
    std::erase_if(unpruned, [&](int target) { return pruned[target] != 0; });
  }
  Solve(targets, [&](int target, const Matrix&) { Reweigh(target); });
  Solve(targets, [](int, const Matrix&) {});
}

// Fits each target to the columns of its support that aren't redundant, and
// passes on their swept Gram matrix. Targets with the same support and weight
// share one sweep, which spares a large plant a factor of n.
void Regression::Solve(const std::vector<int>& targets,
                       absl::FunctionRef<void(int, Matrix)> then) {
  std::map<std::pair<std::vector<int>, double>, std::vector<int>> alike;
  for (const int target : targets) {
    // NaN would break the map's order.
    const double weight = std::fmax(fits_[target].weight, 0);
    alike[{fits_[target].support, weight}].push_back(target);
  }
  std::vector<std::vector<int>> groups;
  for (auto& [key, group] : alike) groups.push_back(std::move(group));
  ParallelFor(static_cast<int>(groups.size()), [&](int index) {
    const std::vector<int>& group = groups[index];
    const std::vector<int> columns = fits_[group[0]].support;
    const auto count = static_cast<int>(columns.size());
    std::vector<int> order = columns;
    for (const int target : group) {
      order.push_back(static_cast<int>(columns_.cols()) + target);
    }
    Matrix s = level_gram_(order, order) +
               fits_[group[0]].weight * contrast_gram_(order, order);
    const Vector sizes = s.diagonal();
    std::vector<int> kept;
    std::vector<int> support;
    for (int k = 0; k < count; ++k) {
      if (!(s(k, k) > kRedundant * sizes[k])) continue;
      Sweep(s, k, 1);
      kept.push_back(k);
      support.push_back(columns[k]);
    }
    ParallelFor(static_cast<int>(group.size()), [&](int member) {
      std::vector<int> own = kept;
      own.push_back(count + member);
      Matrix swept = s(own, own);
      fits_[group[member]].support = support;
      fits_[group[member]].total = sizes[count + member];
      ReadOff(swept, group[member]);
      then(group[member], std::move(swept));
    });
  });
}

// Takes a target's fit from its support's swept Gram matrix.
void Regression::ReadOff(const Matrix& swept, Index target) {
  Target& fit = fits_[target];
  const Index last = swept.rows() - 1;
  coefficients_.row(target).setZero();
  fit.residual = targets_.col(target);
  for (Index k = 0; k < last; ++k) {
    coefficients_(target, fit.support[k]) = swept(k, last);
    fit.residual -= swept(k, last) * columns_.col(fit.support[k]);
  }
  const double squares =
      fit.residual.squaredNorm() +
      (fit.weight - 1) * fit.residual.head(pairs_).squaredNorm();
  const Index spare = std::max<Index>(1, targets_.rows() - last);
  fit.variance =
      std::max(squares / static_cast<double>(spare), kRounding * fit.total);
  fit.inverse = -swept.topLeftCorner(last, last);
}

void Regression::Reweigh(Index target) {
  Target& fit = fits_[target];
  const Index rows = targets_.rows();
  const Index size = std::ssize(fit.support);
  const auto variance = [&](Index first, Index count, Index fitted) {
    return (fit.residual.segment(first, count).squaredNorm() +
            kRounding * targets_.col(target).squaredNorm()) /
           static_cast<double>(std::max<Index>(1, count - fitted));
  };
  if (pairs_ <= size) {
    noise_[target] = misfit_[target] = std::sqrt(variance(0, rows, size));
    fit.weight = 1;
    return;
  }
  const double level = variance(pairs_, rows - pairs_, size / 2);
  const double contrast = variance(0, pairs_, size);
  noise_[target] = std::sqrt(level);
  misfit_[target] = std::sqrt(contrast);
  fit.weight = contrast > 0 ? std::clamp(level / contrast, 1.0, kMaxWeight) : 1;
}

// Backward elimination: drops the weakest column until all have their evidence.
void Regression::Prune(Matrix swept, Index target) {
  Target& fit = fits_[target];
  const Index last = swept.rows() - 1;
  std::vector<int> in(last);
  std::iota(in.begin(), in.end(), 0);
  const auto is_picked = [&](int k) { return fit.support[k] >= plain_; };
  const auto strength = [&](int k) {
    return swept(k, last) * swept(k, last) / std::abs(swept(k, k)) /
           (is_picked(k) ? Needed(fit.variance, fit.total)
                         : kWeakEvidence * fit.variance);
  };
  while (!in.empty()) {
    const bool crowded = std::ranges::count_if(in, is_picked) > kMaxPicked;
    const auto weakest = std::ranges::min_element(in, {}, [&](int k) {
      return std::pair(crowded && !is_picked(k), strength(k));
    });
    if (!crowded && strength(*weakest) >= 1) break;
    Sweep(swept, *weakest, -1);
    in.erase(weakest);
  }
  for (int& k : in) k = fit.support[k];
  fit.support = in;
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
  double criterion = 0;
  for (Index i = 0; i < targets_.cols(); ++i) {
    const double floor = kNegligible * targets_.col(i).squaredNorm() / levels;
    if (floor == 0) continue;
    criterion += levels * std::log(noise_[i] * noise_[i] + floor) +
                 contrasts * std::log(misfit_[i] * misfit_[i] + floor) +
                 kStrongEvidence * static_cast<double>(fits_[i].support.size());
  }
  return criterion;
}

Matrix Regression::Evidence(const Matrix& candidates) const {
  const Matrix rotated = Rotate(candidates);
  const Index levels = rotated.rows() - pairs_;
  const auto contrast = rotated.topRows(pairs_);
  const auto level = rotated.bottomRows(levels);
  const Matrix contrast_overlap =
      columns_.topRows(pairs_).transpose() * contrast;
  const Matrix level_overlap = columns_.bottomRows(levels).transpose() * level;
  const Vector contrast_size = contrast.colwise().squaredNorm();
  const Vector level_size = level.colwise().squaredNorm();
  Matrix evidence(candidates.cols(), targets_.cols());
  for (Index i = 0; i < targets_.cols(); ++i) {
    const Target& fit = fits_[i];
    const Matrix overlap = Matrix(
        level_overlap + fit.weight * contrast_overlap)(fit.support, Eigen::all);
    const Vector size = level_size + fit.weight * contrast_size;
    const Vector explained =
        overlap.cwiseProduct(fit.inverse * overlap).colwise().sum();
    Vector weighted = fit.residual;
    weighted.head(pairs_) *= fit.weight;
    const Vector match = rotated.transpose() * weighted;
    for (Index c = 0; c < candidates.cols(); ++c) {
      const double fresh = size[c] - explained[c];
      const double strength =
          match[c] * match[c] / fresh / Needed(fit.variance, fit.total);
      evidence(c, i) =
          fresh > 100 * kRedundant * size[c] && std::isfinite(strength)
              ? strength
              : 0;
    }
  }
  return evidence;
}

}  // namespace nlq
