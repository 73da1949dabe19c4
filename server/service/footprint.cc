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

// Episodes that are stepped together, in whole tiles.
size_t Lanes(const Description& plant, const StartRequest& request) {
  return TileCount(std::min(request.episodes(), MaxStepEpisodes(plant))) *
         size_t{kLanes};
}

}  // namespace

size_t Footprint(const Description& plant, const StartRequest& request) {
  const size_t values = (2 + kCopies) * (plant.n() + plant.p() + 3);
  return Lanes(plant, request) * values * sizeof(double);
}

size_t Footprint(const Description& plant, const RolloutRequest& request) {
  const RolloutShape shape = RolloutShape::Of(request, plant);
  const size_t returned = 2 + (shape.record ? (shape.horizon + size_t{1}) *
                                                  (plant.n() + plant.p() + 1)
                                            : 0);
  size_t values =
      kCopies * shape.values_shared +
      request.start.episodes() * (shape.values_sent + kCopies * returned);
  if (shape.values_shared == 0) {
    values += Lanes(plant, request.start) * request.GainCount(plant);
  }
  size_t text = 0;
  for (const std::string& term : request.basis) text += term.size();
  return Footprint(plant, request.start) + values * sizeof(double) +
         kTapeGrowth * std::min(text, kMaxBasisBytes);
}

}  // namespace nlq
