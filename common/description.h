#pragma once

#include <string>
#include <vector>

#include "common/status.h"

namespace nlq {

// One interval a state or action. An open side is infinite.
struct Bounds {
  std::vector<double> min;
  std::vector<double> max;

  static Bounds Unlimited(int size);
  bool operator==(const Bounds&) const = default;
};

// All that a plant makes public. See DescribeResponse in plant.proto.
struct Description {
  std::string plant_id;
  std::string name;
  std::vector<std::string> states;
  std::vector<std::string> actions;
  std::vector<std::string> basis;
  int horizon = 0;  // 0 if none is published.
  double dt = 0;    // 0 if unknown.
  std::vector<double> setpoint;
  std::vector<double> trim;
  Bounds action_limit;
  Bounds state_limit;
  bool replayable = true;
  int max_episodes = 0;  // 0 for no limit.
  bool accepts_starts = false;
  bool has_rollout = false;
  bool has_memory = false;  // Whether that Rollout runs a policy with memory.
  // The states that wrap to (-pi, pi], in increasing order. So does their
  // distance from the setpoint.
  std::vector<int> angles;
  bool has_perturbation = false;  // Whether its Rollout draws perturbed gains.

  int n() const { return static_cast<int>(states.size()); }
  int p() const { return static_cast<int>(actions.size()); }
  // The states, then the actions.
  std::vector<std::string> Names() const;
  std::vector<std::string> AngleNames() const;
  bool operator==(const Description&) const = default;
};

// Whether they differ at most in the calls that their servers offer, which
// change no result.
bool IsSamePlant(Description a, const Description& b);

// Fills each empty operating point or limit with its default, and checks all
// names, sizes and values. Every Plant's description has been through this.
absl::Status Complete(Description& plant);

}  // namespace nlq
