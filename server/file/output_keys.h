#pragma once

#include <string>
#include <vector>

#include "common/file/section.h"
#include "server/file/vocabulary.h"
#include "server/plant_spec.h"

namespace nlq {

// Some named quantities, in a Vocabulary's graph.
struct Quantities {
  std::vector<std::string> names;
  Nodes nodes;
};

// Reads `outputs`, which replace `natural`, and all that refers to them:
// `angles`, `basis`, `measurement_noise_std` and `resolution`. Returns them.
absl::StatusOr<Quantities> ReadSensors(const Section& file, Quantities natural,
                                       Vocabulary& words, PlantSpec& spec);

}  // namespace nlq
