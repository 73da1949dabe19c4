#pragma once

#include <string>
#include <vector>

namespace nlq {

// What a controller carries from step to step: an observer's state, integrators
// or past actions. With y the plant's outputs and u the action as applied,
//
//   z  = start (y - setpoint, 1)                          at the first step,
//   z' = update (y - setpoint, z, u - trim, terms(y, z, u))    after each one.
struct Memory {
  std::vector<std::string> names;  // Of the m entries of z.
  std::vector<std::string> terms;  // t expressions in outputs, names, actions.
  std::vector<double> update;      // Row by row: m x (n + m + p + t).
  std::vector<double> start;       // Row by row: m x (n + 1).

  int size() const { return static_cast<int>(names.size()); }
  bool operator==(const Memory&) const = default;
};

// u = trim - K1 (y - setpoint) - K2 phi(y, z), about a plant's operating point.
struct Policy {
  // The d terms of phi, in the physical outputs and the memory's names.
  std::vector<std::string> basis;
  std::vector<double> gains;  // [K1 K2] row by row: p x (n + d).
  Memory memory;              // Empty in a static policy.

  bool operator==(const Policy&) const = default;
};

}  // namespace nlq
