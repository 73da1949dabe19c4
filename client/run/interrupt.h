#pragma once

#include <chrono>

namespace nlq {

// From now on SIGINT and SIGTERM are noted instead of ending the process.
void CatchInterrupts();

// Whether one arrived at least `age` ago. Safe to call from any thread.
bool Interrupted(std::chrono::nanoseconds age = {});

}  // namespace nlq
