#include "server/episode_rules.h"

#include <algorithm>
#include <limits>

#include "common/limits.h"

namespace nlq {
namespace {

Bounds Symmetric(int size, double limit) {
  return {std::vector(size, -limit), std::vector(size, limit)};
}

Bounds Intersect(Bounds a, const Bounds& b) {
  for (size_t i = 0; i < a.min.size(); ++i) {
    a.min[i] = std::max(a.min[i], b.min[i]);
    a.max[i] = std::min(a.max[i], b.max[i]);
  }
  return a;
}

Tape CompilePrepare(const PlantSpec& spec) {
  const Description& plant = spec.description;
  Graph graph;
  const Nodes x = graph.Inputs(0, plant.n());
  const Nodes u = graph.Inputs(1, plant.p());
  Nodes applied(u.size());
  for (size_t i = 0; i < u.size(); ++i) {
    applied[i] =
        graph.Clip(u[i], plant.action_limit.min[i], plant.action_limit.max[i]);
  }
  if (!spec.weights) return Tape(graph, {applied});
  const Nodes dx = graph.Shift(x, -1, plant.setpoint);
  const Nodes du = graph.Shift(u, -1, plant.trim);
  const Node state_cost = graph.Dot(dx, graph.Multiply(spec.weights->q, dx));
  const Node action_cost = graph.Dot(du, graph.Multiply(spec.weights->r, du));
  return Tape(graph, {applied, {graph.Add(state_cost, action_cost)}});
}

}  // namespace

AddedNoise::AddedNoise(const std::vector<double>& deviations) {
  for (size_t row = 0; row < deviations.size(); ++row) {
    if (deviations[row] == 0) continue;
    sources_.push_back({static_cast<int>(row), deviations[row]});
  }
}

void AddedNoise::AddTo(Row* states, const LaneKeys& keys,
                       uint64_t counter) const {
  if (sources_.empty()) return;
  thread_local std::vector<Row> normals;
  normals.resize(sources_.size());
  Draw(Variate::kNormal, keys, counter, normals);
  for (size_t k = 0; k < sources_.size(); ++k) {
    const auto [row, deviation] = sources_[k];
    const Row normal = normals[k];
    for (int i = 0; i < kLanes; ++i) {
      states[row].lane[i] += deviation * normal.lane[i];
    }
  }
}

EpisodeRules::EpisodeRules(PlantSpec plant)
    : spec(std::move(plant)),
      prepare(CompilePrepare(spec)),
      process_noise(spec.noise_std),
      measurement_noise(spec.measurement_noise_std),
      finite_actions(
          Symmetric(spec.description.p(), std::numeric_limits<double>::max())),
      finite_cost(Symmetric(1, std::numeric_limits<double>::max())),
      undiverged(Symmetric(spec.description.n(), kDivergedState)),
      allowed(Intersect(undiverged, spec.description.state_limit)) {}

}  // namespace nlq
