// What matrices and transfer functions share.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "common/file/section.h"
#include "server/file/vocabulary.h"
#include "server/simulator.h"

namespace nlq {

// A matrix in a Vocabulary's graph.
struct Coefficients {
  Coefficients(int rows, int columns)
      : columns(columns), constant(static_cast<size_t>(rows) * columns) {}
  // Its entries may vary with parameters and signals.
  static absl::StatusOr<Coefficients> Read(const Field& field, int rows,
                                           int columns, Vocabulary& words);
  // Side by side.
  static Coefficients Join(const std::vector<Coefficients>& blocks, int rows);

  void Set(const Graph& graph, int row, int column, Node value);
  bool IsZero() const;
  Nodes Times(Graph& graph, const Nodes& operand) const;

  struct Entry {
    int row;
    int column;
    Node value;
  };
  int columns;
  std::vector<double> constant;  // Row by row, with 0 where an entry varies.
  std::vector<Entry> varying;
};

// x' = A x + C phi + B u, in deviations from the operating point.
struct LinearModel {
  Coefficients a;
  Coefficients b;
  Coefficients c;
  Nodes phi;
};

// u - trim, of the actions that act.
Nodes ActionDeviations(Vocabulary& words, const PlantSpec& spec);

// Reads `time`. In continuous time the model is discretised exactly, if it is
// linear, constant and without `substeps`.
absl::StatusOr<std::unique_ptr<Simulator>> SimulateLinear(
    const Section& file, const LinearModel& model, Vocabulary& words,
    const PlantSpec& spec);

}  // namespace nlq
