#include "server/service/access.h"

#include <absl/strings/match.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <spdlog/spdlog.h>

#include "common/rpc/address.h"

namespace nlq {
namespace {

std::shared_ptr<grpc::ServerCredentials> Credentials(const TlsKeys& keys) {
  if (keys.key.empty()) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions tls(
      keys.authority.empty()
          ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
          : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  tls.pem_root_certs = keys.authority;
  tls.pem_key_cert_pairs = {{keys.key, keys.certificate}};
  return grpc::SslServerCredentials(tls);
}

}  // namespace

absl::StatusOr<Access> Access::Load(const ServerOptions& options) {
  NLQ_ASSIGN_OR_RETURN(const std::string token, ReadToken(options.token_file));
  NLQ_ASSIGN_OR_RETURN(const TlsKeys keys, ReadTls(options.tls));
  if (keys.key.empty() && !keys.authority.empty()) {
    return BadInput("--tls-client-ca needs --tls-cert and --tls-key");
  }
  if (!IsLoopback(options.listen) && !options.insecure) {
    if (token.empty() && keys.authority.empty()) {
      return BadInput("anyone who can reach ", options.listen,
                      " could drive the plant: set a token (--token-file or "
                      "$NLQ_TOKEN) or --tls-client-ca, or allow it with "
                      "--insecure");
    }
    if (keys.key.empty()) {
      spdlog::warn("without --tls-cert, the network can read the token");
    }
  }
  Access access;
  access.credentials_ = Credentials(keys);
  if (!token.empty()) access.token_ = DigestOf(token);
  return access;
}

Access::Digest Access::DigestOf(absl::string_view token) {
  Digest digest;
  SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(),
         digest.data());
  return digest;
}

absl::Status Access::CheckToken(const grpc::ServerContextBase& context) const {
  if (!token_) return absl::OkStatus();
  const auto entry = context.client_metadata().find(kTokenKey);
  absl::string_view sent;
  if (entry != context.client_metadata().end()) {
    sent = {entry->second.data(), entry->second.size()};
  }
  if (!absl::StartsWithIgnoreCase(sent, kBearer)) {
    return absl::UnauthenticatedError(
        "this server wants a token (--token-file or $NLQ_TOKEN)");
  }
  const Digest digest = DigestOf(sent.substr(sizeof(kBearer) - 1));
  if (CRYPTO_memcmp(digest.data(), token_->data(), digest.size()) != 0) {
    return absl::UnauthenticatedError("the token is wrong");
  }
  return absl::OkStatus();
}

}  // namespace nlq
