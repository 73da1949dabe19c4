#include "server/file/plant_file.h"

#include "common/file/field.h"

namespace {

// Such a file runs the code that it names.
bool IsExternal(const std::string& text) {
  const auto document = nlq::ParseDocument(text);
  if (!document.ok()) return false;
  const auto file = nlq::Section::Open(nlq::Field(*document, ""));
  return file.ok() && (file->Find("python") || file->Find("fmu"));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string text(data, data + size);
  if (IsExternal(text)) return 0;
  const auto plant = nlq::ParsePlant(text, "fuzz.yaml");
  if (!plant.ok()) return 0;
  const nlq::Description& description = (*plant)->description();
  const uint64_t seeds[] = {1, 2};
  nlq::RolloutRequest request{{seeds, 2}, description.basis};
  const std::vector<double> gains(request.GainCount(description), 0.1);
  request.gains = gains;
  // Whatever loads must run.
  if (!(*plant)->Rollout(request, nlq::NeverCancelled).ok()) std::abort();
  return 0;
}
