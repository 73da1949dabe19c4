#pragma once

#include "client/check/findings.h"
#include "client/check/transcript.h"
#include "nlq/v1/plant.pb.h"

namespace nlq {

// Holds each reply on a Step stream to the rules, and adds it to the episodes.
class ReplyAudit {
 public:
  ReplyAudit(const Description& plant, int horizon, Transcripts& episodes,
             Findings& findings)
      : plant_(plant),
        horizon_(horizon),
        episodes_(episodes),
        findings_(findings) {}

  // False if the reply is too wrong to go on from.
  bool Take(const v1::StepResponse& reply);

 private:
  absl::Status CheckShapes(const v1::StepResponse& reply) const;
  absl::Status CheckFinite(const v1::StepResponse& reply, int e) const;
  absl::Status CheckHorizon(Ending ending) const;
  absl::Status CheckEnded(const v1::StepResponse& reply, int e) const;
  std::span<const double> State(const v1::StepResponse& reply, int e) const;

  const Description& plant_;
  const int horizon_;
  Transcripts& episodes_;
  Findings& findings_;
  int time_ = -1;
};

// That a reply names the plant that Describe did.
absl::Status ExpectPlantId(const Description& plant, const std::string& id);

}  // namespace nlq
