// What it takes for a loop to hold, and how finely it is analysed.
#pragma once

namespace nlq {

inline constexpr struct AnalyseThresholds {
  // The share of episodes that a policy may lose, and the normal quantile of
  // the confidence with which that is shown: 95%.
  double most_lost = 0.01;
  double confidence = 1.645;
  // "Far past the horizon" is this many horizons, and enough steps for noise to
  // average out. Noise gets more chances there, so more episodes may be lost.
  int long_horizons = 10;
  int long_steps = 2048;
  double most_lost_later = 0.05;
  // How much a mean square may rise from early in a long episode to late. A
  // random walk gives 3.5 and a steady drift 11. The cost may do neither, but
  // an output that it doesn't see may, as a vehicle's position does.
  double cost_growth = 2.5;
  double output_growth = 25;
  // A loop has settled within the horizon if a step of a long episode costs no
  // more than so many times as much.
  double settled = 1.5;
  // A model's states are followed this many times their scale.
  double farthest = 1e4;
  // A model's barrier starts this share of the way back from a limit, which
  // leaves room for its errors.
  double barrier_depth = 0.04;
  // An episode that the plant ends has reached a goal if every output is within
  // this share of the farthest that it went.
  double goal = 0.3;
  // An output is seen by the cost if it makes this share of what outputs cost,
  // and left alone if its last error has this correlation with its first.
  double seen_share = 1e-3;
  double left_alone = 0.8;
  // A response this share of another counts as none, in words for the user.
  double negligible_response = 0.1;

  // What rounding leaves of a pole on the unit circle, in a fit that is exact.
  double pole_rounding = 1e-6;
  // The frequency grid steps by this share of the way to the nearest pole.
  double frequency_step = 0.1;
  // A gain margin past this is that of an integrator, fitted a little off.
  double unlimited_gain_db = 80;
  // Episodes have plants of their own if fitting each explains this many times
  // what it would of noise. Errors that aren't white give over 1 too. What it
  // explains must also be this share of the outputs' moves.
  double varying_ratio = 4;
  double least_variation = 0.005;
  // A loop follows a setpoint if the output goes this share of the way.
  double followed_share = 0.5;
  // A step response has settled within this share, as is the custom.
  double settled_share = 0.02;
} kAnalyse;

}  // namespace nlq
