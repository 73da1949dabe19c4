#include "common/message_size.h"

#include <algorithm>

#include "common/limits.h"

namespace nlq {
namespace {

constexpr size_t kMaxValues = kMaxArrayBytes / sizeof(double);
// Gains that are drawn take no room in a message, but both ends hold them.
constexpr size_t kMaxDrawnValues = 4 * kMaxValues;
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
          .record = request.record,
          .values_drawn = request.perturbation > 0 ? shared : 0};
}

int MaxRolloutEpisodes(const Description& plant, const RolloutShape& shape) {
  if (shape.values_shared > kMaxValues) return 0;
  const size_t steps = shape.horizon;
  const size_t returned =
      shape.record ? (steps + 1) * plant.n() + steps * (plant.p() + 1) : 0;
  const size_t sent =
      shape.values_sent + (plant.has_perturbation ? 0 : shape.values_drawn);
  return std::min({Fitting(kMaxValues - shape.values_shared, sent),
                   Fitting(kMaxValues, returned),
                   Fitting(kMaxDrawnValues, shape.values_drawn)});
}

}  // namespace nlq
