#include "server/fmu/log.h"

#include <array>
#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <ctime>
#include <iostream>

#include "common/text.h"

namespace nlq {
namespace {

// Warnings have a ration of their own, so that they can't crowd out an error.
bool WithinRation(FmiStatus status) {
  constexpr int kLinesPerSecond = 10;
  static struct {
    std::atomic<std::time_t> second;
    std::atomic<int> lines;
  } rations[2];
  auto& ration = rations[status > FmiStatus::kWarning];
  const std::time_t now = std::time(nullptr);
  if (ration.second.exchange(now) != now) ration.lines = 0;
  return ration.lines++ < kLinesPerSecond;
}

}  // namespace

void LogFmi2(void* environment, const char* /*instance*/, FmiStatus status,
             const char* category, const char* format, ...) {
  if (status == FmiStatus::kOk || format == nullptr) return;
  std::array<char, 4096> message = {};
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message.data(), message.size(), format, arguments);
  va_end(arguments);
  LogFmi3(environment, status, category, message.data());
}

void LogFmi3(void* /*environment*/, FmiStatus status, const char* /*category*/,
             const char* message) {
  if (status == FmiStatus::kOk || message == nullptr) return;
  if (!WithinRation(status)) return;
  std::cerr << absl::StrCat(
      status == FmiStatus::kWarning ? "FMU warning: " : "FMU error: ",
      Printable(message), "\n");
}

}  // namespace nlq
