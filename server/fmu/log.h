// Where an FMU's own warnings, errors and printing go: to standard error, and
// rationed, since a thousand episodes may each repeat them at every step.
#pragma once

#include <atomic>
#include <memory>
#include <thread>

#include "server/fmu/library.h"

namespace nlq {

void LogFmi2(void* environment, const char* instance, FmiStatus status,
             const char* category, const char* format, ...);
void LogFmi3(void* environment, FmiStatus status, const char* category,
             const char* message);

// A pipe for workers to print to. It is read in the server, so that the last
// words of one that crashes aren't lost.
class PrintRelay {
 public:
  static absl::StatusOr<std::shared_ptr<PrintRelay>> Open();
  PrintRelay(int from, int to);
  PrintRelay(const PrintRelay&) = delete;
  PrintRelay& operator=(const PrintRelay&) = delete;
  // Passes on what is still in the pipe.
  ~PrintRelay();

  int descriptor() const { return to_; }

 private:
  void Run() const;

  const int from_;
  const int to_;
  std::atomic<bool> closing_ = false;
  std::thread thread_;
};

}  // namespace nlq
