// What the experiments on a plant are sized by.
#pragma once

#include <cstdint>

#include "client/math/matrix.h"

namespace nlq {

inline constexpr struct LearnThresholds {
  // The probe. Units are unknown, so it begins with actions this small, or this
  // share of their range on a rig, whose episodes are too dear to creep up by.
  double first_amplitude = 1e-6;
  double first_share_of_range = 0.05;
  // For a plant that rests at its setpoint, and so shows no scale.
  double unguided_amplitude = 1e-2;
  // Growth in a stage, at most, and while noise may be hiding an effect.
  double fastest_growth = 300;
  double blind_growth = 10;
  // Later rounds that may grow so too, while no policy holds on the model.
  int blind_rounds = 4;
  // A step of excitation should move an output by this share of its spread.
  double nudge = 0.2;
  // How long an action may take to show before it counts as having no effect.
  int longest_dead_time = 64;

  // Excitation adds this share to an episode's cost if pairs cancel the noise,
  // and this share if it has noise to stand out from. Its size and length grow
  // by no more than `round_growth` a round, lest the model is wrong.
  double gentle_effort = 0.2;
  double strong_effort = 2;
  int round_growth = 3;
  // A rig has few steps and no pairs, so its excitation is stronger still, for
  // as long as its outputs go less than this share of the way to their limits.
  double rig_effort = 7;
  double ample_room = 0.5;
  // A trial has gone astray if it loses this share of its steps.
  double astray = 0.4;
  // A model may take over from --start once new data gain less than this.
  double trusted_gain = 0.05;
  // New data change little if they gain less than this share of the tolerance.
  // Within few steps that may be luck, unless the fit is exact.
  double calm = 0.2;
  int64_t few_steps = 4000;

  // The steps that the default tolerance is worth, on a simulator and on a rig.
  // A run goes past them only while the plant's gradient finds gains of so many
  // tolerances.
  double large_gain = 20;
  double simulator_steps = 29'000;
  double rig_steps = 5000;
  int rig_episodes = 50;
  int longest_on_rig = 800;  // Steps in an episode, where the loop is slow.
  Index most_numbers = 1'500'000;  // In the data.

  // With no horizon, or a very long one, how many steps are enough to simulate.
  int endless_horizon = 1000;
  int long_horizon = 5000;

  // Gradients on the plant. A perturbed episode costs about radius^2 more,
  // which is far above float32 rounding.
  double radius = 0.07;
  double unpaired_radius = 0.36;  // It has noise to overcome too.
  double significant = 3.5;       // Standard errors.
  Index fewest_pairs = 3;         // To test an accurate model.
  Index usual_pairs = 12;
  // One pair tests an exact model. Its squared error is so many times below the
  // mean with a chance of 2.5%.
  double luck_of_one_pair = 1000;

  // The plant bears a model out if its errors on fresh episodes are within this
  // factor of those in the data, and its costs of the model's.
  double error_factor = 2;

} kLearn;

}  // namespace nlq
