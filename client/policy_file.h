// policy.json: see docs/commands.md.
#pragma once

#include <cstdint>
#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

#include "client/verdict.h"
#include "common/description.h"
#include "common/policy.h"
#include "common/status.h"

namespace nlq {

// A policy with all that is needed to run it away from its plant.
struct StoredPolicy {
  // Only the names, operating point, action limits and sample time are set.
  Description plant;
  Policy policy;
  std::optional<Verdict> verdict;  // Users' own policies have none.
};

// {"K1": rows, "K2": rows}, and "memory" if the policy has one.
nlohmann::ordered_json GainsToJson(const Description& plant,
                                   const Policy& policy);

std::string FormatPolicyFile(const Description& plant, const Policy& policy,
                             int64_t plant_steps,
                             const std::optional<Verdict>& verdict = {});

// For `plant`, as ReadPolicyFor, unless that is null.
absl::StatusOr<StoredPolicy> ParsePolicy(const std::string& text,
                                         const Description* plant);

absl::StatusOr<StoredPolicy> ReadPolicyFile(const std::filesystem::path& path);

// Reads a policy to run on `plant`. Only K1 is required: what the file leaves
// out is the plant's, and what it gives must fit the plant.
absl::StatusOr<Policy> ReadPolicyFor(const std::filesystem::path& path,
                                     const Description& plant);

}  // namespace nlq
