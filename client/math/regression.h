#pragma once

#include <memory>
#include <vector>

#include "client/math/matrix.h"

namespace nlq {

// Sparse least squares for several targets, each of which keeps only the
// columns that it needs. Columns may be redundant, and of any scale.
//
// The first `pairs` rows share their noise with the next as many. Each pair is
// turned into a level (their sum) and a contrast (their difference), and
// contrasts are weighted by how much less noisy they prove to be. So noise that
// a seed replays, in the plant or in its sensors, neither blurs nor biases the
// fit.
class Regression {
 public:
  // The first `plain` columns stay on weak evidence. The others are taken to be
  // the pick of many, and need strong evidence.
  Regression(const Matrix& columns, const Matrix& targets, Index pairs,
             Index plain);

  // Targets x columns, with 0 for a column that was dropped.
  const Matrix& coefficients() const { return coefficients_; }

  // For each target, the root mean square residual of the levels, and of the
  // contrasts (or of the levels again, if there are too few).
  const Vector& noise() const { return noise_; }
  const Vector& misfit() const { return misfit_; }
  // Whether every misfit is down to rounding.
  bool exact() const;
  // The deviance, with a charge for each coefficient: the lower, the better.
  double Criterion() const;

  // Candidates x targets: how far adding each candidate column would be past
  // the evidence that it needs. Above 1, it would stay.
  Matrix Evidence(const Matrix& candidates) const;

 private:
  struct Factor;
  struct Target {
    std::vector<int> support;
    double weight = 1;         // Of a contrast, against a level's 1.
    double better_weight = 1;  // As the residuals suggest.
    double squares = 0;        // Of the weighted residuals.
    double variance = 0;       // Of a weighted residual.
    double total = 0;          // The target's weighted sum of squares.
    // The last fit that was solved afresh, which pruning leaves as it is.
    std::shared_ptr<const Factor> factor;
    Vector residual;
  };

  Matrix Rotate(const Matrix& rows) const;
  std::vector<std::vector<int>> Alike(const std::vector<int>& targets) const;
  void Fit();
  void Solve(const std::vector<int>& targets);
  Matrix Measure(const std::vector<int>& targets);
  void Measure(int target, const Vector& residual);
  std::vector<int> Reweigh(std::vector<int> targets);
  std::vector<int> Prune(const std::vector<int>& targets);
  Vector Needed(Index target, const Vector& contrast_sizes) const;

  Index pairs_;
  Index plain_;
  Matrix columns_;  // Contrasts first, then levels.
  Matrix targets_;
  Matrix contrast_gram_;  // The columns, by the columns and then the targets.
  Matrix level_gram_;
  std::vector<Target> fits_;
  Matrix coefficients_;
  Vector noise_;
  Vector misfit_;
};

}  // namespace nlq
