#include "client/learn/guided_state.h"

#include <algorithm>
#include <cstring>

#include "client/learn/json_types.h"
#include "common/random.h"

// Matrices are most of a checkpoint, so their numbers are stored as raw bytes.
template <int kColumns>
struct nlohmann::adl_serializer<
    Eigen::Matrix<double, Eigen::Dynamic, kColumns>> {
  using Value = Eigen::Matrix<double, Eigen::Dynamic, kColumns>;

  static void to_json(json& stored, const Value& value) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(value.data());
    stored = {value.rows(), value.cols(),
              json::binary(std::vector<uint8_t>(
                  bytes, bytes + value.size() * sizeof(double)))};
  }
  static void from_json(const json& stored, Value& value) {
    value.setZero(stored.at(0).get<Eigen::Index>(),
                  stored.at(1).get<Eigen::Index>());
    const auto& bytes = stored.at(2).get_binary();
    std::copy_n(bytes.begin(),
                std::min(bytes.size(), value.size() * sizeof(double)),
                reinterpret_cast<uint8_t*>(value.data()));
  }
};

namespace nlq {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Lag, direct, memory)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Dataset, states, actions, excitation, next,
                                   costs, times, twins, starts, exits, lag)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Expansion, plain, picked, coefficients, low,
                                   high)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FittedDynamics, change, continuous, exact)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Excitation, policy, amplitude, length)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Belief, mean, noise)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tilt, slope, path)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Correction, anchor, theta, tilt, pairs,
                                   began, damping, rounds, rejections)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GuidedState, data, dynamics, excitation,
                                   bursts, terminal_share, calm_rounds,
                                   basis_chosen, chosen_terms, last_progress,
                                   remodelled, time_limit, correction)

nlohmann::json ToJson(const GuidedState& state) { return state; }

GuidedState GuidedStateFromJson(const nlohmann::json& stored) {
  return stored.get<GuidedState>();
}

uint64_t Iteration::Seed(uint64_t use) const {
  return DeriveSeed(ModelSeed(), 1 + progress.iteration, use);
}

uint64_t Iteration::ModelSeed() const {
  constexpr uint64_t kStream = 0x67756964;
  return DeriveSeed(options.seed, kStream);
}

int64_t Iteration::Spendable() const {
  constexpr int64_t kAssessedEpisodes = 16;
  const int64_t reserve = std::min(options.max_steps.value_or(0) / 4,
                                   kAssessedEpisodes * (progress.horizon + 1));
  return std::max<int64_t>(0, runner.steps_left() - reserve);
}

double Iteration::Thoroughness() const {
  return std::max(0.2, LearnOptions().tolerance / options.tolerance);
}

absl::Status Iteration::Rebuild() const {
  NLQ_ASSIGN_OR_RETURN(model, BuildModel(runner.description(), state.dynamics,
                                         state.data, ModelSeed()));
  return absl::OkStatus();
}

}  // namespace nlq
