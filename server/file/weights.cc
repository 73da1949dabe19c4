#include "server/file/weights.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

namespace nlq {
namespace {

// Both are relative to the diagonal, so that units don't matter. They admit a
// matrix that was rounded to six digits.
constexpr double kAsymmetry = 1e-5;
constexpr double kRounding = 1e-5;

absl::Status Symmetrise(const Field& field,
                        Eigen::Ref<Eigen::MatrixXd> weight) {
  for (Eigen::Index i = 0; i < weight.rows(); ++i) {
    for (Eigen::Index j = 0; j < i; ++j) {
      const double scale = std::sqrt(std::abs(weight(i, i) * weight(j, j)));
      if (std::abs(weight(i, j) - weight(j, i)) > kAsymmetry * scale) {
        return field.Error("expected a symmetric matrix, but entries (", j + 1,
                           ", ", i + 1, ") and (", i + 1, ", ", j + 1,
                           ") differ");
      }
      weight(i, j) = weight(j, i) = weight(i, j) / 2 + weight(j, i) / 2;
    }
  }
  return absl::OkStatus();
}

// Whether it has a Cholesky factor once its diagonal has grown a little.
bool IsSemidefinite(Eigen::MatrixXd weight) {
  for (Eigen::Index i = 0; i < weight.rows(); ++i) {
    const bool unweighted = (weight.col(i).array() == 0).all();
    weight(i, i) = unweighted ? 1 : weight(i, i) * (1 + kRounding);
  }
  const Eigen::LLT<Eigen::MatrixXd> factor(weight);
  return factor.info() == Eigen::Success && factor.matrixLLT().allFinite();
}

absl::StatusOr<std::vector<double>> ReadWeight(const Field& field, int size) {
  if (!field.IsNested()) {
    NLQ_ASSIGN_OR_RETURN(const std::vector<double> diagonal,
                         field.Numbers(size, Field::Sign::kNonNegative));
    std::vector<double> weight(diagonal.size() * size);
    for (size_t i = 0; i < diagonal.size(); ++i) {
      weight[i * (size + 1)] = diagonal[i];
    }
    return weight;
  }
  NLQ_ASSIGN_OR_RETURN(std::vector<double> weight, field.Matrix(size, size));
  Eigen::Map<Eigen::MatrixXd> matrix(weight.data(), size, size);
  NLQ_RETURN_IF_ERROR(Symmetrise(field, matrix));
  if (IsSemidefinite(matrix)) return weight;
  return field.Error(
      "expected a positive semidefinite matrix, got an indefinite one");
}

absl::Status ReadCrossWeight(const Field& field, int n, int p,
                             CostWeights& weights) {
  if (field.AsNumber() == 0) return absl::OkStatus();
  NLQ_ASSIGN_OR_RETURN(weights.n, field.Matrix(n, p));
  using Map = Eigen::Map<const Eigen::MatrixXd>;
  const Map transposed(weights.n.data(), p, n);
  Eigen::MatrixXd whole(n + p, n + p);
  whole << Map(weights.q.data(), n, n), transposed.transpose(), transposed,
      Map(weights.r.data(), p, p);
  if (IsSemidefinite(whole)) return absl::OkStatus();
  return field.Error(
      "it is too large for Q and R: [Q N; N' R] is indefinite, so the cost can "
      "be negative");
}

}  // namespace

absl::StatusOr<CostWeights> ReadWeights(const Section& file, int n, int p) {
  NLQ_ASSIGN_OR_RETURN(const Field q, file.Require("Q"));
  NLQ_ASSIGN_OR_RETURN(const Field r, file.Require("R"));
  CostWeights weights;
  NLQ_ASSIGN_OR_RETURN(weights.q, ReadWeight(q, n));
  NLQ_ASSIGN_OR_RETURN(weights.r, ReadWeight(r, p));
  if (const auto cross = file.Find("N")) {
    NLQ_RETURN_IF_ERROR(ReadCrossWeight(*cross, n, p, weights));
  }
  // Where R is singular, only Q can tell one action from another.
  const Eigen::Map<const Eigen::MatrixXd> action_weight(weights.r.data(), p, p);
  if (std::ranges::count(weights.q, 0) == std::ssize(weights.q) &&
      action_weight.llt().info() != Eigen::Success) {
    return r.Error("it is singular and Q is 0, so no policy is the best");
  }
  return weights;
}

}  // namespace nlq
