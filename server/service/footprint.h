// Upper estimates of the bytes that the server needs for a valid request,
// messages included. An external simulator's own memory is not counted.
#pragma once

#include "common/description.h"
#include "common/episodes.h"

namespace nlq {

size_t Footprint(const Description& plant, const StartRequest& request);
size_t Footprint(const Description& plant, const RolloutRequest& request);

}  // namespace nlq
