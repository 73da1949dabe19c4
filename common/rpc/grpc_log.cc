#include "common/rpc/grpc_log.h"

#include <grpc/support/log.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>

namespace nlq {
namespace {

struct Diversion {
  std::mutex mutex;
  void (*sink)(const std::string&) = nullptr;
  std::string last_line;
};

// Never destroyed, since gRPC's threads outlive main.
Diversion& TheDiversion() {
  static auto* const kDiversion = new Diversion;
  return *kDiversion;
}

void Receive(gpr_log_func_args* entry) {
  Diversion& diversion = TheDiversion();
  const std::scoped_lock lock(diversion.mutex);
  diversion.last_line = entry->message;
  if (diversion.sink != nullptr) {
    diversion.sink(diversion.last_line);
  } else if (diversion.last_line.starts_with("assertion failed")) {
    std::fprintf(stderr, "%s:%d: %s\n", entry->file, entry->line,
                 entry->message);
  }
}

}  // namespace

void DivertGrpcLog(void (*sink)(const std::string&)) {
  if (std::getenv("GRPC_VERBOSITY") != nullptr) return;
  gpr_set_log_function(Receive);
  const std::scoped_lock lock(TheDiversion().mutex);
  if (sink != nullptr) TheDiversion().sink = sink;
}

std::string LastGrpcLogLine() {
  const std::scoped_lock lock(TheDiversion().mutex);
  return TheDiversion().last_line;
}

}  // namespace nlq
