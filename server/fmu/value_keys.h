// The keys of a plant file that give values to an FMU's variables.
#pragma once

#include <string>
#include <vector>

#include "common/file/section.h"
#include "server/fmu/model_description.h"

namespace nlq {

// Each writes its key's values into `model`, and returns the names of the
// elements that were set.
absl::StatusOr<std::vector<std::string>> ReadFmuParameters(
    const Section& file, ModelDescription& model);
absl::StatusOr<std::vector<std::string>> ReadFmuInputs(const Section& file,
                                                       ModelDescription& model);

// An error, placed at `field`, unless the FMU has a variable of that name whose
// start value can be set.
absl::Status ExpectTakesStart(const Field& field, const std::string& name,
                              const ModelDescription& model);

}  // namespace nlq
