#pragma once

#include <optional>
#include <vector>

#include "common/compute/tape.h"
#include "server/formula.h"
#include "server/plant_spec.h"

namespace nlq {

// A plant whose equations are known to the server.
struct Dynamics {
  // The next state or, in continuous time, the derivative.
  Formula right_side;
  bool continuous = false;
  int substeps = 1;  // RK4 steps in one sample time.
};

// Advances tiles by one sample time, with the actions and signals held.
class Stepper {
 public:
  Stepper(const Dynamics& dynamics, const PlantSpec& spec);

  // `drive` is an Actuation's. `next` must not overlap the others.
  void Step(const Row* states, const Row* drive, const Row* exogenous,
            Row* next) const;
  // As Tape::Work.
  size_t Work() const;

 private:
  // A Stretch, in equal substeps.
  struct Part {
    Tape tape;
    int substeps;
    double begin;
    double substep_time;
  };

  std::vector<Part> parts_;
  int substeps_ = 0;  // Of all parts.
  int n_;
  bool timed_;
};

}  // namespace nlq
