// What identification decides by. Everything else follows from the data.
#pragma once

#include <algorithm>

#include "client/math/matrix.h"

namespace nlq {

inline constexpr struct IdentifyThresholds {
  // A cost this many times the usual one belongs to a loop that has run away.
  // Ordinary episodes stay well under it, and unstable ones pass it quickly.
  double runaway = 100;
  // An error matters from this share of an output's change in a step.
  double noticeable = 0.02;
  // An error with this correlation from step to step is the fit's, not noise.
  double smooth = 0.3;
  // Standard errors from which an estimate counts as real. Many are tested at
  // once, so the usual two would raise false alarms.
  double significant = 4.5;
  // Hidden states are believed if the past leaves less than this share of an
  // error: of one that may be a poor fit's, and of one that is surely noise.
  double left_of_misfit = 0.8;
  double left_of_noise = 0.98;
  // A term joins a model with hidden states if it explains this share of an
  // error's variance. Each costs a gain for every state.
  double worthwhile_term = 0.03;
  // Errors count as no smaller than this share of an output, nor a contrast's
  // as smaller than this share of the noise. Control gains nothing from more
  // precision, and exact outputs would leave the others no weight.
  double least_error = 3e-4;
  double least_contrast = 0.05;
  // Nonlinear terms are trusted this share of the data's range beyond it.
  double extrapolation = 0.3;
  // The spread given to a lone start, as a share of each output's scale. Gains
  // tuned to a single path could fail on any other, however close.
  double lone_start = 0.01;

  // Bounds on the work of a fit.
  Index search_rows = 2000;  // To choose terms on.
  Index fit_rows = 200'000;
  Index most_candidates = 2000;
  Index most_terms = 200;
  Index most_hidden_states = 24;
  Index most_hidden_terms = 10;
  Index most_signals_with_hidden_states = 40;  // Outputs and actions.
  // Parameters of a predictor. With more, its curvature is only approximated.
  Index most_curved_parameters = 200;
  Index longest_past = 32;  // Steps.
  Index most_past_columns = 240;
} kIdentify;

// The highest order that is tried. Noisy sensors need a state each.
inline Index MostHiddenStates(Index outputs) {
  return std::max(kIdentify.most_hidden_states, outputs + outputs / 4);
}

// The one test of whether a step, or an episode, ran away.
inline bool RanAway(double cost, double usual) {
  return !(cost <= kIdentify.runaway * usual);
}

}  // namespace nlq
