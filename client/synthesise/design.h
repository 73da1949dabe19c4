#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "client/analyse/simulator.h"
#include "client/synthesise/riccati.h"

namespace nlq {

// What a controller is designed for.
struct Specification {
  int horizon = 0;
  // Whether the cost runs for ever. The horizon is then only how far it is
  // simulated, and the cost to go stands for the rest.
  bool endless = false;
  double tolerance = 0;
  uint64_t seed = 0;          // Of the simulated episodes.
  bool undiscounted = false;  // Whether the baseline must be the true LQG.
};

// A model and a specification, with what every search on them starts from.
struct Design : Specification {
  // The model must outlive this.
  Design(const Model& of, const Specification& specification);

  // If the cost is endless, the weight of the last state and memory.
  Matrix TerminalWeight(const Policy& policy) const;
  // As many episodes as a pass over them is worth, up to `most`.
  Scenarios Sample(const Policy& policy, Index most, double scale = 1) const;
  Performance Perform(const Policy& policy, Index most = 512) const;
  // Whether the loop stays bounded, and keeps most episodes. It is a quick
  // test.
  bool StaysUp(const Policy& policy) const;
  // The best of `candidates`, where one that stays up beats one that doesn't.
  Policy Best(const std::vector<Policy>& candidates) const;

  const Model* model;
  // The LQR solution of the model's linearisation and the LQG policy, if there
  // is one.
  std::optional<LqrSolution> regulator;
  std::optional<Policy> baseline;
};

// Whether `a` beats `b` on the same episodes. Losing clearly fewer wins at any
// cost, until very few are lost. Losing more never does.
bool Better(const Performance& a, const Performance& b);
// What `a` costs more than `b`, as a share, on the episodes that both keep.
double Excess(const Performance& a, const Performance& b);

}  // namespace nlq
