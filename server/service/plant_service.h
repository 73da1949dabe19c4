#pragma once

#include <grpcpp/impl/service_type.h>
#include <grpcpp/support/sync_stream.h>

#include "common/plant.h"
#include "nlq/v1/plant.pb.h"
#include "server/service/admission.h"
#include "server/service/client_log.h"

namespace nlq {

// Exposes a Plant over gRPC. Handlers only admit, validate and delegate. Unlike
// the generated service it takes requests as bytes, so that nothing is parsed
// before the call is admitted.
class PlantService final : public grpc::Service {
 public:
  static constexpr char kName[] = "nlq.v1.Plant";

  PlantService(Plant& plant, Admission& admission);

 private:
  using Stream = grpc::ServerReaderWriter<v1::StepResponse, grpc::ByteBuffer>;

  absl::Status Describe(grpc::ServerContext& context, grpc::ByteBuffer& bytes,
                        v1::DescribeResponse& response);
  absl::Status Step(grpc::ServerContext& context, Stream& stream);
  absl::Status Rollout(grpc::ServerContext& context, grpc::ByteBuffer& bytes,
                       v1::RolloutResponse& response);

  Plant& plant_;
  Admission& admission_;
  WorkLog log_;
};

}  // namespace nlq
