// Tests any plant server against the protocol: see docs/check.md.
#pragma once

#include "client/check/findings.h"
#include "common/rpc/remote_plant.h"

namespace nlq {

// Waits up to `max_latency` seconds for each reply. An error means that no
// server could be reached, or that it turned the caller away.
absl::StatusOr<Findings> CheckConformance(const ConnectOptions& options,
                                          double max_latency);

}  // namespace nlq
