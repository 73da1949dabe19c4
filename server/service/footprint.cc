#include "server/service/footprint.h"

#include <algorithm>

#include "common/compute/tiles.h"
#include "common/limits.h"
#include "common/message_size.h"

namespace nlq {
namespace {

// An array is held as a result, as a message and as bytes.
constexpr size_t kCopies = 3;
// For the graph and the tape that a byte of an expression may become.
constexpr size_t kTapeGrowth = 512;
// A memory is also copied out of its message, and again for its Controller.
constexpr size_t kMemoryCopies = 2;

// Longer text is refused before it is parsed.
size_t TextBytes(std::span<const std::string> texts) {
  size_t bytes = 0;
  for (const std::string& text : texts) bytes += text.size();
  return std::min(bytes, kMaxBasisBytes);
}

// Episodes that are stepped together, in whole tiles.
size_t Lanes(const Description& plant, const StartRequest& request) {
  return TileCount(std::min(request.episodes(), MaxStepEpisodes(plant))) *
         size_t{kLanes};
}

size_t BatchBytes(const Plant& served, const StartRequest& request,
                  bool in_rollout) {
  const Description& plant = served.description();
  const size_t values = (2 + kCopies) * (plant.n() + plant.p() + 3) +
                        served.HiddenValues(in_rollout);
  return Lanes(plant, request) * values * sizeof(double);
}

}  // namespace

size_t Footprint(const Plant& served, const StartRequest& request) {
  return BatchBytes(served, request, false);
}

size_t Footprint(const Plant& served, const RolloutRequest& request) {
  const Description& plant = served.description();
  const RolloutShape shape = RolloutShape::Of(request, plant);
  const size_t returned = 2 + (shape.record ? (shape.horizon + size_t{1}) *
                                                  (plant.n() + plant.p() + 1)
                                            : 0);
  size_t values =
      kCopies * shape.values_shared +
      request.start.episodes() * (shape.values_sent + kCopies * returned);
  const size_t lanes = Lanes(plant, request.start);
  if (!request.SharesGains(plant) || request.perturbation > 0) {
    values += lanes * request.GainCount(plant);
  }
  size_t text = TextBytes(request.basis);
  if (request.HasMemory()) {
    // Each lane holds this step's memory and the next one's.
    values += 2 * lanes * request.memory->size() +
              kMemoryCopies * MemoryValues(request);
    text += TextBytes(request.memory->names) + TextBytes(request.memory->terms);
  }
  return BatchBytes(served, request.start, true) + values * sizeof(double) +
         kTapeGrowth * text;
}

}  // namespace nlq
