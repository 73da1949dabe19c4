#include "client/cli/connection_flags.h"

#include <iostream>

#include "common/text.h"

namespace nlq {

void ConnectionFlags::Declare(Flags flags) {
  DeclareAccess(flags);
  flags.Add("--retry-for", &options_.retry_seconds,
            "Seconds to wait for a lost server to come back; 0 stops at once");
  flags.Add("--frozen-after", &options_.frozen_seconds,
            "Seconds that a server may ignore a health check; 0 for no limit");
}

void ConnectionFlags::DeclareAccess(Flags flags) {
  flags.Add("ADDRESS", &options_.address,
            "The plant server: HOST:PORT, or any gRPC target",
            {.required = true});
  flags.Add("--wait", &options_.wait_seconds,
            "Seconds to wait for the server to answer", {.positive = true});
  flags.Add("--token-file", &token_file_,
            "A file with the server's token; by default $NLQ_TOKEN is used");
  flags.Add("--tls", &tls_, "Use TLS, and trust the system's authorities");
  flags.Add("--tls-ca", &tls_files_.authority,
            "Use TLS, and trust the certificates in this PEM file");
  flags.Add("--tls-name", &options_.tls_name,
            "The name in the server's certificate, if not that of ADDRESS");
  flags.Add("--tls-cert", &tls_files_.certificate,
            "This client's PEM certificate, for mutual TLS");
  flags.Add("--tls-key", &tls_files_.key, "That certificate's PEM key");
  flags.Add("--insecure", &options_.insecure,
            "Allow the token to leave this machine without TLS");
}

void ConnectionFlags::DeclareVia(Flags flags) {
  flags.Add("--via", &via_,
            "The call that runs episodes; by default rollout, where the server "
            "has it",
            {.choices = {"step", "rollout"}});
}

std::vector<std::string> ConnectionFlags::Words() const {
  std::vector<std::string> words = {options_.address};
  if (tls_) words.emplace_back("--tls");
  if (options_.insecure) words.emplace_back("--insecure");
  for (const auto& [flag, value] : {std::pair("--tls-ca", tls_files_.authority),
                                    {"--tls-name", options_.tls_name},
                                    {"--tls-cert", tls_files_.certificate},
                                    {"--tls-key", tls_files_.key},
                                    {"--token-file", token_file_},
                                    {"--via", via_}}) {
    if (!value.empty()) words.insert(words.end(), {flag, value});
  }
  return words;
}

absl::StatusOr<ConnectOptions> ConnectionFlags::Options() const {
  ConnectOptions options = options_;
  if (options.retry_seconds < 0 || options.frozen_seconds < 0) {
    return BadInput("--retry-for and --frozen-after can't be negative");
  }
  options.use_rollout = via_ != "step";
  NLQ_ASSIGN_OR_RETURN(options.token, ReadToken(token_file_));
  if (tls_ || !tls_files_.empty() || !options.tls_name.empty()) {
    NLQ_ASSIGN_OR_RETURN(options.tls, ReadTls(tls_files_));
  }
  options.notify = [](const std::string& news) {
    std::cerr << Printable(news) + "\n";
  };
  return options;
}

absl::StatusOr<std::unique_ptr<Plant>> ConnectionFlags::Connect() const {
  NLQ_ASSIGN_OR_RETURN(const ConnectOptions options, Options());
  NLQ_ASSIGN_OR_RETURN(auto plant, nlq::Connect(options));
  if (via_ == "rollout" && !plant->description().has_rollout) {
    return BadInput("--via rollout: this server has only Step");
  }
  return plant;
}

}  // namespace nlq
