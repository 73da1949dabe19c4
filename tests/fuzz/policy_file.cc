#include "client/policy_file.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto stored = nlq::ParsePolicy({data, data + size}, nullptr);
  if (!stored.ok()) return 0;
  // Whatever loads must survive being saved.
  const auto again = nlq::ParsePolicy(
      nlq::FormatPolicyFile(stored->plant, stored->policy, 0), &stored->plant);
  if (!again.ok() || again->policy != stored->policy) std::abort();
  return 0;
}
