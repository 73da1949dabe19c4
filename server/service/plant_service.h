#pragma once

#include "common/plant.h"
#include "nlq/v1/plant.grpc.pb.h"

namespace nlq {

// Exposes a Plant over gRPC. Handlers only validate and delegate.
class PlantService final : public v1::Plant::Service {
 public:
  explicit PlantService(Plant& plant) : plant_(plant) {}

  grpc::Status Describe(grpc::ServerContext* context,
                        const v1::DescribeRequest* request,
                        v1::DescribeResponse* response) override;
  grpc::Status Step(grpc::ServerContext* context,
                    grpc::ServerReaderWriter<v1::StepResponse, v1::StepRequest>*
                        stream) override;
  grpc::Status Rollout(grpc::ServerContext* context,
                       const v1::RolloutRequest* request,
                       v1::RolloutResponse* response) override;

 private:
  Plant& plant_;
};

}  // namespace nlq
