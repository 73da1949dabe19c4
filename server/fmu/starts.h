// Which of a plant's states an FMU lets an episode start from.
#pragma once

#include <string>
#include <vector>

#include "common/file/section.h"
#include "server/fmu/model_description.h"
#include "server/plant_spec.h"
#include "server/simulator.h"
#include "server/workers/wiring.h"

namespace nlq {

// For each state, the variable that takes its start value, or "": that of
// `start_variables`, or else the one that the state is read from.
absl::StatusOr<std::vector<std::string>> ReadStartVariables(
    const Section& file, const ModelDescription& model, const Wiring& wiring,
    const Description& plant);

// Tries the FMU out, since a start value may be only a guess, or be overridden.
// Sets accepts_starts, and refuses a file that asks for more than the FMU does.
absl::Status TryStarts(const Section& file,
                       const std::vector<std::string>& variables,
                       Simulator& simulator, PlantSpec& spec);

}  // namespace nlq
