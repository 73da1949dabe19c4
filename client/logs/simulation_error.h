// Fits a predictor's free run to a log: the output-error method.
#pragma once

#include <utility>
#include <vector>

#include "client/identify/predictor.h"

namespace nlq {

// Its parameters are the first states, C and B. With B's columns for the
// outputs free, the free run reaches every nearby system though A stays.
struct FreeRunTrial {
  Predictor predictor;
  Matrix firsts;  // A column for each episode.
  double squares = INFINITY;
  double persistence = 0;  // Of the errors, from step to step.

  Index parameters() const {
    return firsts.size() + predictor.c.size() + predictor.b.size();
  }
};

class SimulationFit {
 public:
  // On the longest episodes, with the actions as `actuator` passes them on.
  SimulationFit(const Description& plant, const Dataset& data,
                const Actuator& actuator);

  bool has_data() const { return rows_ > 0; }

  // If the predictor's first state has no covariance, it stays at 0.
  FreeRunTrial Start(const Predictor& predictor) const;
  // By Levenberg-Marquardt.
  FreeRunTrial Descend(FreeRunTrial trial, int iterations) const;
  // The best of `trial` with one of the candidates added.
  FreeRunTrial Widen(const FreeRunTrial& trial, const Terms& candidates) const;
  // By Akaike's criterion, where errors that persist count as few samples.
  bool Beats(const FreeRunTrial& trial, const FreeRunTrial& other,
             Index more_parameters) const;

 private:
  void Score(FreeRunTrial& trial) const;
  std::pair<Matrix, Vector> Linearise(const FreeRunTrial& trial) const;
  Matrix Errors(const FreeRunTrial& trial, const Vector& nudges) const;

  const Description& plant_;
  Vector scale_;
  std::vector<Matrix>
      episodes_;  // Deviations of the outputs, then the actions.
  Index rows_ = 0;
};

// Gives a predictor the filter that predicts best one step ahead, and leaves
// its free run as it is. Returns Schwarz's criterion.
double RetuneFilter(const Description& plant, const Dataset& data,
                    Predictor& predictor);

}  // namespace nlq
