// The keys of a plant file that give values to an FMU's variables.
#pragma once

#include <string>
#include <vector>

#include "common/file/section.h"
#include "server/fmu/model_description.h"

namespace nlq {

// Variables that a plant file gives values to.
struct FmuAssignments {
  // A real number that isn't the same in every step or episode.
  struct Varying {
    std::string name;
    Field field;
  };
  std::vector<Varying> varying;
  std::vector<std::string> constant;  // By element. The model has their values.

  // Those that vary come first.
  std::vector<std::string> Names() const;
};

absl::StatusOr<FmuAssignments> ReadFmuParameters(const Section& file,
                                                 ModelDescription& model);
// Also gives an input the signal of the same name, unless it has another value.
absl::StatusOr<FmuAssignments> ReadFmuInputs(const Section& file,
                                             ModelDescription& model);

// An error, placed at `field`, unless the FMU has a variable of that name whose
// start value can be set.
absl::Status ExpectTakesStart(const Field& field, const std::string& name,
                              const ModelDescription& model);

}  // namespace nlq
