#pragma once

#include <memory>

#include "common/rpc/remote_plant.h"

namespace grpc {
class Channel;
}

namespace nlq {

// A channel to `options.address`, which connects when it is first used.
absl::StatusOr<std::shared_ptr<grpc::Channel>> OpenChannel(
    const ConnectOptions& options);

}  // namespace nlq
