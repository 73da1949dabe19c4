#include "server/service/serve.h"

#include <semaphore.h>

#include <csignal>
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

}  // namespace

void DeclareServerFlags(Flags flags, ServerOptions& options) {
  flags.Add("--listen", &options.listen,
            "HOST:PORT (port 0 picks a free one) or unix:PATH");
}

absl::Status Serve(const PlantLoader& load, const ServerOptions& options) {
  NLQ_ASSIGN_OR_RETURN(const auto plant, load());
  CatchStopSignals();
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
