#pragma once

#include <string>
#include <vector>

namespace nlq {

// u = trim - K1 (x - setpoint) - K2 phi(x), about a plant's operating point.
struct Policy {
  std::vector<std::string> basis;  // The d terms of phi, in physical states.
  std::vector<double> gains;       // [K1 K2] row by row: p x (n + d).

  bool operator==(const Policy&) const = default;
};

}  // namespace nlq
