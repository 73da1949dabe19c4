// What can be told from a gRPC target or a listening address, without looking a
// name up.
#pragma once

#include <optional>
#include <string>

namespace nlq {

// Whether it has a gRPC scheme or a port, or is an IP address. Anything else
// could as well be a file's name.
bool IsExplicitAddress(const std::string& address);

// Whether it names this machine alone: a Unix socket, or localhost or loopback
// numbers throughout.
bool IsLoopback(const std::string& address);

// How many servers it lists, or nothing for a name that DNS may give any number
// of addresses.
std::optional<int> CountListed(const std::string& address);

// The name that a server's certificate should hold: the first host.
std::string FirstHost(const std::string& address);

}  // namespace nlq
