#pragma once

#include <string_view>

namespace nlq {

// With this as its only argument, nlq-server is a worker that runs an FMU.
inline constexpr std::string_view kFmuWorkerFlag = "--fmu-worker";

// Returns the exit status.
int RunFmuWorker();

}  // namespace nlq
