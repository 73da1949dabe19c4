#include "server/file/plant_file.h"

#include "common/rpc/wire.h"
#include "server/file/external_keys.h"
#include "tests/fuzz/require.h"

namespace nlq {
namespace {

// Such a file runs the code that it names, so only its wiring is read. False if
// it is of another kind.
bool TryExternal(const std::string& text) {
  const auto document = ParseDocument(text);
  if (!document.ok()) return false;
  const auto file = Section::Open(Field(*document, ""));
  if (!file.ok() || !(file->Find("python") || file->Find("fmu"))) return false;
  const Variables variables{.outputs = {"x0", "zone.T", "der(x)", "w[1,2]"},
                            .inputs = {"u0", "fan.on"},
                            .vectors = file->Find("python").has_value()};
  Description plant;
  const auto wiring = ReadWiring(*file, variables, plant);
  if (wiring.ok()) {
    RequireOk(Complete(plant));
  } else {
    RequirePlaced(wiring.status(), "line ");
  }
  return true;
}

// Whatever loads must reach a client as it is, and run.
void Use(Plant& plant) {
  const Description& description = plant.description();
  v1::DescribeResponse message;
  ToWire(description, message);
  v1::DescribeResponse parsed;
  Require(parsed.ParseFromString(message.SerializeAsString()));
  const auto received = FromWire(parsed);
  Require(received.ok() && *received == description, received.status());

  const uint64_t seeds[] = {1, 2};
  RolloutRequest request{{seeds, 2}, description.basis};
  const std::vector<double> gains(request.GainCount(description), 0.1);
  request.gains = gains;
  RequireOk(plant.Rollout(request, NeverCancelled).status());
}

}  // namespace
}  // namespace nlq

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string text(data, data + size);
  if (nlq::TryExternal(text)) return 0;
  // A recorded signal would open whatever path the fuzzer has made up.
  if (text.contains("column")) return 0;
  if (const auto plant = nlq::ParsePlant(text, "fuzz.yaml"); plant.ok()) {
    nlq::Use(**plant);
  } else {
    nlq::RequirePlaced(plant.status(), "fuzz.yaml: line ");
  }
  return 0;
}
