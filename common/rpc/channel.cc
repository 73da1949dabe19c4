#include "common/rpc/channel.h"

#include <absl/strings/match.h>
#include <google/protobuf/empty.pb.h>
#include <google/protobuf/wrappers.pb.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/security/credentials.h>
#include <re2/re2.h>

#include <climits>

#include "common/rpc/address.h"
#include "common/rpc/call.h"
#include "common/rpc/grpc_log.h"

namespace nlq {
namespace {

using grpc::experimental::ClientInterceptorFactoryInterface;

// gRPC's call credentials would fail on a channel without TLS.
class TokenSender final : public ClientInterceptorFactoryInterface {
 public:
  explicit TokenSender(const std::string& token) : value_(kBearer + token) {}

  // Runs as a call is made, before its metadata is sent.
  grpc::experimental::Interceptor* CreateClientInterceptor(
      grpc::experimental::ClientRpcInfo* call) override {
    call->client_context()->AddMetadata(kTokenKey, value_);
    return nullptr;
  }

 private:
  std::string value_;
};

grpc::ChannelArguments Arguments(const ConnectOptions& options,
                                 LoadBalancing balancing) {
  grpc::ChannelArguments arguments;
  // gRPC would send even loopback traffic to http_proxy.
  if (IsLoopback(options.address)) {
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  }
  if (balancing == LoadBalancing::kRoundRobin) {
    arguments.SetLoadBalancingPolicyName("round_robin");
  }
  if (options.tls) {
    arguments.SetSslTargetNameOverride(options.tls_name.empty()
                                           ? FirstHost(options.address)
                                           : options.tls_name);
  }
  // A shared connection to a frozen server would still count as ready.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_CLIENT_IDLE_TIMEOUT_MS, INT_MAX);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  // With retries on, gRPC keeps a copy of each message that it sends.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  return arguments;
}

}  // namespace

absl::StatusOr<std::shared_ptr<grpc::Channel>> OpenChannel(
    const ConnectOptions& options, LoadBalancing balancing) {
  if (options.address.empty()) return BadInput("the address is empty");
  std::vector<std::unique_ptr<ClientInterceptorFactoryInterface>> senders;
  if (!options.token.empty()) {
    if (!options.tls && !options.insecure && !IsLoopback(options.address)) {
      return BadInput("the token would travel to ", options.address,
                      " in clear text: use --tls or --tls-ca, or allow it "
                      "with --insecure");
    }
    senders.push_back(std::make_unique<TokenSender>(options.token));
  }
  DivertGrpcLog();
  const auto credentials =
      options.tls
          ? grpc::SslCredentials({.pem_root_certs = options.tls->authority,
                                  .pem_private_key = options.tls->key,
                                  .pem_cert_chain = options.tls->certificate})
          : grpc::InsecureChannelCredentials();
  return grpc::experimental::CreateCustomChannelWithInterceptors(
      options.address, credentials, Arguments(options, balancing),
      std::move(senders));
}

absl::Status CheckHealth(const std::shared_ptr<grpc::Channel>& channel,
                         double seconds, const Cancelled& cancelled) {
  // On the wire, these two are the health service's request and response.
  using google::protobuf::Empty;
  using google::protobuf::Int32Value;
  constexpr int kServing = 1;
  Call call(cancelled);
  call.SetTimeout(seconds);
  Int32Value health;
  NLQ_RETURN_IF_ERROR(call.Run(
      grpc::TemplatedGenericStub<Empty, Int32Value>(channel).PrepareUnaryCall(
          &call.context(), "/grpc.health.v1.Health/Check", {}, &call.queue()),
      health));
  return health.value() == kServing ? absl::OkStatus()
                                    : Failure("it is not serving");
}

std::optional<std::string> CertificateFault(const absl::Status& status) {
  if (absl::StrContains(status.message(), "Peer name")) {
    return "its certificate is for another host; give that name as --tls-name";
  }
  if (absl::StrContains(status.message(), "handshake failed") &&
      absl::StrContains(LastGrpcLogLine(), "certificate verify failed")) {
    return "its certificate has expired or isn't trusted; see --tls-ca";
  }
  return std::nullopt;
}

std::string ExplainUnreachable(const ConnectOptions& options,
                               const absl::Status& status) {
  static const RE2 kPreamble(".*last error: [A-Z_]+: ");
  std::string cause(status.message());
  RE2::Replace(&cause, kPreamble, "");
  if (absl::IsDeadlineExceeded(status)) return "no reply";
  if (const auto fault = CertificateFault(status)) return *fault;
  static const RE2 kHungUp(
      "(?i)handshake|socket closed|reset by peer|broken pipe");
  if (!RE2::PartialMatch(cause, kHungUp)) return cause;
  return options.tls ? "it hung up; it may have no TLS, or want another client "
                       "certificate (--tls-cert)"
                     : "it hung up; it may want TLS (--tls or --tls-ca)";
}

}  // namespace nlq
