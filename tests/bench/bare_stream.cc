// What gRPC itself costs: a Step stream that does no work.
//
//   bare_stream --listen HOST:PORT   answers each request with a fixed reply
//   bare_stream ADDRESS              prints its round trips a second
#include <absl/synchronization/mutex.h>
#include <grpcpp/grpcpp.h>

#include <chrono>
#include <iostream>
#include <string>

#include "nlq/v1/plant.grpc.pb.h"

namespace {

using nlq::v1::StepRequest;
using nlq::v1::StepResponse;

class Echo final : public nlq::v1::Plant::Service {
  grpc::Status Step(
      grpc::ServerContext* /*context*/,
      grpc::ServerReaderWriter<StepResponse, StepRequest>* stream) override {
    StepRequest request;
    StepResponse response;
    response.mutable_states()->Resize(4, 1);
    response.add_costs(1);
    while (stream->Read(&request) && stream->Write(response)) {
    }
    return grpc::Status::OK;
  }
};

int Serve(const std::string& listen) {
  Echo service;
  int port = 0;
  const auto server =
      grpc::ServerBuilder()
          .AddListeningPort(listen, grpc::InsecureServerCredentials(), &port)
          .RegisterService(&service)
          .BuildAndStart();
  if (!server) return 1;
  std::cout << "listening on " << listen.substr(0, listen.rfind(':') + 1)
            << port << '\n'
            << std::flush;
  server->Wait();
  return 0;
}

int Measure(const std::string& address) {
  using Clock = std::chrono::steady_clock;
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  const auto stub = nlq::v1::Plant::NewStub(grpc::CreateCustomChannel(
      address, grpc::InsecureChannelCredentials(), arguments));
  grpc::ClientContext context;
  const auto stream = stub->Step(&context);
  StepRequest request;
  request.add_actions(1);
  StepResponse response;
  const auto trip = [&] {
    return stream->Write(request) && stream->Read(&response);
  };
  if (!trip()) return 1;
  double trips = 0;
  std::chrono::duration<double> elapsed{};
  for (const auto start = Clock::now(); elapsed.count() < 1; ++trips) {
    if (!trip()) return 1;
    elapsed = Clock::now() - start;
  }
  std::cout << trips / elapsed.count() << '\n';
  stream->WritesDone();
  return stream->Finish().ok() ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  // As in the programs that it is compared with.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  if (argc == 3) return Serve(argv[2]);
  return argc == 2 ? Measure(argv[1]) : 2;
}
