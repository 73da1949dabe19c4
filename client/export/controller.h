// A stored policy as source code that needs nothing of nlq: see docs/export.md.
#pragma once

#include <string>

#include "client/policy_file.h"
#include "common/status.h"

namespace nlq {

// C99 that defines nlq_control and nlq_reset, and for a policy with memory also
// nlq_start and nlq_step.
absl::StatusOr<std::string> ExportC(const StoredPolicy& stored);

// A Python module that defines control, reset and the class Controller.
absl::StatusOr<std::string> ExportPython(const StoredPolicy& stored);

}  // namespace nlq
