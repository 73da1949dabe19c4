#include "server/service/server.h"

#include <absl/strings/numbers.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/server_builder.h>

#include <chrono>

#include "server/service/plant_service.h"

namespace nlq {
namespace {

constexpr auto kDrainTime = std::chrono::seconds(2);

class GrpcServer final : public Server {
 public:
  explicit GrpcServer(Plant& plant) : service_(plant) {}

  ~GrpcServer() override {
    if (!server_) return;
    server_->GetHealthCheckService()->Shutdown();
    server_->Shutdown(std::chrono::system_clock::now() + kDrainTime);
  }

  absl::Status Listen(const ServerOptions& options) {
    address_ = options.listen;
    const bool is_socket_file = address_.starts_with("unix");
    const size_t colon = address_.rfind(':');
    uint32_t asked = 0;
    if (!is_socket_file &&
        (colon == std::string::npos || colon == 0 ||
         !absl::SimpleAtoi(address_.substr(colon + 1), &asked) ||
         asked > UINT16_MAX)) {
      return BadInput("--listen: expected HOST:PORT or unix:PATH, got '",
                      address_, "'");
    }
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    // Otherwise a second server shares a used port, and takes half its calls.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    int port = 0;
    builder.AddListeningPort(address_, grpc::InsecureServerCredentials(),
                             &port);
    builder.RegisterService(&service_);
    server_ = builder.BuildAndStart();
    if (!server_) {
      return absl::UnavailableError(absl::StrCat(
          "can't listen on ", address_,
          ": the port is already in use, or the address isn't this machine's"));
    }
    server_->GetHealthCheckService()->SetServingStatus(
        v1::Plant::service_full_name(), true);
    if (!is_socket_file) {
      address_ = absl::StrCat(address_.substr(0, colon + 1), port);
    }
    return absl::OkStatus();
  }

  const std::string& address() const override { return address_; }

 private:
  PlantService service_;
  std::unique_ptr<grpc::Server> server_;
  std::string address_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(
    Plant& plant, const ServerOptions& options) {
  auto server = std::make_unique<GrpcServer>(plant);
  NLQ_RETURN_IF_ERROR(server->Listen(options));
  return server;
}

}  // namespace nlq
