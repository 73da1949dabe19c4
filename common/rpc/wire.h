// Between the protocol's messages and the project's own types. This header
// brings in gRPC, so only code that makes or serves calls includes it.
#pragma once

#include <grpcpp/support/status.h>

#include <span>

#include "common/plant.h"
#include "nlq/v1/plant.pb.h"

namespace nlq {

inline constexpr uint32_t kProtocolVersion = 1;

grpc::Status ToWire(const absl::Status& status);
absl::Status FromWire(const grpc::Status& status);

void ToWire(const Description& plant, v1::DescribeResponse& message);
absl::StatusOr<Description> FromWire(const v1::DescribeResponse& message);

void ToWire(const StartRequest& request, v1::Start& message);
// The result views the message.
StartRequest FromWire(const v1::Start& message);

void ToWire(const Memory& memory, v1::Memory& message);
void ToWire(const RolloutRequest& request, v1::RolloutRequest& message);
// The result views the message, and the basis and memory of `structure`, which
// this fills.
RolloutRequest FromWire(const v1::RolloutRequest& message, Policy& structure);

void ToWire(const Tiles& tiles, google::protobuf::RepeatedField<double>& field);
absl::Status FromWire(const char* what,
                      const google::protobuf::RepeatedField<double>& field,
                      Tiles& tiles);

void ToWire(const Observation& observation, v1::StepResponse& message);
// Updates `observation`, whose time must be that of the message. An error means
// that the server broke the protocol.
absl::Status FromWire(const v1::StepResponse& message, int horizon,
                      Observation& observation);

// `brief` is the request's.
void ToWire(const RolloutResult& result, v1::RolloutResponse& message,
            bool brief = false);
// An error means that the message is no answer to the request.
absl::StatusOr<RolloutResult> FromWire(const v1::RolloutResponse& message,
                                       const RolloutRequest& request,
                                       const Description& plant,
                                       bool brief = false);

}  // namespace nlq
