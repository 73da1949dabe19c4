#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "common/status.h"
#include "server/fmu/plan.h"

namespace nlq {

// Larger arrays, such as tables, have no names here and keep their values.
inline constexpr size_t kMaxFmuArrayElements = 10'000;
inline constexpr size_t kMaxFmuElements = 2'000'000;
inline constexpr size_t kMaxModelDescriptionBytes = 256 << 20;

struct FmuVariable {
  // Of each element: `x` for a scalar, and `x[1]` or `x[1,2]` in an array.
  std::vector<std::string> names;
  size_t columns = 1;  // The size of its last dimension.
  FmuValue value;      // Its start value, or zeros.
  std::string causality;
  // Whether a start value may be set before initialisation. Not for an input.
  bool takes_start = false;
  // Of an output that declares them: the variables that it is computed from.
  std::vector<size_t> dependencies;
  double min = 0;
  double max = 0;
};

// An unpacked FMU's modelDescription.xml.
struct ModelDescription {
  // Some elements of a variable: one, or a whole array.
  struct Part {
    size_t variable = 0;
    size_t first = 0;
    size_t count = 1;
  };

  FmuInterface interface;
  double default_step = 0;  // 0 if there is none, as for fixed_step.
  double fixed_step = 0;
  bool varies_step = false;  // Whether it says that any step size will do.
  std::vector<FmuVariable> variables;
  std::map<std::string, Part> parts;  // By name or alias.

  const FmuVariable& Named(const std::string& name) const {
    return variables[parts.at(name).variable];
  }
  // Of these names' variables, as they stand, with a place for each name.
  Selection Select(const std::vector<std::string>& names) const;
};

// An error says why this machine can't run the FMU in `folder`.
absl::StatusOr<ModelDescription> ReadModelDescription(
    const std::filesystem::path& folder);

}  // namespace nlq
