// Upper estimates of the bytes that the server needs for a valid request,
// messages included. An external simulator's own memory is not counted.
#pragma once

#include "common/plant.h"

namespace nlq {

size_t Footprint(const Plant& served, const StartRequest& request);
size_t Footprint(const Plant& served, const RolloutRequest& request);

}  // namespace nlq
