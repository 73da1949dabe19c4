#include "server/service/serve.h"

#include <grpc/grpc.h>
#include <semaphore.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <csignal>
#include <cstdlib>
#include <iostream>

namespace nlq {
namespace {

// A handler, rather than a blocked signal, which worker processes would
// inherit.
sem_t stop_requested;

void CatchStopSignals() {
  sem_init(&stop_requested, 0, 0);
  struct sigaction action = {};
  action.sa_handler = [](int) { sem_post(&stop_requested); };
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

// Standard output is for results.
void LogToStandardError() {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("nlq"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%e%z %l %v");
}

// An image sets such variables once, whatever arguments it is then run with.
void AddWithVariable(Flags flags, const char* name, const char* variable,
                     std::string& target, const char* help) {
  if (const char* value = std::getenv(variable)) target = value;
  flags.Add(name, &target, absl::StrCat(help, "; by default $", variable));
}

}  // namespace

void DeclareServerFlags(Flags flags, ServerOptions& options) {
  LogToStandardError();
  AddWithVariable(flags, "--listen", "NLQ_LISTEN", options.listen,
                  "HOST:PORT (port 0 picks a free one) or unix:PATH");
  AddWithVariable(flags, "--health-listen", "NLQ_HEALTH_LISTEN",
                  options.health_listen,
                  "A second address, for health checks without TLS");
  flags.Add("--token-file", &options.token_file,
            "A file with the token that clients must send; by default "
            "$NLQ_TOKEN is used");
  flags.Add("--tls-cert", &options.tls.certificate,
            "Use TLS, with this PEM certificate");
  flags.Add("--tls-key", &options.tls.key, "That certificate's PEM key");
  flags.Add("--tls-client-ca", &options.tls.authority,
            "Admit only clients whose certificates this PEM file vouches for");
  flags.Add("--insecure", &options.insecure,
            "Allow listening beyond loopback with no authentication");
  flags.Add("--max-streams", &options.max_streams,
            "Step streams and Rollouts at once", {.positive = true});
  flags.Add("--max-memory", &options.max_memory_mib,
            "MiB for all calls and their messages", {.positive = true});
  flags.Add("--idle-timeout", &options.idle_seconds,
            "Seconds after which a silent stream is closed",
            {.positive = true});
}

PlantLoader Quietly(PlantLoader load) {
  return [load = std::move(load)] {
    spdlog::set_pattern("%l: %v");
    spdlog::set_level(spdlog::level::warn);
    auto plant = load();
    spdlog::set_level(spdlog::level::err);
    return plant;
  };
}

absl::Status Serve(const PlantLoader& load, const ServerOptions& options) {
  NLQ_ASSIGN_OR_RETURN(const auto plant, load());
  CatchStopSignals();
  // Never undone: after a large reply, gRPC's own shutdown can take 10 s.
  grpc_init();
  {
    NLQ_ASSIGN_OR_RETURN(const auto server, Server::Start(*plant, options));
    std::cout << "listening on " << server->address() << '\n' << std::flush;
    while (sem_wait(&stop_requested) != 0) {
    }
  }
  std::cout << "served " << plant->served().steps << " steps in "
            << plant->served().episodes << " episodes\n";
  return absl::OkStatus();
}

}  // namespace nlq
