#pragma once

#include <cstdint>
#include <optional>

#include "client/diagnose/lipschitz.h"
#include "client/episode_runner.h"
#include "client/identify/dataset.h"
#include "client/identify/linear_fit.h"
#include "client/synthesise/lqg.h"
#include "common/policy.h"

namespace nlq {

struct SurveyOptions {
  uint64_t seed = 0;
  int horizon = 0;
  int episodes = 0;  // Of each policy or distance that is tried.
};

// What is seen of a plant while a policy runs on it.
struct Survey {
  Description plant;
  Policy policy;  // A linear one is given the plant's basis, with K2 = 0.
  std::vector<uint64_t> seeds;
  Experiment episodes;  // Of the policy itself, on `seeds`.
  Dataset data;         // With random actions added.
  LinearFit fit;
  absl::StatusOr<LqrSolution> lqr;
  Smoothness smoothness;

  Matrix Gains() const;
  // A - B K1 and C - B K2 of the fit.
  Matrix LinearLoop(const Matrix& gains) const;
  Matrix NonlinearLoop(const Matrix& gains) const;
  // The spectral radius of the fit's loop under the policy, linearised at the
  // setpoint with phi's slope included.
  double TangentRadius() const;
  // psi of each row.
  Matrix Features(const Matrix& states) const;
};

absl::StatusOr<Survey> SurveyPlant(EpisodeRunner& runner, const Policy& policy,
                                   const SurveyOptions& options);

}  // namespace nlq
