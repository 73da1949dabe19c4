#pragma once

#include <string>

namespace nlq {

// Whether a gRPC target or a listening address names this machine alone: a Unix
// socket, or localhost or loopback numbers throughout. It looks no name up.
bool IsLoopback(const std::string& address);

}  // namespace nlq
