// A few episodes say little about a mean cost, since it depends so much on
// their starts. A model's cost f of a start serves as a control variate:
//
//   E cost = mean over many starts of f  +  mean over episodes of (cost - f).
//
// That is unbiased however wrong the model is, if the plant drew the starts.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "client/learn/method.h"
#include "client/math/statistics.h"

namespace nlq {

struct Forecast {
  std::vector<double> of_episodes;  // f at the starts of the first episodes.
  std::vector<double> of_draws;     // And at other starts.

  // The mean of what `costs` samples. Null unless the model explains most of
  // their variance, and makes it surer than their plain mean.
  std::optional<Estimate> Sharpen(std::span<const double> costs) const;
};

// For the recorded policy, from its own starts and those that the plant drew
// for the model.
Forecast Foresee(const Model& model, const Recording& recording);

}  // namespace nlq
