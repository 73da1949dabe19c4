#pragma once

#include <string>
#include <vector>

#include "client/synthesise/design.h"

namespace nlq {

struct TermProposal {
  // A few that would lower the model's cost most, best first. Empty if there is
  // no room, or none is worth having.
  std::vector<std::string> terms;
  double promise = 0;  // The share of the cost that the best of all would gain.
};

// For `policy`, which has room for `room` more.
TermProposal ProposeBasisTerms(const Design& design, const Policy& policy,
                               Index room);

}  // namespace nlq
