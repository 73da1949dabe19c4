#include "common/rpc/secrets.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>
#include <openssl/pem.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "common/files.h"
#include "common/limits.h"

namespace nlq {
namespace {

absl::StatusOr<std::string> CleanToken(const std::string& source,
                                       absl::string_view text) {
  text = absl::StripAsciiWhitespace(absl::StripPrefix(text, "\xEF\xBB\xBF"));
  if (text.empty() || text.size() > kMaxTokenBytes ||
      !std::ranges::all_of(text, absl::ascii_isgraph)) {
    return BadInput(source, ": expected a token of 1 to ", kMaxTokenBytes,
                    " ASCII characters, on one line and without spaces");
  }
  return std::string(text);
}

int NoPassphrase(char*, int, int, void*) { return -1; }

// Fills `text` from the file, and returns the first object in it.
template <typename Object>
absl::StatusOr<std::shared_ptr<Object>> ReadPem(
    const std::string& file, const char* expected,
    Object* (*parse)(BIO*, Object**, pem_password_cb*, void*),
    void (*release)(Object*), std::string& text) {
  NLQ_ASSIGN_OR_RETURN(text, ReadFile(file, kMaxPemBytes));
  const std::shared_ptr<BIO> input(
      BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free);
  Object* object = parse(input.get(), nullptr, NoPassphrase, nullptr);
  if (object == nullptr) return BadInput(file, ": expected ", expected);
  return std::shared_ptr<Object>(object, release);
}

auto ReadCertificate(const std::string& file, std::string& text) {
  return ReadPem(file, "a certificate in PEM form", PEM_read_bio_X509,
                 X509_free, text);
}

}  // namespace

absl::StatusOr<std::string> ReadToken(const std::string& file) {
  if (!file.empty()) {
    NLQ_ASSIGN_OR_RETURN(const std::string text, ReadFile(file, kMaxPemBytes));
    return CleanToken(file, text);
  }
  const char* variable = std::getenv("NLQ_TOKEN");
  if (variable == nullptr || *variable == '\0') return "";
  return CleanToken("$NLQ_TOKEN", variable);
}

absl::StatusOr<TlsKeys> ReadTls(const TlsFiles& files) {
  if (files.certificate.empty() != files.key.empty()) {
    return BadInput("--tls-cert and --tls-key go together");
  }
  TlsKeys keys;
  if (!files.authority.empty()) {
    NLQ_RETURN_IF_ERROR(
        ReadCertificate(files.authority, keys.authority).status());
  }
  if (files.key.empty()) return keys;
  NLQ_ASSIGN_OR_RETURN(const auto certificate,
                       ReadCertificate(files.certificate, keys.certificate));
  NLQ_ASSIGN_OR_RETURN(
      const auto key,
      ReadPem(files.key, "a private key in PEM form, without a passphrase",
              PEM_read_bio_PrivateKey, EVP_PKEY_free, keys.key));
  if (X509_check_private_key(certificate.get(), key.get()) != 1) {
    return BadInput(files.key, ": not the key of ", files.certificate);
  }
  return keys;
}

}  // namespace nlq
