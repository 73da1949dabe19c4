#pragma once

#include <grpcpp/server_builder.h>

#include <memory>
#include <string>

#include "common/status.h"

namespace nlq {

// Bad input unless it is HOST:PORT or unix:PATH.
absl::Status ValidateListenAddress(const std::string& address);

// Starts the builder's server on a valid address. A port of 0 in it is replaced
// by the one that was bound.
absl::StatusOr<std::unique_ptr<grpc::Server>> Listen(
    grpc::ServerBuilder& builder, std::string& address,
    const std::shared_ptr<grpc::ServerCredentials>& credentials);

}  // namespace nlq
