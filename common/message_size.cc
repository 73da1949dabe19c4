#include "common/message_size.h"

#include <algorithm>

#include "common/limits.h"

namespace nlq {
namespace {

constexpr size_t kMaxValues = kMaxArrayBytes / sizeof(double);
// Room for an episode's seed, or for its cost, ending and steps.
constexpr size_t kOverhead = 2;

int Fitting(size_t room, size_t values_each) {
  return static_cast<int>(
      std::min<size_t>(kMaxEpisodesPerCall, room / (values_each + kOverhead)));
}

}  // namespace

int MaxStepEpisodes(const Description& plant) {
  return Fitting(kMaxValues, std::max(plant.n(), plant.p()));
}

RolloutShape RolloutShape::Of(const RolloutRequest& request,
                              const Description& plant) {
  const size_t shared = request.gains.size() == request.GainCount(plant)
                            ? request.gains.size()
                            : 0;
  return {.horizon = request.start.horizon,
          .values_sent = (request.start.starts.size() + request.gains.size() -
                          shared + request.excitation.size()) /
                         request.start.seeds.size(),
          .values_shared = shared,
          .record = request.record};
}

int MaxRolloutEpisodes(const Description& plant, const RolloutShape& shape) {
  if (shape.values_shared > kMaxValues) return 0;
  const size_t steps = shape.horizon;
  const size_t returned =
      shape.record ? (steps + 1) * plant.n() + steps * (plant.p() + 1) : 0;
  return std::min(Fitting(kMaxValues - shape.values_shared, shape.values_sent),
                  Fitting(kMaxValues, returned));
}

}  // namespace nlq
