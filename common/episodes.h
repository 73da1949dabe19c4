// What is asked of a plant and what it answers. plant.proto defines each field;
// arrays are flat, episode-major and in physical values.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "common/description.h"
#include "common/policy.h"

namespace nlq {

// Ordered so that the more serious of two endings compares greater.
enum class Ending : uint8_t {
  kRunning,
  kHorizon,
  kTruncated,
  kTerminated,
  kDiverged,
  kFailed,
};

// "horizon", "truncated" and so on.
const char* Name(Ending ending);

// Whether the episode ran until time was up, so that its cost is a whole one.
inline bool RanFullTime(Ending ending) {
  return ending == Ending::kHorizon || ending == Ending::kTruncated;
}

// Requests only view their arrays, which must outlive the call.
struct StartRequest {
  std::span<const uint64_t> seeds;
  int horizon = 0;                 // 0 only draws the starting states.
  std::span<const double> starts;  // E x n, or empty for the plant's own.

  int episodes() const { return static_cast<int>(seeds.size()); }
  StartRequest Slice(int first, int count) const;
};

struct RolloutRequest {
  StartRequest start;
  std::span<const std::string> basis;
  std::span<const double> gains;  // p x (n + d), or that for each episode.
  // E x horizon x p, or empty. The excited action is clipped to the limits.
  std::span<const double> excitation;
  bool record = false;
  const Memory* memory = nullptr;  // For all episodes. Null or empty for none.
  // If above 0, each episode runs PerturbedGains of this radius about `gains`.
  double perturbation = 0;

  // With a view of `policy`.
  static RolloutRequest Of(const Policy& policy, const StartRequest& start,
                           bool record = false) {
    return {start, policy.basis, policy.gains, {}, record, &policy.memory};
  }

  bool HasMemory() const { return memory != nullptr && *memory != Memory(); }
  // A copy of the basis and the memory, with no gains.
  Policy Structure() const;

  // The size of one policy's gains.
  size_t GainCount(const Description& plant) const {
    return plant.actions.size() * (plant.states.size() + basis.size());
  }
  // Whether `gains` is one set, perturbed or not.
  bool SharesGains(const Description& plant) const {
    return gains.size() == GainCount(plant);
  }
  RolloutRequest Slice(const Description& plant, int first, int count) const;
};

struct RolloutResult {
  std::vector<double> costs;  // Summed up to each episode's end.
  std::vector<Ending> endings;
  std::vector<int> steps;
  // If recorded; 0 past an episode's end.
  std::vector<double> states;      // E x (horizon + 1) x n
  std::vector<double> actions;     // E x horizon x p, as requested.
  std::vector<double> step_costs;  // E x horizon
  std::string failure;             // Why an episode failed, if one did.

  int episodes() const { return static_cast<int>(costs.size()); }
  // Transitions, plus one for each start.
  int64_t PlantSteps() const;
  void Append(const RolloutResult& more);
};

// The columns of a memory's update.
inline int UpdateWidth(const Memory& memory, const Description& plant) {
  return plant.n() + memory.size() + plant.p() +
         static_cast<int>(memory.terms.size());
}

// Each names the first thing that is wrong, with both sizes.
absl::Status Validate(const StartRequest& request, const Description& plant);
absl::Status Validate(const RolloutRequest& request, const Description& plant);
// Its names and sizes. Controller::Create also checks its terms.
absl::Status Validate(const Memory& memory, const Description& plant);
absl::Status ValidateMemoryNames(std::span<const std::string> names,
                                 const Description& plant);
absl::Status ExpectSize(const char* what, size_t expected, size_t got);

}  // namespace nlq
