#include "client/policy_file.h"

#include "tests/fuzz/require.h"

namespace nlq {
namespace {

void Try(const std::string& text, const Description* plant) {
  const auto stored = ParsePolicy(text, plant);
  if (!stored.ok()) {
    RequirePlaced(stored.status(), "line ");
    return;
  }
  // Whatever loads must survive being saved.
  const auto again = ParsePolicy(
      FormatPolicyFile(stored->plant, stored->policy, 0, stored->verdict),
      nullptr);
  Require(again.ok() && again->policy == stored->policy &&
              again->verdict.has_value() == stored->verdict.has_value() &&
              again->plant.action_limit == stored->plant.action_limit,
          again.status());
}

}  // namespace
}  // namespace nlq

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string text(data, data + size);
  nlq::Try(text, nullptr);
  nlq::Description plant{.states = {"x0", "x1"},
                         .actions = {"u0"},
                         .basis = {"sin(x0)"},
                         .dt = 0.1};
  nlq::RequireOk(nlq::Complete(plant));
  nlq::Try(text, &plant);
  return 0;
}
