#include "client/cli/connection_flags.h"

#include <absl/strings/ascii.h>

#include <filesystem>
#include <iostream>

#include "common/lists.h"
#include "common/rpc/address.h"
#include "common/text.h"

namespace nlq {
namespace {

namespace fs = std::filesystem;

std::string Extension(const fs::path& path) {
  return absl::AsciiStrToLower(path.extension().string());
}

// A host without its port can't be told from a mistyped file. gRPC would call
// port 443, so it counts as a host only with TLS.
bool LooksLikeFile(const std::string& word, bool tls) {
  if (word.empty() || IsExplicitAddress(word)) return false;
  std::error_code unknown;
  if (!tls || fs::exists(word, unknown) || fs::path(word).has_parent_path())
    return true;
  const std::string extension = Extension(word);
  return extension == ".yaml" || extension == ".yml" || extension == ".json" ||
         extension == ".csv";
}

// From its name and its kind alone: only the server reads it.
absl::Status ExpectPlantFile(const std::string& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) {
    return BadInput(path, ": ", error.message(),
                    "; expected a plant file, or a server as HOST:PORT");
  }
  if (fs::is_directory(status)) {
    return BadInput(path,
                    " is a folder; expected a plant file, such as a run's "
                    "model.yaml, or a server as HOST:PORT");
  }
  const std::string extension = Extension(path);
  if (extension == ".csv" || extension == ".tsv") {
    return BadInput(path,
                    " is a log, not a plant file: `nlq identify` makes one of "
                    "it, and `nlq learn` takes it as --data");
  }
  if (extension == ".py" || extension == ".fmu") {
    return BadInput(path,
                    " isn't a plant file: write one that names it after '",
                    extension == ".py" ? "python" : "fmu", ":'");
  }
  return absl::OkStatus();
}

}  // namespace

void ConnectionFlags::Declare(Flags flags) {
  DeclareAccess(flags);
  flags.Add("--retry-for", &options_.retry_seconds,
            "Seconds to wait for a lost server to come back; 0 stops at once");
  flags.Add("--frozen-after", &options_.frozen_seconds,
            "Seconds that a server may ignore a health check; 0 for no limit");
}

void ConnectionFlags::DeclareAccess(Flags flags) {
  flags.Add("ADDRESS", &options_.address,
            "A plant file, or a plant server as HOST:PORT or any gRPC target",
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
  flags.Add("--set", &overrides_,
            "Keys in place of a plant file's, as in \"R: 0.1, Q: [1, 5]\"");
  flags.Add("--workers", &workers_,
            "Processes for a plant file's Python class or FMU",
            {.positive = true});
  flags.Add("--worker-timeout", &worker_seconds_,
            "Seconds after which their step counts as hung",
            {.positive = true});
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
  return Join(words, ServerFlags());
}

bool ConnectionFlags::UsesTls() const {
  return tls_ || !tls_files_.empty() || !options_.tls_name.empty();
}

std::vector<std::string> ConnectionFlags::ServerFlags() const {
  std::vector<std::string> words;
  if (!overrides_.empty()) words = {"--set", overrides_};
  if (workers_)
    words.insert(words.end(), {"--workers", absl::StrCat(*workers_)});
  if (worker_seconds_) {
    words.insert(words.end(),
                 {"--worker-timeout", absl::StrCat(*worker_seconds_)});
  }
  return words;
}

absl::Status ConnectionFlags::ServePlantFile(ConnectOptions& options) const {
  const std::string& path = options_.address;
  NLQ_RETURN_IF_ERROR(ExpectPlantFile(path));
  if (UsesTls() || !token_file_.empty()) {
    return BadInput("TLS and --token-file are for a server's address, and ",
                    path, " is a plant file");
  }
  if (!server_) {
    NLQ_ASSIGN_OR_RETURN(server_, PrivateServer::Start(path, ServerFlags()));
  }
  options.address = server_->address();
  options.token = server_->token();
  options.retry_seconds = 0;  // Nobody would start it again.
  return absl::OkStatus();
}

absl::StatusOr<ConnectOptions> ConnectionFlags::Options() const {
  ConnectOptions options = options_;
  if (options.retry_seconds < 0 || options.frozen_seconds < 0) {
    return BadInput("--retry-for and --frozen-after can't be negative");
  }
  options.use_rollout = via_ != "step";
  options.notify = [](const std::string& news) {
    std::cerr << Printable(news) + "\n";
  };
  if (LooksLikeFile(options.address, UsesTls())) {
    NLQ_RETURN_IF_ERROR(ServePlantFile(options));
    return options;
  }
  if (const auto flags = ServerFlags(); !flags.empty()) {
    return BadInput(flags[0], " is for a plant file, and ", options.address,
                    " is an address; give it to that nlq-server");
  }
  NLQ_ASSIGN_OR_RETURN(options.token, ReadToken(token_file_));
  if (UsesTls()) {
    NLQ_ASSIGN_OR_RETURN(options.tls, ReadTls(tls_files_));
  }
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
