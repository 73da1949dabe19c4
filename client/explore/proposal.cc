#include "client/explore/proposal.h"

#include <algorithm>
#include <cmath>

#include "client/explore/thresholds.h"
#include "client/neural/balance.h"
#include "client/neural/kernel_policy.h"
#include "client/neural/random_search.h"
#include "client/neural/thresholds.h"
#include "common/parallel.h"
#include "common/random.h"

namespace nlq {
namespace {

// A search that goes on takes smaller steps than a fresh one.
constexpr float kWarm = 0.3F;

}  // namespace

double IdleCost(const Description& plant, const NeuralModel& model, int horizon,
                uint64_t seed) {
  Network idle = NewPolicy(model, 0, seed);
  idle.output.centre = ToVector(plant.trim).transpose().cast<float>();
  return Foresee(model, idle, horizon, seed).cost;
}

Proposal Propose(const Description& plant, const NeuralModel& model,
                 int horizon, int features, uint64_t seed,
                 ExploreState& state) {
  // A policy that reaches a goal only just in time misses it from other starts.
  horizon =
      std::min(model.endings.arrivals.empty() ? horizon : (horizon + 1) / 2,
               kNeural.longest_simulation);
  const auto fresh_learner = [&](uint64_t use) {
    return NewActorCritic(model, features, horizon, DeriveSeed(seed, use));
  };
  ActorCritic learners[] = {fresh_learner(0),
                            state.learner.value_or(fresh_learner(1))};
  const Network still = NewPolicy(model, 0, seed);
  Network linears[] = {still, state.linear.value_or(still)};
  ParallelFor(4, [&](int task) {
    const uint64_t own = DeriveSeed(seed, task, 1);
    const int k = task / 2;
    const float rate = k == 1 && state.learner ? kWarm : 1;
    if (task % 2 == 0) {
      Improve(model, horizon, rate, own, learners[k]);
    } else {
      linears[k] = SearchLinear(model, linears[k], rate, horizon, own);
    }
  });

  std::vector<Network> candidates = {learners[0].policy, learners[1].policy,
                                     linears[0], linears[1]};
  if (!model.endings.losses.empty()) {
    if (auto balance = Balance(plant, state.data, model))
      candidates.push_back(*std::move(balance));
  }
  if (state.best) candidates.push_back(*state.best);
  std::vector<double> costs;
  for (const Network& candidate : candidates) {
    const double cost = Foresee(model, candidate, horizon, seed, 2).cost;
    costs.push_back(std::isfinite(cost) ? cost : INFINITY);
  }
  state.learner = learners[costs[0] < costs[1] ? 0 : 1];
  state.linear = linears[costs[2] < costs[3] ? 0 : 1];

  const auto chosen = std::ranges::min_element(costs) - costs.begin();
  const double cost = costs[chosen];
  const double idle = IdleCost(plant, model, horizon, seed);
  const double saving = idle - cost;
  const double conceivable = idle - model.endings.cheap * horizon;
  // Where the cost is flat, what seems a saving is the model's error.
  const double error = kExplore.calm * model.cost_scaling.size[0] * horizon;
  return {.policy = candidates[chosen],
          .is_new = !state.best || chosen + 1 < std::ssize(costs),
          .calm = state.best &&
                  costs.back() - cost <=
                      std::max(kExplore.calm * std::min(std::abs(cost), saving),
                               saving <= error ? error : 0),
          .stuck = saving <= std::max(kExplore.stuck * conceivable, error),
          .complete = model.endings.arrivals.empty() && saving > error &&
                      saving >= (1 - kExplore.calm / 2) * conceivable};
}

}  // namespace nlq
