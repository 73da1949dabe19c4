#pragma once

#include <grpcpp/server_builder.h>

#include <memory>
#include <string>

#include "common/status.h"

namespace nlq {

// Starts the builder's server on HOST:PORT or unix:PATH. A port of 0 in
// `address` is replaced by the one that was bound.
absl::StatusOr<std::unique_ptr<grpc::Server>> Listen(
    grpc::ServerBuilder& builder, std::string& address,
    const std::shared_ptr<grpc::ServerCredentials>& credentials);

}  // namespace nlq
