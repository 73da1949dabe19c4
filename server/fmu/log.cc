#include "server/fmu/log.h"

#include <absl/strings/match.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdarg>
#include <cstdio>
#include <ctime>
#include <iostream>
#include <utility>

#include "common/text.h"

namespace nlq {
namespace {

constexpr char kWarningPrefix[] = "FMU warning: ";
constexpr char kErrorPrefix[] = "FMU error: ";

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

// A page at once, which holds a banner or a crash's report, and then a trickle.
class PrintRation {
 public:
  void Pass(const std::string& line) {
    if (absl::StartsWith(line, kWarningPrefix) ||
        absl::StartsWith(line, kErrorPrefix)) {
      std::cerr << line + "\n";  // Rationed by the worker.
      return;
    }
    const auto now = std::chrono::steady_clock::now();
    const std::chrono::duration<double> waited =
        now - std::exchange(last_, now);
    lines_ = std::min(kPage, lines_ + waited.count() / kSecondsPerLine);
    if (lines_ < 1) {
      ++dropped_;
      return;
    }
    --lines_;
    ReportDropped();
    std::cerr << Printable(line) + "\n";
  }

  void ReportDropped() {
    if (dropped_ == 0) return;
    std::cerr << absl::StrCat("(", std::exchange(dropped_, 0),
                              " more lines from the FMU are left out)\n");
  }

 private:
  static constexpr double kPage = 100;
  static constexpr double kSecondsPerLine = 2;

  double lines_ = kPage;
  int64_t dropped_ = 0;
  std::chrono::steady_clock::time_point last_ =
      std::chrono::steady_clock::now();
};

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
      status == FmiStatus::kWarning ? kWarningPrefix : kErrorPrefix,
      Printable(message), "\n");
}

absl::StatusOr<std::shared_ptr<PrintRelay>> PrintRelay::Open() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return Failure("can't open a pipe");
  return std::make_shared<PrintRelay>(ends[0], ends[1]);
}

PrintRelay::PrintRelay(int from, int to)
    : from_(from), to_(to), thread_([this] { Run(); }) {}

PrintRelay::~PrintRelay() {
  closing_ = true;
  close(to_);
  thread_.join();
  close(from_);
}

void PrintRelay::Run() const {
  constexpr size_t kLongestLine = 8192;
  constexpr int kTickMilliseconds = 100;
  PrintRation ration;
  std::string line;
  std::vector<char> block(1 << 16);  // All that a pipe holds.
  // A worker's stray child may hold the pipe open, so its end isn't waited for.
  for (bool last = false; !last;) {
    last = closing_;
    pollfd ready = {.fd = from_, .events = POLLIN};
    if (poll(&ready, 1, last ? 0 : kTickMilliseconds) <= 0) continue;
    const ssize_t bytes = read(from_, block.data(), block.size());
    for (ssize_t i = 0; i < bytes; ++i) {
      if (block[i] == '\n') {
        ration.Pass(std::exchange(line, ""));
      } else if (line.size() < kLongestLine) {
        line += block[i];
      }
    }
  }
  if (!line.empty()) ration.Pass(line);
  ration.ReportDropped();
}

}  // namespace nlq
