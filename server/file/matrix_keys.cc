#include "server/file/matrix_keys.h"

#include "common/features.h"
#include "common/limits.h"
#include "server/file/dynamics_keys.h"

namespace nlq {
namespace {

absl::StatusOr<bool> IsContinuous(const Section& file) {
  const std::optional<Field> time = file.Find("time");
  if (!time) {
    const std::optional<Field> dt = file.Find("dt");
    if (!dt || dt->IsNull()) return false;
    return dt->Error(
        "matrices with a sample time are ambiguous: add 'time: discrete' if "
        "they give the next state, or 'time: continuous' for its derivative");
  }
  const std::string& text = time->value().text;
  if (text != "discrete" && text != "continuous") {
    return time->Expected("discrete or continuous");
  }
  return text == "continuous";
}

absl::StatusOr<std::vector<double>> ReadC(const Section& file, int n, int d) {
  const std::optional<Field> field = file.Find("C");
  if (!field) return std::vector<double>(static_cast<size_t>(n) * d);
  absl::StatusOr<std::vector<double>> c = field->Matrix(n, d);
  if (c.ok()) return c;
  return BadInput(c.status().message(),
                  ". C is not an output matrix: it multiplies the basis, in "
                  "x' = A x + C phi(x) + B u, and has a row for each state and "
                  "a column for each of the ",
                  d,
                  " basis terms. Every state is measured; to weigh outputs "
                  "y = C x, give Q = C' C");
}

// [A C B], which multiplies (x - setpoint, phi(x), u - trim).
absl::StatusOr<std::vector<double>> ReadMatrices(const Section& file,
                                                 const Field& a_field,
                                                 const Field& b_field,
                                                 const Description& plant) {
  const int n = plant.n();
  NLQ_ASSIGN_OR_RETURN(const auto a, a_field.Matrix(n, n));
  NLQ_ASSIGN_OR_RETURN(const auto b, b_field.Matrix(n, plant.p()));
  NLQ_ASSIGN_OR_RETURN(const auto c,
                       ReadC(file, n, static_cast<int>(plant.basis.size())));
  std::vector<double> joined;
  for (int row = 0; row < n; ++row) {
    for (const std::vector<double>* block : {&a, &c, &b}) {
      const auto width = static_cast<ptrdiff_t>(block->size() / n);
      const auto first = block->begin() + row * width;
      joined.insert(joined.end(), first, first + width);
    }
  }
  return joined;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Simulator>> ReadMatrixPlant(const Section& file,
                                                           PlantSpec& spec) {
  NLQ_ASSIGN_OR_RETURN(const Field a, file.Require("A"));
  NLQ_ASSIGN_OR_RETURN(const Field b, file.Require("B"));
  const int n = a.Count();
  // With the rows read first, a fault in them isn't blamed on another key.
  if (n > 0 && n <= kMaxStates) NLQ_RETURN_IF_ERROR(a.Matrix(n, n).status());
  const int p = b.IsNested() ? b.Items()[0].Count() : n == 1 ? b.Count() : 1;
  NLQ_RETURN_IF_ERROR(ReadKnownPlant(file, {a, n}, {b, p}, spec));
  const Description& plant = spec.description;
  NLQ_ASSIGN_OR_RETURN(const auto matrix, ReadMatrices(file, a, b, plant));
  NLQ_ASSIGN_OR_RETURN(const bool continuous, IsContinuous(file));
  const auto right_side = [&](Graph& graph, const Nodes& x,
                              const Nodes& u) -> absl::StatusOr<Nodes> {
    NLQ_ASSIGN_OR_RETURN(Nodes operand,
                         AddFeatures(plant, plant.basis, x, graph));
    const Nodes du = graph.Shift(u, -1, plant.trim);
    operand.insert(operand.end(), du.begin(), du.end());
    const Nodes side = graph.Multiply(matrix, operand);
    return continuous ? side : graph.Shift(side, 1, plant.setpoint);
  };
  return Simulate(file, spec, {right_side, continuous});
}

}  // namespace nlq
