// A stored policy as source code that needs nothing of nlq: see docs/export.md.
#pragma once

#include <string>
#include <vector>

#include "client/export/realisation.h"
#include "client/export/test_vectors.h"
#include "client/policy_file.h"

namespace nlq {

struct CStyle {
  Precision precision = Precision::kDouble;
  // Of every name, and in capitals of every macro. It must be an identifier.
  std::string prefix = "nlq";
};

// C99 that defines nlq_control and nlq_reset, and for a policy with memory also
// nlq_start and nlq_step. `notes` are sentences for the comment at its top.
std::string ExportC(const StoredPolicy& stored, const Realisation& realisation,
                    const CStyle& style, const std::vector<std::string>& notes);

// What declares those, for C and C++.
std::string ExportHeader(const StoredPolicy& stored, const CStyle& style);

// C99 that defines nlq_self_test, to be linked with the controller.
std::string ExportSelfTest(const StoredPolicy& stored,
                           const TestVectors& vectors, const CStyle& style);

// A Python module that defines control, reset and the class Controller.
std::string ExportPython(const StoredPolicy& stored,
                         const Realisation& realisation);

}  // namespace nlq
