// Sends the input to a real server in this process. A first byte of R makes it
// a Rollout, and L a Rollout that repeats it until it is large. Otherwise it is
// a Step stream, with "\n---\n" between its messages.
#include <absl/strings/str_split.h>
#include <grpcpp/channel.h>
#include <grpcpp/impl/codegen/client_unary_call.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/support/sync_stream.h>
#include <unistd.h>

#include <chrono>

#include "common/rpc/channel.h"
#include "common/rpc/wire.h"
#include "server/file/plant_file.h"
#include "server/service/server.h"
#include "tests/fuzz/require.h"

namespace nlq {
namespace {

using grpc::ByteBuffer;
using grpc::internal::RpcMethod;

Plant& ServedPlant() {
  static auto* const kPlant = ParsePlant(R"yaml(
      {next: [x0 + 0.1*x1, x1^3 + u0], initial_state: {box: 1}, Q: 1, R: 1,
       noise_std: 0.1, state_limit: [9, null], action_limit: 2})yaml",
                                         "fuzz.yaml")
                                  ->release();
  return *kPlant;
}

grpc::Channel* Channel() {
  static auto* const kServer =
      Server::Start(ServedPlant(), {.listen = absl::StrCat(
                                        "unix-abstract:nlq-fuzz-", getpid())})
          ->release();
  static auto* const kChannel =
      new auto(*OpenChannel({.address = kServer->address()}));
  return kChannel->get();
}

ByteBuffer Buffer(const std::string& bytes) {
  const grpc::Slice slice(bytes);
  return {&slice, 1};
}

// An answer must fit the request.
grpc::Status Rollout(grpc::ClientContext& context, const std::string& bytes) {
  v1::RolloutResponse reply;
  grpc::Status status = grpc::internal::BlockingUnaryCall(
      Channel(), RpcMethod("/nlq.v1.Plant/Rollout", RpcMethod::NORMAL_RPC),
      &context, Buffer(bytes), &reply);
  if (!status.ok()) return status;
  v1::RolloutRequest sent;
  Require(sent.ParseFromString(bytes));
  Policy structure;
  RequireOk(
      FromWire(reply, FromWire(sent, structure), ServedPlant().description())
          .status());
  return status;
}

// Each reply must follow from the one before.
grpc::Status Step(grpc::ClientContext& context, const std::string& bytes) {
  using Factory =
      grpc::internal::ClientReaderWriterFactory<ByteBuffer, v1::StepResponse>;
  const std::unique_ptr<grpc::ClientReaderWriter<ByteBuffer, v1::StepResponse>>
      stream(Factory::Create(
          Channel(), RpcMethod("/nlq.v1.Plant/Step", RpcMethod::BIDI_STREAMING),
          &context));
  const int n = ServedPlant().description().n();
  Observation seen(n, 1);
  int horizon = 0;
  const std::vector<std::string> messages = absl::StrSplit(bytes, "\n---\n");
  for (const std::string& message : messages) {
    v1::StepResponse reply;
    if (!stream->Write(Buffer(message)) || !stream->Read(&reply)) break;
    v1::StepRequest sent;
    Require(sent.ParseFromString(message));
    ++seen.time;
    if (sent.has_start()) {
      seen = Observation(n, sent.start().seeds_size());
      horizon = static_cast<int>(sent.start().horizon());
    }
    RequireOk(FromWire(reply, horizon, seen));
  }
  stream->WritesDone();
  return stream->Finish();
}

void Send(char kind, std::string bytes) {
  // Only a large message has its fields counted before it is parsed.
  while (kind == 'L' && !bytes.empty() && bytes.size() <= 16 << 10)
    bytes += bytes;
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() +
                       std::chrono::milliseconds(100));
  const absl::Status status =
      FromWire(kind == 'R' || kind == 'L' ? Rollout(context, bytes)
                                          : Step(context, bytes));
  Require(status.ok() || absl::IsInvalidArgument(status) ||
              absl::IsResourceExhausted(status) ||
              absl::IsDeadlineExceeded(status),
          status);
}

}  // namespace
}  // namespace nlq

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size > 0) nlq::Send(static_cast<char>(data[0]), {data + 1, data + size});
  return 0;
}
