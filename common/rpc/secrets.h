// Reads tokens, certificates and keys. No error quotes their content.
#pragma once

#include <string>

#include "common/status.h"

namespace nlq {

// A token travels as this metadata, with a value that starts with kBearer.
inline constexpr char kTokenKey[] = "authorization";
inline constexpr char kBearer[] = "Bearer ";

// The token in `file`, or else in $NLQ_TOKEN, or else "".
absl::StatusOr<std::string> ReadToken(const std::string& file);

// One side of a TLS connection, as PEM files. Each may be "".
struct TlsFiles {
  std::string certificate;  // Its own, then any intermediate ones.
  std::string key;
  std::string authority;  // Who may sign the other side's certificate.

  bool empty() const {
    return certificate.empty() && key.empty() && authority.empty();
  }
};

// The text of those files.
struct TlsKeys {
  std::string certificate;
  std::string key;
  std::string authority;
};

absl::StatusOr<TlsKeys> ReadTls(const TlsFiles& files);

}  // namespace nlq
