#include "server/service/listener.h"

#include <re2/re2.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>

#include "common/rpc/grpc_log.h"

namespace nlq {
namespace {

bool IsSocket(const std::string& address) {
  return RE2::FullMatch(address, "unix(?:-abstract)?:.+");
}

// gRPC would delete the socket of a running server, and take its place.
bool HasListener(const std::string& path) {
  sockaddr_un address = {.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof(address.sun_path) - 1);
  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
  const bool answered = connect(probe, reinterpret_cast<sockaddr*>(&address),
                                sizeof(address)) == 0 ||
                        errno == EAGAIN;
  close(probe);
  return answered;
}

absl::Status CantListen(const std::string& address, const std::string& cause) {
  return absl::UnavailableError(
      absl::StrCat("can't listen on ", address, ": ", cause));
}

// The system's own words, from among gRPC's many.
std::string CauseOfFailure() {
  static const RE2 kSystemError(
      R"re((?:os_error"?:"|address '.*': )([^")]+))re");
  const std::string line = LastGrpcLogLine();
  std::string cause;
  return RE2::PartialMatch(line, kSystemError, &cause)
             ? cause
             : "it is in use, or not an address of this machine";
}

}  // namespace

absl::Status ValidateListenAddress(const std::string& address) {
  uint16_t port = 0;
  if (IsSocket(address) ||
      RE2::FullMatch(address, R"((?:\[.+\]|[^:]+):(\d+))", &port)) {
    return absl::OkStatus();
  }
  return BadInput("expected HOST:PORT or unix:PATH, got '", address, "'");
}

absl::StatusOr<std::unique_ptr<grpc::Server>> Listen(
    grpc::ServerBuilder& builder, std::string& address,
    const std::shared_ptr<grpc::ServerCredentials>& credentials) {
  std::string path;
  if (RE2::FullMatch(address, "unix:(?://)?(.+)", &path) && HasListener(path)) {
    return CantListen(address, "Socket already in use");
  }
  // Otherwise a second server shares a used port, and takes half its calls.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  int port = 0;
  builder.AddListeningPort(address, credentials, &port);
  std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (!server) return CantListen(address, CauseOfFailure());
  if (!IsSocket(address)) {
    address = absl::StrCat(address.substr(0, address.rfind(':') + 1), port);
  }
  return server;
}

}  // namespace nlq
