// Recorded episodes as CSV, a row for each state visited: see docs/export.md.
#pragma once

#include <cstdint>
#include <ostream>

#include "common/description.h"
#include "common/episodes.h"

namespace nlq {

void WriteCsvHeader(const Description& plant, std::ostream& out);

// The episodes, recorded over `horizon` steps, are numbered from `first`.
void WriteCsvRows(const Description& plant, const RolloutResult& recorded,
                  int horizon, int64_t first, std::ostream& out);

}  // namespace nlq
