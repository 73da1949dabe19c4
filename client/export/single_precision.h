#pragma once

#include <string>

#include "client/export/realisation.h"

namespace nlq {

struct Bench;

// How a float32 realisation compares with the policy in double precision.
struct SingleRealisation {
  Realisation realisation;
  std::string finding;  // A sentence, without its full stop.
  bool faithful = false;
};

// Tries the memory in the policy's coordinates and along its principal axes,
// where no large numbers cancel. The first are kept unless the second pay.
absl::StatusOr<SingleRealisation> RealiseInSingle(const StoredPolicy& stored,
                                                  const Bench& bench);

}  // namespace nlq
