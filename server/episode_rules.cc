#include "server/episode_rules.h"

#include <algorithm>
#include <limits>
#include <map>

#include "common/functions.h"
#include "common/limits.h"

namespace nlq {
namespace {

constexpr double kLargest = std::numeric_limits<double>::max();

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

void CompileTapes(EpisodeRules& rules) {
  enum Bank : uint8_t { kStates, kRequested, kExogenous, kHistory };
  const PlantSpec& spec = rules.spec;
  const Description& plant = spec.description;
  Graph graph;
  Instant at{.states = graph.Inputs(kStates, plant.n()),
             .exogenous = graph.Inputs(kExogenous, spec.exogenous.rows()),
             .requested = graph.Inputs(kRequested, plant.p()),
             .previous = Nodes(plant.p())};
  Actuation actuation(graph, plant, spec.actuators, at.requested, kHistory);
  at.applied = actuation.drive;
  Nodes cost;
  if (spec.cost) {
    for (const int i : spec.cost->RowsRead(Instant::kPrevious)) {
      at.previous[i] =
          actuation.Remember(graph, at.requested[i], plant.trim[i]);
    }
    cost = spec.cost->AddTo(graph, at);
  }
  rules.prepare = Tape(graph, {actuation.drive, cost, actuation.next_history});
  rules.drive_rows = static_cast<int>(actuation.drive.size());
  rules.first_history = actuation.first_history;
  if (spec.sensors.outputs) {
    rules.measure = Tape(graph, {spec.sensors.outputs->AddTo(graph, at)});
  }
}

Node Round(Graph& graph, Node value, double resolution) {
  const Node size = graph.Constant(resolution);
  const Node count = graph.Apply(Op::kDiv, value, size);
  return graph.Mul(
      size, graph.Apply(Op::kFloor, graph.Add(count, graph.Constant(0.5))));
}

}  // namespace

AddedNoise::AddedNoise(const std::vector<double>& deviations) {
  for (size_t row = 0; row < deviations.size(); ++row) {
    if (deviations[row] == 0) continue;
    sources_.push_back({static_cast<int>(row), deviations[row]});
  }
}

void AddedNoise::Add(Row* states, const LaneKeys& keys,
                     uint64_t counter) const {
  thread_local std::vector<Row> normals;
  normals.resize(sources_.size());
  Draw(Variate::kNormal, keys, counter, normals);
  for (size_t k = 0; k < sources_.size(); ++k) {
    const auto [row, deviation] = sources_[k];
    AddScaled(deviation, normals[k], states[row]);
  }
}

RowAdjustment::RowAdjustment(const std::vector<int>& angles,
                             const std::vector<double>& resolution) {
  Graph graph;
  std::map<int, Node> adjusted;
  for (const int row : angles) adjusted[row] = Wrap(graph, graph.Input(0, row));
  for (int row = 0; row < std::ssize(resolution); ++row) {
    if (resolution[row] == 0) continue;
    const auto [entry, is_plain] = adjusted.emplace(row, graph.Input(0, row));
    entry->second = Round(graph, entry->second, resolution[row]);
    // Rounding may have carried an angle over the seam.
    if (!is_plain) entry->second = Wrap(graph, entry->second);
  }
  Nodes results;
  for (const auto& [row, node] : adjusted) {
    rows_.push_back(row);
    results.push_back(node);
  }
  tape_ = Tape(graph, {results});
}

void RowAdjustment::Adjust(Row* rows) const {
  thread_local std::vector<Row> adjusted;
  adjusted.resize(rows_.size());
  tape_.Run({rows}, {adjusted.data()});
  for (size_t k = 0; k < rows_.size(); ++k) rows[rows_[k]] = adjusted[k];
}

EpisodeRules::EpisodeRules(PlantSpec plant)
    : spec(std::move(plant)),
      published(spec.Published()),
      process_noise(spec.noise_std),
      wrapped_states(spec.description.angles, {}),
      measurement_noise(spec.sensors.noise_std),
      readings(spec.sensors.angles, spec.sensors.resolution),
      finite_actions(Symmetric(published.p(), kLargest)),
      finite_cost(Symmetric(1, kLargest)),
      finite_outputs(Symmetric(published.n(), kDivergedState)),
      undiverged(Symmetric(spec.description.n(), kDivergedState)),
      allowed(Intersect(undiverged, spec.description.state_limit)) {
  CompileTapes(*this);
}

}  // namespace nlq
