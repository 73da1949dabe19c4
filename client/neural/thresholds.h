// The sizes and rates of the neural model and of the searches on it.
#pragma once

namespace nlq {

struct NeuralOptions {
  // Networks that differ only in their seeds agree near the data and part ways
  // far from it, so a policy that suits them all doesn't rely on a guess.
  int members = 4;
  int model_width = 64;
  // Training takes about this many steps for each row, within these bounds.
  int steps_per_row = 3;
  int fewest_steps = 2000;
  int most_steps = 12000;
  float model_rate = 4e-3F;
  float weight_decay = 0.01F;
  // An error above this share of the linear fit's counts linearly, not squared,
  // so that impacts and limits don't spoil the fit elsewhere.
  float robust_error = 0.1F;
  // A simulated output stays within the range of the data, widened by this
  // share of it on each side.
  float reach = 0.15F;
  // The charge for each usual step that it would have gone further, in standard
  // deviations of the cost. An output that is held for free would let a policy
  // make one stroke for ever.
  float overshoot_price = 5;

  float brief = 0.02F;  // For this share of an episode, being held is harmless.
  // A model that has gone astray makes up a wide spread between episodes. It is
  // believed up to this share of the spread between steps, times their number.
  float widest_spread = 0.25F;

  // The terms of a policy's basis.
  int features = 32;
  // The steps that a gradient is followed through, after which a learned value
  // stands in for the rest. Longer lookaheads give chaotic gradients.
  int lookahead = 32;
  // The discount looks about this many steps ahead.
  int foresight = 150;
  int policy_steps = 1000;
  float policy_rate = 1e-2F;
  float value_rate = 5e-3F;
  // Noise on simulated actions, as a share of their usual size. It smooths the
  // cost, and keeps a policy from balancing on a knife's edge.
  float action_noise = 0.2F;

  // Random search on the model.
  int generations = 60;
  int longest_simulation = 1000;
};

inline constexpr NeuralOptions kNeural;

}  // namespace nlq
