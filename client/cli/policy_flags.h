#pragma once

#include <memory>
#include <optional>
#include <string>

#include "client/cli/connection_flags.h"
#include "common/policy.h"

namespace nlq {

// A policy, and a plant to run it on.
struct PolicyOnPlant {
  std::unique_ptr<Plant> plant;
  Policy policy;
  int horizon = 0;
  uint64_t seed = 0;
};

// The arguments of a command that runs a stored policy on a plant.
class PolicyFlags {
 public:
  // Declares ADDRESS, POLICY, --via, --horizon and --seed.
  void Declare(Flags flags);
  absl::StatusOr<PolicyOnPlant> Open() const;

 private:
  ConnectionFlags connection_;
  std::string policy_file_;
  std::optional<int> horizon_;
  uint64_t seed_ = 1;
};

}  // namespace nlq
