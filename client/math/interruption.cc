#include "client/math/interruption.h"

#include <atomic>
#include <utility>

namespace nlq {
namespace {

std::atomic<const std::function<bool()>*> current = nullptr;

}  // namespace

InterruptionScope::InterruptionScope(std::function<bool()> wanted)
    : wanted_(std::move(wanted)) {
  current = &wanted_;
}

InterruptionScope::~InterruptionScope() { current = nullptr; }

void PollInterruption() {
  if (const auto* wanted = current.load(); wanted != nullptr && (*wanted)()) {
    throw Interruption();
  }
}

}  // namespace nlq
