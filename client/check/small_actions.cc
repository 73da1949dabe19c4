#include "client/check/small_actions.h"

#include <algorithm>
#include <cmath>

#include "common/lists.h"
#include "common/random.h"

namespace nlq {

double SmallAmplitude(const Description& plant, int j) {
  constexpr double kShare = 0.01;
  const double half_range =
      plant.action_limit.max[j] / 2 - plant.action_limit.min[j] / 2;
  return kShare * std::min(half_range, std::max(1.0, std::abs(plant.trim[j])));
}

std::vector<double> SmallActions(const Description& plant, uint64_t seed,
                                 int steps) {
  std::vector<double> actions(static_cast<size_t>(steps) * plant.p());
  FillUniform(seed, actions);
  for (size_t i = 0; i < actions.size(); ++i) {
    const int j = static_cast<int>(i % plant.p());
    actions[i] =
        std::clamp(plant.trim[j] + actions[i] * SmallAmplitude(plant, j),
                   plant.action_limit.min[j], plant.action_limit.max[j]);
  }
  return actions;
}

Memory SmallMemory(const Description& plant, const std::vector<double>& reach) {
  const std::vector<std::string> taken = plant.Names();
  Memory memory{.names = {"z0", "z1"}};
  for (std::string& name : memory.names) {
    while (std::ranges::contains(taken, name)) name += '_';
  }
  memory.terms = {absl::StrCat("tanh(", plant.states[0], " + ", memory.names[0],
                               " * ", plant.actions[0], ")")};
  // The states, the memory, the actions and the term each add a quarter at
  // most.
  std::vector<double> states(plant.n());
  for (int i = 0; i < plant.n(); ++i) states[i] = 0.25 / (plant.n() * reach[i]);
  std::vector<double> actions(plant.p());
  for (int j = 0; j < plant.p(); ++j) {
    const double amplitude = SmallAmplitude(plant, j);
    if (amplitude > 0) actions[j] = 0.25 / (plant.p() * amplitude);
  }
  const auto draw = [&](uint64_t seed, const std::vector<double>& sizes) {
    std::vector<double> matrix(memory.names.size() * sizes.size());
    FillUniform(seed, matrix);
    for (size_t i = 0; i < matrix.size(); ++i)
      matrix[i] *= sizes[i % sizes.size()];
    return matrix;
  };
  memory.update =
      draw(1, Join(states, std::vector(2, 0.125), actions, std::vector{0.25}));
  memory.start = draw(2, Join(states, std::vector{0.75}));
  return memory;
}

}  // namespace nlq
