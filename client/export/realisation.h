// A policy as the arithmetic that an export does, in a chosen precision.
#pragma once

#include <cstdint>
#include <vector>

#include "client/policy_file.h"
#include "common/compute/graph.h"
#include "common/controller.h"
#include "common/status.h"

namespace nlq {

enum class Precision : uint8_t { kDouble, kSingle };

// The nearest number of that precision.
inline double Rounded(double number, Precision precision) {
  return precision == Precision::kSingle ? static_cast<float>(number) : number;
}

// Coordinates r = from_policy z for a policy's memory, with z = to_policy r.
// Both are square, and row by row.
struct Coordinates {
  std::vector<double> from_policy, to_policy;
};

// The graph's banks are the measurements x and the stored numbers z.
//
// In single precision the memory is updated in the delta form, z += change,
// since a pole near 1 would lose its digits in the table. What rounding takes
// off each sum is carried to the next (Kahan, 1965), or an integrator would
// stall. The carries are the second half of z.
struct Realisation {
  enum Bank : uint8_t { kMeasured, kStored };

  Precision precision = Precision::kDouble;
  bool own_coordinates = false;  // Or the policy's.
  Graph graph;
  std::vector<Block> blocks;  // Of each of the graph's products.
  Nodes first;                // z, from the first x.
  Nodes actions;
  Nodes next;  // z, for the next step.
};

// `coordinates` may be null. The matrices are computed in double precision, and
// rounded only where they are used.
absl::StatusOr<Realisation> Realise(const StoredPolicy& stored,
                                    Precision precision,
                                    const Coordinates* coordinates = nullptr);

// Runs a realisation as its exported source does, rounding every operation.
class Interpreter {
 public:
  // `realisation` must outlive it.
  explicit Interpreter(const Realisation& realisation);

  // One step: the actions for the measurements `x`.
  std::vector<double> Control(const std::vector<double>& x);
  // z after the latest step.
  const std::vector<double>& stored() const { return stored_; }

 private:
  void Evaluate(const std::vector<bool>& needed, const std::vector<double>& x);
  double ProductRow(const Graph::Product& product, int row) const;
  std::vector<double> Values(const Nodes& nodes) const;

  const Realisation* realisation_;
  std::vector<bool> for_step_;
  std::vector<double> values_;  // Of each node.
  std::vector<double> stored_;
  bool started_ = false;
};

}  // namespace nlq
