#include "client/report/replay.h"

#include <algorithm>

#include "client/analyse/simulator.h"
#include "client/analyse/structure.h"

namespace nlq {

Replay ReplayOn(const Model& model, const Recording& recording) {
  if (recording.episodes.episodes() == 0) return {};
  Dataset data;
  AddSteps({recording.episodes, recording.horizon}, data);
  if (data.rows() == 0) return {};
  std::vector<Dataset::Episode> episodes = data.Episodes();
  episodes.resize(std::min<size_t>(episodes.size(), kLanes));
  const Index n = model.plant.n();
  const Index rows = episodes.back().first + episodes.back().steps;
  const Model::Explanation explained = model.Explain(data);
  const Eigen::ArrayX<bool> given = Reach(model).array() == 0;
  Scenarios scenarios;
  for (const auto [first, steps] : episodes) {
    scenarios.starts = Above(scenarios.starts, explained.states.row(first));
    scenarios.disturbances.push_back(
        Above(explained.noise.middleRows(first, steps) *
                  given.cast<double>().matrix().asDiagonal(),
              Matrix::Zero(recording.horizon - steps, n)));
  }
  Replay replay{episodes[0].steps,
                Errors(model.plant, data.outputs.topRows(rows)),
                Matrix(rows, n), given, explained.noise.topRows(rows)};
  ModelSimulator(model, recording.horizon)
      .Run(recording.policy, scenarios, {ModelSimulator::kPaths},
           [&](const SimulatedTile& tile) {
             for (Index e = 0; e < std::ssize(episodes); ++e) {
               for (Index t = 0; t < episodes[e].steps; ++t)
                 replay.simulated.row(episodes[e].first + t) =
                     tile.operands[t].row(e).head(n);
             }
           });
  return replay;
}

}  // namespace nlq
