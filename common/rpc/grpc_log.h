#pragma once

#include <string>

namespace nlq {

// Keeps gRPC's own log off standard error, unless $GRPC_VERBOSITY asks for it.
// From then on its lines go to the latest `sink` that was given, if any.
void DivertGrpcLog(void (*sink)(const std::string& line) = nullptr);

// The latest line that was diverted. gRPC gives some causes nowhere else.
std::string LastGrpcLogLine();

}  // namespace nlq
