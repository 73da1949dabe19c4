#pragma once

#include "client/identify/dataset.h"
#include "client/learn/excitation.h"
#include "tests/support/plants.h"

namespace nlq::testing {

// About `rows` steps of excitation of size 1, in episodes of `length` steps. It
// is added to `policy`, or to an open loop.
inline Dataset Bursts(Plant& plant, Index rows, int length, uint64_t seed,
                      Policy policy = {}) {
  const Description& description = plant.description();
  if (policy.gains.empty())
    policy.gains.resize(Index{description.n()} * description.p());
  EpisodeRunner runner(plant);
  Dataset data;
  const Excitation bursts{policy, Vector::Ones(description.p()), length};
  EXPECT_EQ(Message(Explore(runner, bursts, rows, seed, data)), "");
  return data;
}

}  // namespace nlq::testing
