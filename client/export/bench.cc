#include "client/export/bench.h"

#include <cmath>
#include <optional>

#include "client/math/graph_values.h"
#include "common/random.h"

namespace nlq {
namespace {

constexpr int kEpisodes = Bench::kEpisodes;
constexpr uint64_t kSeed = 0x6578706f7274;

Matrix Draws(Index columns, int step) {
  return Uniforms(kEpisodes, columns, DeriveSeed(kSeed, step));
}

// The scale of the outputs isn't known, so each episode has a smaller one.
Matrix RandomOutputs(const Description& plant, int step) {
  Matrix outputs = Draws(plant.n(), step);
  for (int e = 0; e < kEpisodes; ++e) {
    outputs.row(e) = outputs.row(e) * std::pow(0.5, e) +
                     ToVector(plant.setpoint).transpose();
  }
  return outputs;
}

Matrix Noise(const Model& model, int step) {
  Matrix noise(kEpisodes, model.plant.n());
  const Tiles& table = model.noise;
  const uint64_t tile = DeriveSeed(kSeed, step, 1) % table.tile_count();
  StoreTile(table.tile(static_cast<int>(tile)), 0, noise);
  return noise;
}

// From the state, the noise and the action.
RowFunction NextState(const Model& model) {
  const System system = model.AsSystem();
  const int n = model.plant.n();
  const int p = model.plant.p();
  return {system.states + n + p, [&](Graph& graph, const Nodes& in) {
            return system.next(graph, Slice(in, 0, system.states),
                               Slice(in, system.states, n),
                               Slice(in, system.states + n, p));
          }};
}

bool IsSafe(const Model& model, const Vector& outputs) {
  return outputs.allFinite() &&
         (outputs.array() >= ToVector(model.safe.min).array()).all() &&
         (outputs.array() <= ToVector(model.safe.max).array()).all();
}

}  // namespace

std::vector<BenchEpisode> Bench::Run(const Realisation& realisation, int steps,
                                     double jitter) const {
  const int n = plant->n();
  const Vector setpoint = ToVector(plant->setpoint);
  std::optional<RowFunction> next;
  Matrix states;
  if (model != nullptr) {
    next = NextState(*model);
    states = model->SampleStates(kEpisodes, kSeed);
  }
  std::vector<Interpreter> controllers(kEpisodes, Interpreter(realisation));
  std::vector<BenchEpisode> episodes(
      kEpisodes, {Matrix(steps, n), Matrix(steps, plant->p()),
                  Matrix(steps, std::ssize(realisation.next))});
  std::vector<int> lengths(kEpisodes);
  Matrix actions = Matrix::Zero(kEpisodes, plant->p());
  for (int t = 0; t < steps; ++t) {
    if (!next) states = RandomOutputs(*plant, t);
    for (int e = 0; e < kEpisodes; ++e) {
      const Vector y = states.row(e).head(n);
      if (lengths[e] < t || (next && !IsSafe(*model, y))) continue;
      BenchEpisode& episode = episodes[e];
      actions.row(e) =
          ToVector(controllers[e].Control(ToRows(y + jitter * (y - setpoint))));
      episode.overflowed = !actions.row(e).allFinite();
      if (episode.overflowed) continue;
      episode.outputs.row(t) = y;
      episode.actions.row(t) = actions.row(e);
      episode.stored.row(t) = ToVector(controllers[e].stored());
      ++lengths[e];
    }
    if (next) {
      states = (*next)(Beside(Beside(states, Noise(*model, t)), actions));
    }
  }
  for (int e = 0; e < kEpisodes; ++e) {
    BenchEpisode& episode = episodes[e];
    for (Matrix* rows : {&episode.outputs, &episode.actions, &episode.stored}) {
      rows->conservativeResize(lengths[e], Eigen::NoChange);
    }
  }
  return episodes;
}

}  // namespace nlq
