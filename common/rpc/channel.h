#pragma once

#include <memory>

#include "common/rpc/remote_plant.h"

namespace grpc {
class Channel;
}

namespace nlq {

enum class LoadBalancing : uint8_t { kFirstReplica, kRoundRobin };

// A channel to `options.address`, which connects when it is first used and
// carries the token on every call. It shares no connection with another.
absl::StatusOr<std::shared_ptr<grpc::Channel>> OpenChannel(
    const ConnectOptions& options,
    LoadBalancing balancing = LoadBalancing::kFirstReplica);

// Asks gRPC's standard health service, and fails unless it says SERVING.
absl::Status CheckHealth(const std::shared_ptr<grpc::Channel>& channel,
                         double seconds, const Cancelled& cancelled);

// What is wrong with the server's certificate, if that is why a call failed.
std::optional<std::string> CertificateFault(const absl::Status& status);

// Why a first call on a channel failed with `status`, in a user's terms.
std::string ExplainUnreachable(const ConnectOptions& options,
                               const absl::Status& status);

}  // namespace nlq
