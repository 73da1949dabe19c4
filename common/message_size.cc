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

size_t MemoryValues(const RolloutRequest& request) {
  if (!request.HasMemory()) return 0;
  const Memory& memory = *request.memory;
  size_t values = memory.update.size() + memory.start.size();
  for (const auto* texts : {&memory.names, &memory.terms}) {
    // One more covers the rounding, and another the tag and the length.
    for (const std::string& text : *texts) {
      values += text.size() / sizeof(double) + 2;
    }
  }
  return values;
}

RolloutShape RolloutShape::Of(const RolloutRequest& request,
                              const Description& plant) {
  const size_t shared = request.SharesGains(plant) ? request.gains.size() : 0;
  return {.horizon = request.start.horizon,
          .values_sent = (request.start.starts.size() + request.gains.size() -
                          shared + request.excitation.size()) /
                         request.start.seeds.size(),
          .values_shared = shared + MemoryValues(request),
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
