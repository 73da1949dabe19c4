// What the kinds of plant that run in worker processes share.
#pragma once

#include <string>
#include <vector>

#include "common/description.h"
#include "common/file/section.h"
#include "server/file/context.h"
#include "server/workers/wiring.h"

namespace nlq {

// The names that a simulator gives to what can be read and set. They may be any
// text, such as `zone.TAir`, `der(x)` or `x[1]`.
struct Variables {
  std::vector<std::string> outputs;
  std::vector<std::string> inputs;
  // Whether the simulator trades whole vectors. The wiring then holds every
  // variable, each input needs an action, and a list names by position those
  // that are only x0... or u0.... If not, it holds only the variables in use.
  bool vectors = false;
};

// Reads `states` and `actions` into the names of `plant`. Each is a list of the
// simulator's names, or a map from the plant's names to them; there a state may
// also be an expression in the outputs. A key that is absent takes every output
// or input in order, under its own name if all of those are fit for one.
absl::StatusOr<Wiring> ReadWiring(const Section& file,
                                  const Variables& variables,
                                  Description& plant);

}  // namespace nlq
