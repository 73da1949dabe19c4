#include "common/rpc/grpc_log.h"

#include <grpcpp/version_info.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string_view>

// gRPC has logged through Abseil since 1.65, and through its own hook before.
#define NLQ_ABSEIL_LOG \
  (GRPC_CPP_VERSION_MAJOR > 1 || GRPC_CPP_VERSION_MINOR >= 65)
#if NLQ_ABSEIL_LOG
#include <absl/log/globals.h>
#include <absl/log/initialize.h>
#include <absl/log/internal/globals.h>
#include <absl/log/log_sink_registry.h>
#else
#include <grpc/support/log.h>
#endif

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

void Receive(std::string_view line) {
  Diversion& diversion = TheDiversion();
  const std::scoped_lock lock(diversion.mutex);
  diversion.last_line = line;
  if (diversion.sink != nullptr) diversion.sink(diversion.last_line);
}

// In either form, the reason for an abort still reaches standard error.
#if NLQ_ABSEIL_LOG
void Intercept() {
  struct Sink : absl::LogSink {
    void Send(const absl::LogEntry& entry) override {
      Receive(entry.text_message());
    }
  };
  // A C++ plant may have set the log up, and doing so twice aborts.
  if (!absl::log_internal::IsInitialized()) {
    absl::InitializeLog();
    absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  }
  absl::AddLogSink(new Sink);
}
#else
void Intercept() {
  gpr_set_log_function([](gpr_log_func_args* entry) {
    if (std::string_view(entry->message).starts_with("assertion failed")) {
      std::fprintf(stderr, "%s:%d: %s\n", entry->file, entry->line,
                   entry->message);
    } else {
      Receive(entry->message);
    }
  });
}
#endif

}  // namespace

void DivertGrpcLog(void (*sink)(const std::string&)) {
  if (std::getenv("GRPC_VERBOSITY") != nullptr) return;
  static std::once_flag once;
  std::call_once(once, Intercept);
  const std::scoped_lock lock(TheDiversion().mutex);
  if (sink != nullptr) TheDiversion().sink = sink;
}

std::string LastGrpcLogLine() {
  const std::scoped_lock lock(TheDiversion().mutex);
  return TheDiversion().last_line;
}

}  // namespace nlq
