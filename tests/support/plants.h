// Plants for tests, in process.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>

#include "common/plant.h"

namespace nlq::testing {

// The value, or a failure of the test with the error's message.
template <typename Value>
Value Must(absl::StatusOr<Value> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

// "" if the status is OK.
inline std::string Message(const absl::Status& status) {
  return std::string(status.message());
}

// A path in the checkout, such as "examples/plants".
std::filesystem::path SourcePath(const std::string& relative);

// From the text of a plant file.
std::unique_ptr<Plant> MakePlant(const std::string& yaml);
// From examples/plants/NAME.yaml.
std::unique_ptr<Plant> ExamplePlant(const std::string& name);

}  // namespace nlq::testing
