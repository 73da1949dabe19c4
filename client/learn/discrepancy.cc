#include "client/learn/discrepancy.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "client/identify/dataset.h"
#include "client/identify/thresholds.h"
#include "client/learn/thresholds.h"
#include "common/lists.h"
#include "common/random.h"

namespace nlq {
namespace {

constexpr Index kChunkNumbers = 1 << 21;  // Recorded at a time.

// Some pairs, as the plant ran them.
struct Pairs {
  Index first;
  Matrix gains;  // A row for each episode.
  Experiment experiment;
  std::vector<int> whole;  // The first episode of each whole pair.
};

absl::StatusOr<Experiment> RunPairs(EpisodeRunner& runner,
                                    const Landscape& landscape,
                                    const Pairs& pairs, uint64_t seed) {
  const bool replays = runner.description().replayable;
  std::vector<uint64_t> seeds;
  for (Index e = 0; e < pairs.gains.rows(); ++e) {
    seeds.push_back(DeriveSeed(seed, pairs.first + e / 2, replays ? 0 : e % 2));
  }
  Experiment experiment{.horizon = landscape.horizon(), .paired = replays};
  const std::vector<double> gains = ToRows(pairs.gains);
  RolloutRequest request = RolloutRequest::Of(
      landscape.anchor(), {seeds, landscape.horizon()}, true);
  request.gains = gains;
  NLQ_ASSIGN_OR_RETURN(experiment.episodes, runner.Run(request));
  return experiment;
}

// For each whole pair, the start and the noise with which the model follows the
// plant, on average over its two episodes.
Scenarios Followed(const Model& model, const Pairs& pairs) {
  const Experiment& experiment = pairs.experiment;
  const Index steps = experiment.horizon;
  const Index rows = 2 * steps * std::ssize(pairs.whole);
  Dataset paths{.outputs = Matrix(rows, model.plant.n()),
                .actions = Matrix(rows, model.plant.p()),
                .next = Matrix(rows, model.plant.n())};
  for (Index k = 0; k < rows / steps; ++k) {
    const int episode = pairs.whole[k / 2] + static_cast<int>(k % 2);
    const Matrix outputs = experiment.Outputs(episode);
    paths.outputs.middleRows(k * steps, steps) = outputs.topRows(steps);
    paths.next.middleRows(k * steps, steps) = outputs.bottomRows(steps);
    paths.actions.middleRows(k * steps, steps) = experiment.Actions(episode);
    paths.times = Join(std::move(paths.times), Range(steps));
  }
  const auto [states, noise] = model.Explain(paths);
  Scenarios followed{Matrix(pairs.whole.size(), model.states())};
  for (Index row = 0; row < rows; row += 2 * steps) {
    followed.starts.row(row / (2 * steps)) =
        (states.row(row) + states.row(row + steps)) / 2;
    followed.disturbances.emplace_back(
        (noise.middleRows(row, steps) + noise.middleRows(row + steps, steps)) /
        2);
  }
  return followed;
}

Matrix EachGradient(const Landscape& landscape, const Vector& theta,
                    const Scenarios& scenarios) {
  Matrix gradients(scenarios.starts.rows(), landscape.dimension());
  landscape.simulator().Run(
      landscape.At(theta), scenarios, {ModelSimulator::kGradients},
      [&](const SimulatedTile& tile) {
        for (Index e = 0; e < tile.gradients.rows(); ++e) {
          gradients.row(tile.first + e) =
              landscape.Whiten(tile.gradients.row(e));
        }
      });
  return gradients;
}

void Account(const Landscape& landscape, const Pairs& pairs,
             const Vector& centre, uint64_t seed, Discrepancy& found) {
  const Model& model = landscape.model();
  const RolloutResult& episodes = pairs.experiment.episodes;
  const Index count = std::ssize(pairs.whole);
  const double constant = model.cost.constant * landscape.horizon();
  std::array<Vector, 2> excess;
  const bool paired = pairs.experiment.paired;
  const Scenarios followed = paired ? Followed(model, pairs) : Scenarios();
  for (int side = 0; side < 2; ++side) {
    Matrix first(count, model.plant.n());
    Matrix gains(count, pairs.gains.cols());
    Vector real(count);
    for (Index j = 0; j < count; ++j) {
      const int episode = pairs.whole[j] + side;
      first.row(j) = pairs.experiment.Outputs(episode).row(0);
      gains.row(j) = pairs.gains.row(episode);
      real[j] = episodes.costs[episode] - constant;
    }
    const Performance simulated =
        ModelSimulator(model, landscape.horizon())
            .Perform(
                landscape.anchor(),
                paired ? followed : Scenarios{model.StatesFor(first), seed},
                gains);
    excess[side] = (real - simulated.costs) / landscape.unit();
  }
  Matrix errors = Matrix::Zero(count, centre.size());
  if (paired && centre.size() > 0) {
    errors = EachGradient(landscape, centre, followed) -
             EachGradient(landscape, centre, {followed.starts, seed});
  }
  std::vector<int> kept;
  for (int j = 0; j < count; ++j) {
    // The model, too, can lose an episode.
    if (RanAway(std::abs(excess[0][j]) + std::abs(excess[1][j]), 2) ||
        !errors.row(j).allFinite()) {
      continue;
    }
    kept.push_back(j);
    found.whole.push_back(static_cast<int>(pairs.first) + pairs.whole[j] / 2);
    found.differences.push_back(excess[0][j] - excess[1][j]);
  }
  found.path_errors = Above(found.path_errors, Pick(errors, kept));
}

// Sorts the pairs into whole and lost.
void Sort(const Landscape& landscape, Pairs& pairs, Discrepancy& found) {
  const RolloutResult& episodes = pairs.experiment.episodes;
  const int horizon = landscape.horizon();
  const double constant = landscape.model().cost.constant * horizon;
  const auto lost = [&](int e) {
    return !RanFullTime(episodes.endings[e]) ||
           RanAway(episodes.costs[e] - constant, landscape.unit());
  };
  std::vector<int> cut;
  for (int e = 0; e < episodes.episodes(); e += 2) {
    found.lost_first += lost(e) ? 1 : 0;
    found.lost_second += lost(e + 1) ? 1 : 0;
    if (lost(e) || lost(e + 1)) continue;
    const int steps = std::min(episodes.steps[e], episodes.steps[e + 1]);
    if (steps < horizon) {
      cut.push_back(steps);
    } else {
      pairs.whole.push_back(e);
      found.cost.Add((episodes.costs[e] + episodes.costs[e + 1]) / 2);
      found.rise.Add(episodes.costs[e] - episodes.costs[e + 1]);
    }
  }
  if (cut.size() > pairs.whole.size()) {
    found.time_limit = std::max(1, std::ranges::min(cut));
  }
}

}  // namespace

absl::StatusOr<Discrepancy> MeasureDiscrepancy(
    EpisodeRunner& runner, const Landscape& landscape, const Matrix& first,
    const Matrix& second, const Vector& centre, uint64_t seed) {
  const Description& plant = runner.description();
  const Index gains = std::ssize(landscape.anchor().gains);
  const Index numbers =
      2 * (gains + landscape.horizon() * Index{plant.n() + plant.p()});
  const Index chunk = std::max<Index>(1, kChunkNumbers / numbers);
  Discrepancy found;
  for (Index at = 0; at < first.rows() && !found.time_limit; at += chunk) {
    const Index count = std::min(chunk, first.rows() - at);
    Pairs pairs{.first = at, .gains = Matrix(2 * count, gains)};
    for (Index j = 0; j < count; ++j) {
      pairs.gains.row(2 * j) = ToVector(landscape.At(first.row(at + j)).gains);
      pairs.gains.row(2 * j + 1) =
          ToVector(landscape.At(second.row(at + j)).gains);
    }
    NLQ_ASSIGN_OR_RETURN(pairs.experiment, RunPairs(runner, landscape, pairs,
                                                    DeriveSeed(seed, 0)));
    Sort(landscape, pairs, found);
    if (!pairs.whole.empty()) {
      Account(landscape, pairs, centre, DeriveSeed(seed, 1, at), found);
    }
  }
  return found;
}

StepVerdict JudgeStep(const Discrepancy& found, double gain_on_model) {
  RunningMean difference;
  for (const double sample : found.differences) difference.Add(sample);
  const auto [surprise, error] = difference.estimate();
  const double gain = gain_on_model - surprise;
  // That gain rests on the model's gradients, which a chaotic path can spoil,
  // so the plant's plain costs have a veto.
  const Estimate rise = found.rise.estimate();
  if (rise.mean > kLearn.significant * rise.standard_error)
    return {gain, error, false};
  return {gain, error,
          found.lost_first == found.lost_second
              ? difference.count() > 1 && gain > -error / 2
              : found.lost_first < found.lost_second};
}

}  // namespace nlq
