// A stored policy as source code that needs nothing of nlq: see docs/export.md.
#pragma once

#include <string>

#include "client/policy_file.h"
#include "common/status.h"

namespace nlq {

// C99 that defines void nlq_control(const double *x, double *u).
absl::StatusOr<std::string> ExportC(const StoredPolicy& stored);

// A Python module that defines control(x).
absl::StatusOr<std::string> ExportPython(const StoredPolicy& stored);

}  // namespace nlq
