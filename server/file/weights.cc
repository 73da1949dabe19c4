#include "server/file/weights.h"

#include <Eigen/Cholesky>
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

// Whether it has a Cholesky factor once its diagonal has grown by `slack`.
bool IsPositive(Eigen::MatrixXd weight, double slack) {
  for (Eigen::Index i = 0; i < weight.rows(); ++i) {
    const bool unweighted = slack > 0 && (weight.col(i).array() == 0).all();
    weight(i, i) = unweighted ? 1 : weight(i, i) * (1 + slack);
  }
  const Eigen::LLT<Eigen::MatrixXd> factor(weight);
  return factor.info() == Eigen::Success && factor.matrixLLT().allFinite();
}

absl::StatusOr<std::vector<double>> ReadWeight(const Field& field, int size,
                                               bool definite) {
  if (!field.IsNested()) {
    NLQ_ASSIGN_OR_RETURN(
        const std::vector<double> diagonal,
        field.Numbers(size, definite ? Field::Sign::kPositive
                                     : Field::Sign::kNonNegative));
    std::vector<double> weight(diagonal.size() * size);
    for (size_t i = 0; i < diagonal.size(); ++i) {
      weight[i * (size + 1)] = diagonal[i];
    }
    return weight;
  }
  NLQ_ASSIGN_OR_RETURN(std::vector<double> weight, field.Matrix(size, size));
  Eigen::Map<Eigen::MatrixXd> matrix(weight.data(), size, size);
  NLQ_RETURN_IF_ERROR(Symmetrise(field, matrix));
  if (IsPositive(matrix, definite ? -1e-14 : kRounding)) return weight;
  return field.Error(definite ? "expected a positive definite matrix, got one "
                                "that is singular or indefinite"
                              : "expected a positive semidefinite matrix, got "
                                "an indefinite one");
}

}  // namespace

absl::StatusOr<CostWeights> ReadWeights(const Section& file,
                                        const Description& plant) {
  NLQ_ASSIGN_OR_RETURN(const Field q, file.Require("Q"));
  NLQ_ASSIGN_OR_RETURN(const Field r, file.Require("R"));
  CostWeights weights;
  NLQ_ASSIGN_OR_RETURN(weights.q, ReadWeight(q, plant.n(), false));
  NLQ_ASSIGN_OR_RETURN(weights.r, ReadWeight(r, plant.p(), true));
  return weights;
}

}  // namespace nlq
