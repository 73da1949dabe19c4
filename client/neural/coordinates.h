#pragma once

#include <array>
#include <string>
#include <vector>

#include "client/identify/dataset.h"
#include "client/neural/network.h"

namespace nlq {

// The outputs as networks take them: the plain ones, then the cosine of each
// angle, then the sines. A step adds to the first and turns the others, so that
// a simulated angle stays on its circle and never jumps.
struct Coordinates {
  // An output that wraps, or two that are a cosine and a sine.
  struct Angle {
    int first = 0;
    int second = -1;
    double per_unit = 1;  // Radians in a unit of the one that wraps.

    bool operator==(const Angle&) const = default;
  };

  static Coordinates Find(const Description& plant, const Dataset& data);

  Index plain_count() const { return std::ssize(plain); }
  Index angle_count() const { return std::ssize(angles); }
  Index size() const { return plain_count() + 2 * angle_count(); }

  // A row for each row of outputs.
  Matrix Of(const Matrix& outputs) const;
  // Each coordinate as an expression in the outputs.
  std::vector<std::string> Expressions(const Description& plant) const;

  // What leads from each row of `from` to that of `to`: the change in each
  // plain coordinate, then in each angle.
  Matrix Increments(const Matrix& from, const Matrix& to) const;

  bool operator==(const Coordinates&) const = default;

  std::vector<int> plain;
  std::vector<Angle> angles;
};

}  // namespace nlq
