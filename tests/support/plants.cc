#include "tests/support/plants.h"

#include "server/file/plant_file.h"

namespace nlq::testing {

std::filesystem::path SourcePath(const std::string& relative) {
  return std::filesystem::path(NLQ_SOURCE_DIR) / relative;
}

std::unique_ptr<Plant> MakePlant(const std::string& yaml) {
  return Must(ParsePlant(yaml, "test.yaml"));
}

std::unique_ptr<Plant> ExamplePlant(const std::string& name) {
  return Must(LoadPlant(SourcePath("examples/plants/" + name + ".yaml")));
}

}  // namespace nlq::testing
