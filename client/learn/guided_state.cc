#include "client/learn/guided_state.h"

#include "client/learn/json_matrices.h"
#include "client/learn/json_types.h"
#include "client/learn/thresholds.h"

namespace nlq {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TrustedRange, low, high)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Expansion, plain, picked, coefficients,
                                   range)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FittedDynamics, change, continuous, exact,
                                   periods, centres)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Actuator::Drive, backlash, rate)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Actuator, delay, drives)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Predictor, a, b, c, actuator, terms, range,
                                   innovation, contrast, initial, pairs_cancel)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(QuadraticCost, weights, slope, level,
                                   residual, doubt, criterion, exact,
                                   on_applied)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Equations, measured, hidden)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Excitation, policy, amplitude,
                                                length, longest_hold,
                                                with_triple, paired)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Synthesis, policy, chosen_terms,
                                                terminal_share, gap)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Precedent, policy, seed, outputs, last_gain,
                                   proven, replays)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Belief, mean, noise)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KnownError, along_path, of_path)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Correction, anchor, theta, known, pairs,
                                   damping, rounds, rejections, last_gain)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(GuidedState, phase, data,
                                                equations, excitation, bursts,
                                                kept_up, on_users_start, gains,
                                                identified_again, time_limit,
                                                synthesis, correction, known,
                                                precedent, proven, exact_cost)

bool GuidedState::IsTrusted() const {
  return gains.size() > 1 && gains.back() < kLearn.trusted_gain;
}

nlohmann::json ToJson(const GuidedState& state) { return state; }

GuidedState GuidedStateFromJson(const nlohmann::json& stored) {
  return stored.get<GuidedState>();
}

}  // namespace nlq
