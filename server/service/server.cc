#include "server/service/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <string_view>

#include "common/limits.h"
#include "common/parallel.h"
#include "common/rpc/grpc_log.h"
#include "common/text.h"
#include "server/service/listener.h"
#include "server/service/plant_service.h"

namespace nlq {
namespace {

using grpc::experimental::ServerInterceptorFactoryInterface;
using grpc::experimental::ServerRpcInfo;

constexpr auto kDrainTime = std::chrono::seconds(2);
// Above the stated limit, so that the service refuses and logs a near miss.
constexpr size_t kMaxReceivedBytes = 2 * kMaxMessageBytes;

// Puts a call to gRPC's own reflection service under the server's rules.
class ReflectionGuard final : public grpc::experimental::Interceptor {
 public:
  ReflectionGuard(Admission& admission, grpc::ServerContextBase& context)
      : admission_(admission), context_(context), ticket_(admission) {}

  void Intercept(grpc::experimental::InterceptorBatchMethods* batch) override {
    if (batch->QueryInterceptionHookPoint(
            grpc::experimental::InterceptionHookPoints::
                POST_RECV_INITIAL_METADATA)) {
      if (const absl::Status status = Admit(); !status.ok()) {
        Abort(context_, status);
      }
    }
    batch->Proceed();
  }

 private:
  absl::Status Admit() {
    // gRPC parses these messages unchecked, and they may grow this much.
    constexpr size_t kMaxParseGrowth = 40;
    NLQ_RETURN_IF_ERROR(ticket_.Enter(context_));
    idle_.emplace(admission_, context_);
    return ticket_.Reserve(std::min(kMaxParseGrowth * kMaxReceivedBytes,
                                    admission_.max_bytes() / 2));
  }

  Admission& admission_;
  grpc::ServerContextBase& context_;
  Admission::Ticket ticket_;
  std::optional<Admission::IdleWatch> idle_;
};

class ReflectionGuards final : public ServerInterceptorFactoryInterface {
 public:
  explicit ReflectionGuards(Admission& admission) : admission_(admission) {}

  grpc::experimental::Interceptor* CreateServerInterceptor(
      ServerRpcInfo* call) override {
    return std::string_view(call->method()).starts_with("/grpc.reflection.")
               ? new ReflectionGuard(admission_, *call->server_context())
               : nullptr;
  }

 private:
  Admission& admission_;
};

class GrpcServer final : public Server {
 public:
  GrpcServer(Plant& plant, Access access, const ServerOptions& options)
      : options_(options),
        admission_(std::move(access), options),
        service_(plant, admission_) {
    // Each call has a thread. The spare ones poll, describe and refuse.
    constexpr int64_t kSpareThreads = 256;
    max_calls_ = static_cast<int>(
        std::min<int64_t>(options.max_streams + kSpareThreads, INT_MAX));
    quota_.Resize(admission_.max_bytes()).SetMaxThreads(max_calls_);
  }

  ~GrpcServer() override {
    for (const auto& server : servers_) {
      server->GetHealthCheckService()->Shutdown();
    }
    const auto deadline = std::chrono::system_clock::now() + kDrainTime;
    for (const auto& server : servers_) server->Shutdown(deadline);
  }

  absl::Status Open() {
    DivertGrpcLog();
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    NLQ_RETURN_IF_ERROR(
        Add(options_.listen, admission_.access().credentials(), &service_));
    if (!options_.health_listen.empty()) {
      NLQ_RETURN_IF_ERROR(Add(options_.health_listen,
                              grpc::InsecureServerCredentials(), nullptr));
      spdlog::info("health checks on {}", options_.health_listen);
    }
    // Refused TLS handshakes are among these.
    DivertGrpcLog([](const std::string& line) {
      spdlog::warn("gRPC: {}", Printable(line));
    });
    return absl::OkStatus();
  }

  const std::string& address() const override { return options_.listen; }

 private:
  absl::Status Add(std::string& address,
                   const std::shared_ptr<grpc::ServerCredentials>& credentials,
                   PlantService* service) {
    grpc::ServerBuilder builder;
    builder.SetResourceQuota(quota_);
    // With the default of 2, a thread is made and ended for most short calls.
    builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS,
                                2 * CoreCount() + 2);
    builder.SetMaxReceiveMessageSize(kMaxReceivedBytes);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, max_calls_);
    // A client that is cut off or frozen must not keep a rig going.
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 10'000);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 20'000);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
    // gRPC would inflate a message in full before it looked at the size.
    builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
    builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
    builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);
    std::vector<std::unique_ptr<ServerInterceptorFactoryInterface>> guards;
    guards.push_back(std::make_unique<ReflectionGuards>(admission_));
    builder.experimental().SetInterceptorCreators(std::move(guards));
    if (service != nullptr) builder.RegisterService(service);
    NLQ_ASSIGN_OR_RETURN(auto server, Listen(builder, address, credentials));
    server->GetHealthCheckService()->SetServingStatus(PlantService::kName,
                                                      true);
    servers_.push_back(std::move(server));
    return absl::OkStatus();
  }

  ServerOptions options_;
  Admission admission_;
  PlantService service_;
  grpc::ResourceQuota quota_;
  int max_calls_;
  std::vector<std::unique_ptr<grpc::Server>> servers_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(
    Plant& plant, const ServerOptions& options) {
  NLQ_RETURN_IF_ERROR(
      Within("--listen", ValidateListenAddress(options.listen)));
  if (!options.health_listen.empty()) {
    NLQ_RETURN_IF_ERROR(Within("--health-listen",
                               ValidateListenAddress(options.health_listen)));
  }
  NLQ_ASSIGN_OR_RETURN(Access access, Access::Load(options));
  auto server = std::make_unique<GrpcServer>(plant, std::move(access), options);
  NLQ_RETURN_IF_ERROR(server->Open());
  return server;
}

}  // namespace nlq
