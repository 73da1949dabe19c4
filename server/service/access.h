#pragma once

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_context.h>

#include <array>
#include <memory>
#include <optional>

#include "server/service/server.h"

namespace nlq {

// Who may use a server: TLS, client certificates and the token.
class Access {
 public:
  // Reads the files, and refuses options that leave the plant open by mistake.
  static absl::StatusOr<Access> Load(const ServerOptions& options);

  const std::shared_ptr<grpc::ServerCredentials>& credentials() const {
    return credentials_;
  }
  absl::Status CheckToken(const grpc::ServerContextBase& context) const;

 private:
  using Digest = std::array<unsigned char, 32>;
  static Digest DigestOf(absl::string_view token);

  std::shared_ptr<grpc::ServerCredentials> credentials_;
  // Digests have one length, so that comparing them shows nothing of a token's.
  std::optional<Digest> token_;
};

}  // namespace nlq
