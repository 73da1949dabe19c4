// What a worker needs in order to run a plant's rollouts by itself.
#pragma once

#include <string>

#include "server/plant_spec.h"
#include "server/workers/wiring.h"

namespace nlq {

struct WiredPlant {
  PlantSpec spec;
  Wiring wiring;
};

std::string Serialise(const WiredPlant& plant);
// The bytes must come from Serialise. The copy computes the same bits.
WiredPlant DeserialiseWiredPlant(const std::string& bytes);

}  // namespace nlq
