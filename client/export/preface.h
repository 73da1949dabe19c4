#pragma once

#include <string>
#include <vector>

#include "client/policy_file.h"

namespace nlq {

// What to know before running a policy with this verdict. Null if it holds.
const char* ExportWarning(const Verdict& verdict);

// The lines that open an exported controller, each after `comment`. They say
// what is known of it and how to use it, with any further `notes`.
std::string Preface(const StoredPolicy& stored, const char* comment,
                    const std::vector<std::string>& notes = {});

}  // namespace nlq
