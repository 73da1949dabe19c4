// The rules that take calls of their own to test.
#pragma once

#include "client/check/caller.h"

namespace nlq {

// A server that has answered a first batch soundly.
struct Subject {
  Caller& caller;
  Findings& findings;
  const Description& plant;
  int horizon;
  Transcripts first;

  std::optional<Transcripts> Run(Transcripts episodes) const {
    return caller.Run(plant, std::move(episodes), horizon);
  }
};

void CheckReplay(const Subject& subject);
// These three rely on CheckReplay's verdict.
void CheckNeighbours(const Subject& subject);
void CheckSeeds(const Subject& subject);
void CheckStarts(const Subject& subject);

void CheckRefusals(const Subject& subject);
void CheckRollout(const Subject& subject);
// Relies on CheckRollout's verdict.
void CheckMemory(const Subject& subject);
void CheckPerturbation(const Subject& subject);

}  // namespace nlq
