#include "common/features.h"

#include "common/compute/tape.h"
#include "common/expression.h"

namespace nlq {

absl::StatusOr<Nodes> AddFeatures(const Description& plant,
                                  std::span<const std::string> basis,
                                  const Nodes& x, Graph& graph) {
  NLQ_ASSIGN_OR_RETURN(const Nodes phi,
                       ParseBasis(basis, plant.states, x, graph));
  Nodes psi = graph.Shift(x, -1, plant.setpoint);
  psi.insert(psi.end(), phi.begin(), phi.end());
  return psi;
}

absl::StatusOr<std::vector<double>> EvaluateFeatures(
    const Description& plant, std::span<const std::string> basis,
    std::span<const double> states) {
  Graph graph;
  NLQ_ASSIGN_OR_RETURN(
      const Nodes psi,
      AddFeatures(plant, basis, graph.Inputs(0, plant.n()), graph));
  const Tape tape(graph, {psi});
  const int count = static_cast<int>(states.size() / plant.n());
  Tiles in(plant.n(), count);
  Tiles out(static_cast<int>(psi.size()), count);
  in.Read(states);
  for (int k = 0; k < in.tile_count(); ++k) {
    tape.Run({in.tile(k)}, {out.tile(k)});
  }
  std::vector<double> features(psi.size() * count);
  out.Write(features);
  return features;
}

}  // namespace nlq
