#pragma once

#include <functional>

#include "common/compute/graph.h"
#include "common/compute/tape.h"
#include "common/description.h"
#include "common/status.h"

namespace nlq {

// A plant whose equations are known to the server.
struct Dynamics {
  // Adds the right side to a graph, for physical states x and actions u: the
  // next state or, in continuous time, the derivative.
  std::function<absl::StatusOr<Nodes>(Graph&, const Nodes& x, const Nodes& u)>
      right_side;
  bool continuous = false;
  int substeps = 1;  // RK4 steps in one sample time.
};

// Advances tiles by one sample time, with the action held.
class Stepper {
 public:
  static absl::StatusOr<Stepper> Compile(const Dynamics& dynamics,
                                         const Description& plant);

  // `next` must not overlap the others.
  void Step(const Row* states, const Row* actions, Row* next) const;
  // As Tape::Work.
  size_t Work() const { return tape_.Work() * substeps_; }

 private:
  Stepper(Tape tape, int n, int substeps)
      : tape_(std::move(tape)), n_(n), substeps_(substeps) {}

  Tape tape_;
  int n_;
  int substeps_;
};

}  // namespace nlq
