#pragma once

#include <set>
#include <string>

#include "common/rpc/remote_plant.h"

namespace nlq {

// The addresses of the servers that now answer at `options.address`, as gRPC's
// resolver and round robin find them.
absl::StatusOr<std::set<std::string>> FindReplicas(
    const ConnectOptions& options, const Cancelled& cancelled);

}  // namespace nlq
