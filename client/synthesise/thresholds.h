// What synthesis decides by. Shares of the tolerance add up to less than 1, so
// that a run can meet it.
#pragma once

#include "client/math/matrix.h"

namespace nlq {

inline constexpr struct SynthesiseThresholds {
  // What a basis term, and memory as a whole, must gain to be added, and what
  // fewer states of memory may cost, in tolerances.
  double worthwhile_term = 0.3;
  double worthwhile_memory = 1;
  double price_of_less_memory = 0.1;
  // What a margin against harsher episodes may cost, in tolerances, and how
  // much farther out their starts and noise are.
  double price_of_margin = 0.4;
  double harsher = 1.4;
  // The margins, in dB and degrees, that a loop is given unasked, for at most
  // this share of the tolerance or of the gap that noise leaves open. That gap
  // is only estimated, so it counts up to a limit.
  double usual_gain_margin = 6;
  double usual_phase_margin = 30;
  double share_for_margins = 0.5;
  double widest_noise_gap = 0.01;
  // Short of those margins, they must grow by this factor to be paid for.
  double worthwhile_margin = 1.1;
  // A margin is designed this many times its goal, for the model's errors.
  double spare_margin = 1.005;
  // Once a policy holds with room to spare, what saving one more episode may
  // cost, in usual episodes.
  double price_of_episode = 10;
  // The tolerance on the way to a policy that is then refined.
  double rough = 0.03;
  // After a step that gains this share of the cost, coordinates are set anew.
  double far_step = 0.3;
  // An episode's gradient is cut to this many times its loss. Only chaos is
  // steeper.
  double steepest = 100;
  // The part of an episode that makes this share of its cost is the busy part.
  double busy_share = 0.9;

  // Bounds on the work, in ModelSimulator::Work's units: of one pass over a
  // sample, and of a search without gradients, which suits few gains only.
  double pass_work = 1.5e9;
  double search_work = 1e10;
  Index most_searched_gains = 24;
  Index most_episodes = 65'536;

  // Searches for another minimum, from gains that cost about radius^2 more.
  // With many gains, so few random directions would find none.
  Index restarts = 6;
  double restart_radius = 0.4;
  Index most_restarted_gains = 8;
  // A noisy rig can't test new basis terms, which may rest on terms that were
  // fitted to noise. So together they must save this share of the cost.
  double untested_terms = 0.02;
  // A policy is given up for one whose long episodes cost this share less.
  double clearly_better = 0.15;
} kSynthesise;

}  // namespace nlq
