#include "client/run/display.h"

#include <absl/strings/str_format.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "client/run/summary.h"

namespace nlq {
namespace {

using namespace std::chrono_literals;

constexpr char kClearLine[] = "\r\x1b[K";
// Without wrapping, a line too long for the window is cut and can be redrawn.
constexpr char kWrapOff[] = "\x1b[?7l";
constexpr char kWrapOn[] = "\x1b[?7h";

std::string Stage(const RunState& state) {
  if (state.progress.stop) return "assessing the result";
  if (!state.progress.start) return "finding a start";
  return absl::StrCat("iteration ", state.iterates);
}

}  // namespace

ProgressDisplay::ProgressDisplay() : terminal_(isatty(STDERR_FILENO) == 1) {}

ProgressDisplay::~ProgressDisplay() {
  if (terminal_) std::cerr << kClearLine;
}

void ProgressDisplay::Show(const RunState& state) {
  const Progress& progress = state.progress;
  stage_ = Stage(state);
  if (progress.cost) stage_ += ", cost " + WithError(*progress.cost);
  if (progress.stop || (progress.start && state.iterates == 0)) due_ = began_;
  Tick(state.plant_steps());
}

void ProgressDisplay::Tick(int64_t plant_steps) {
  const Clock::time_point now = Clock::now();
  const Clock::duration wait =
      terminal_ ? 100ms
                : std::clamp<Clock::duration>((now - began_) / 10, 1s, 60s);
  Clock::time_point due = due_;
  if (now < due || !due_.compare_exchange_strong(due, now + wait)) return;
  const std::string line = absl::StrFormat(
      "%s, %s plant steps, %.1f s", stage_, WithCommas(plant_steps),
      std::chrono::duration<double>(now - began_).count());
  std::cerr << (terminal_ ? absl::StrCat(kClearLine, kWrapOff, line, kWrapOn)
                          : line + '\n');
}

}  // namespace nlq
