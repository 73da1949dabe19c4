// The keys that don't depend on the kind of plant. They are read over the
// defaults in a spec whose description has its names.
#pragma once

#include "common/file/section.h"
#include "server/file/context.h"
#include "server/file/output_keys.h"
#include "server/plant_spec.h"

namespace nlq {

// Those that say nothing of the simulator, so that a C++ plant takes them too.
const std::vector<std::string>& TaskKeys();

// The first half: all that a kind needs in order to say what its output is. It
// leaves the description complete, and the signals and actions named.
absl::Status ReadSetting(const Section& file, const FileContext& context,
                         PlantSpec& spec);

// Names the states for expressions, and returns them.
absl::StatusOr<Quantities> NameStates(const Section& file, Vocabulary& words,
                                      const PlantSpec& spec);

// The second half: definitions, starts, noise, sensors and the cost. `natural`
// is measured unless `outputs` says otherwise, and Q weighs `weighed`. Returns
// the outputs.
absl::StatusOr<Quantities> ReadTask(const Section& file,
                                    const Quantities& natural,
                                    const Quantities& weighed,
                                    Vocabulary& words, PlantSpec& spec);

// Both, for a kind that has states and no output of its own.
absl::Status ReadSpec(const Section& file, const FileContext& context,
                      PlantSpec& spec);

}  // namespace nlq
