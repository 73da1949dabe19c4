// Sends the input to a real server in this process. The first byte picks the
// call, and "\n---\n" separates the messages of a Step stream.
#include <absl/strings/str_split.h>
#include <grpcpp/channel.h>
#include <grpcpp/impl/codegen/client_unary_call.h>
#include <grpcpp/support/sync_stream.h>
#include <unistd.h>

#include <chrono>

#include "common/rpc/channel.h"
#include "server/file/plant_file.h"
#include "server/service/server.h"

namespace {

using grpc::ByteBuffer;
using grpc::internal::RpcMethod;

grpc::Channel& Channel() {
  static auto* const kPlant = nlq::ParsePlant(R"yaml(
      {next: [x0 + 0.1*x1, x1^3 + u0], initial_state: {box: 1}, Q: 1, R: 1,
       noise_std: 0.1, state_limit: [9, null], action_limit: 2})yaml",
                                              "fuzz.yaml")
                                  ->release();
  static auto* const kServer =
      nlq::Server::Start(*kPlant, {.listen = absl::StrCat(
                                       "unix-abstract:nlq-fuzz-", getpid())})
          ->release();
  static auto* const kChannel =
      new auto(*nlq::OpenChannel({.address = kServer->address()}));
  return **kChannel;
}

ByteBuffer Buffer(const std::string& bytes) {
  const grpc::Slice slice(bytes);
  return {&slice, 1};
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  grpc::Channel& channel = Channel();
  const std::string bytes(data + 1, data + size);
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() +
                       std::chrono::milliseconds(100));
  ByteBuffer reply;
  if (data[0] == 'R') {
    grpc::internal::BlockingUnaryCall(
        &channel, RpcMethod("/nlq.v1.Plant/Rollout", RpcMethod::NORMAL_RPC),
        &context, Buffer(bytes), &reply);
    return 0;
  }
  const std::unique_ptr<grpc::ClientReaderWriter<ByteBuffer, ByteBuffer>>
      stream(grpc::internal::ClientReaderWriterFactory<
             ByteBuffer, ByteBuffer>::Create(&channel,
                                             RpcMethod(
                                                 "/nlq.v1.Plant/Step",
                                                 RpcMethod::BIDI_STREAMING),
                                             &context));
  for (const absl::string_view message : absl::StrSplit(bytes, "\n---\n")) {
    if (!stream->Write(Buffer(std::string(message))) || !stream->Read(&reply)) {
      break;
    }
  }
  stream->WritesDone();
  stream->Finish();
  return 0;
}
