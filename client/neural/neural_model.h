// A model for dynamics, costs and endings that no short formula fits: an
// ensemble of networks, as in PETS (Chua et al., 2018).
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "client/identify/dataset.h"
#include "client/neural/coordinates.h"
#include "client/neural/endings.h"
#include "client/neural/network.h"

namespace nlq {

// What training changes. The rest of a model follows from the data.
struct ModelNetworks {
  // From the coordinates and the actions to the increments and the cost.
  std::vector<Network> members;
  // From the coordinates after a step to the log odds of a loss and of an
  // arrival. Unset until the plant has ended an episode.
  std::optional<Network> ending;
};

class NeuralModel {
 public:
  // One simulated step of kSamples episodes.
  struct Step {
    Samples next;
    PerSample cost;     // If the episode goes on.
    PerSample loss;     // The chance that it is lost instead,
    PerSample arrival;  // or reaches a goal.

    // For Backward.
    Network::Trace of_member;
    Network::Trace of_ending;
    Samples cosine;  // Of each angle's increment.
    Samples sine;
    Samples overshoot;      // Of each plain coordinate past its reach.
    PerSample above_least;  // 1 unless the cost was held at its least.
  };
  // The gradient of an objective in each result of a Step.
  struct Adjoint {
    Samples next;
    PerSample cost;
    PerSample loss;
    PerSample arrival;
  };

  // `plant` must have finite action limits. Networks that are given must be for
  // these coordinates.
  NeuralModel(const Description& plant, const Dataset& data,
              Coordinates coordinates, ModelNetworks networks);

  // Goes on from the networks that it has, if any.
  void Train(uint64_t seed);

  // `actions` must be within the limits.
  void Forward(int member, const Samples& states, const Samples& actions,
               Step& step) const;
  // The gradient in the states, then in the actions.
  Samples Backward(int member, const Step& step, const Adjoint& adjoint) const;

  Samples Limit(const Samples& actions) const;
  Samples DrawStarts(uint64_t seed) const;
  Samples DrawVisited(uint64_t seed) const;

  const ModelNetworks& networks() const { return networks_; }

  Coordinates coordinates;
  Endings endings;
  Matrix starts;   // In the coordinates, as is `visited`.
  Matrix visited;  // After each step.
  Scaling state_scaling;
  Scaling action_scaling;
  Scaling cost_scaling;
  PerColumn action_min;
  PerColumn action_max;

 private:
  void TrainMember(Network& network, uint64_t seed) const;
  void TrainEnding(uint64_t seed);

  ModelNetworks networks_;
  Matrix inputs_;
  Matrix targets_;
  Eigen::ArrayXf cost_counts_;  // 0 where the step ended an episode, else 1.
  PerColumn low_;               // The reach of each plain coordinate.
  PerColumn high_;
  PerColumn overshoot_price_;
  float least_cost_ = 0;
};

}  // namespace nlq
