#include "client/neural/neural_model.h"

#include <algorithm>

#include "client/neural/thresholds.h"
#include "common/compute/flush_denormals.h"
#include "common/parallel.h"
#include "common/random.h"

namespace nlq {
namespace {

// The later rows are those of better policies, so they set the scale. What the
// earlier ones saw must still not be far off it.
Scaling RecentScaling(const Matrix& rows) {
  Scaling scaling = Scaling::Of(rows.bottomRows((rows.rows() + 1) / 2));
  scaling.size = scaling.size.max(Scaling::Of(rows).size / 2);
  return scaling;
}

// The affine map, biases last, that best predicts `targets`.
Matrix FitAffine(const Matrix& design, const Matrix& targets) {
  Matrix gram = Gram(design);
  gram.diagonal().array() += 1e-4 * static_cast<double>(design.rows());
  return Solve(gram, Product(design.transpose(), targets));
}

Samples Logistic(const Samples& x) {
  return (1 + (-x).max(-30).min(30).exp()).inverse();
}

}  // namespace

NeuralModel::NeuralModel(const Description& plant, const Dataset& data,
                         Coordinates coordinates_in, ModelNetworks networks)
    : coordinates(std::move(coordinates_in)),
      endings(Endings::Find(plant, data)),
      visited(coordinates.Of(data.next)),
      action_min(ToVector(plant.action_limit.min).transpose().cast<float>()),
      action_max(ToVector(plant.action_limit.max).transpose().cast<float>()),
      networks_(std::move(networks)) {
  const Matrix states = coordinates.Of(data.outputs);
  const Matrix actions = Applied(plant, data.actions);
  std::vector<int> firsts = Range(data.rows());
  std::erase_if(firsts, [&](int row) { return data.times[row] > 0; });
  starts = Pick(states, firsts);

  const Matrix usual_costs =
      endings.went_on.empty() ? data.costs : Pick(data.costs, endings.went_on);
  cost_scaling = Scaling::Of(usual_costs);
  least_cost_ = static_cast<float>(
      usual_costs.minCoeff() -
      kNeural.reach * (usual_costs.maxCoeff() - usual_costs.minCoeff()));
  Matrix costs = Matrix::Constant(data.rows(), 1, cost_scaling.centre[0]);
  cost_counts_.setZero(data.rows());
  for (const int row : endings.went_on) {
    costs(row, 0) = data.costs(row, 0);
    cost_counts_[row] = 1;
  }
  inputs_ = Beside(states, actions);
  targets_ = Beside(coordinates.Increments(states, visited), costs);

  state_scaling = RecentScaling(states);
  // An angle's cosine hardly moves near 0, but is no less to be trusted there.
  const Index angles = coordinates.angle_count();
  const PerColumn radius = state_scaling.size.tail(2 * angles)
                               .head(angles)
                               .max(state_scaling.size.tail(angles));
  state_scaling.size.tail(2 * angles) << radius, radius;
  action_scaling = RecentScaling(actions);

  const Matrix plain =
      Above(starts, visited).leftCols(coordinates.plain_count());
  low_ = plain.colwise().minCoeff().cast<float>();
  high_ = plain.colwise().maxCoeff().cast<float>();
  const PerColumn margin = kNeural.reach * (high_ - low_);
  low_ -= margin;
  high_ += margin;
  overshoot_price_ = kNeural.overshoot_price * cost_scaling.size[0] *
                     Scaling::Of(targets_).Gain().head(plain.cols());
}

void NeuralModel::Train(uint64_t seed) {
  Scaling input{PerColumn(inputs_.cols()), PerColumn(inputs_.cols())};
  input.centre << state_scaling.centre, action_scaling.centre;
  input.size << state_scaling.size, action_scaling.size;
  const Matrix design = Beside(
      (inputs_.array().rowwise() - input.centre.cast<double>()).rowwise() *
          input.Gain().cast<double>(),
      Matrix::Ones(inputs_.rows(), 1));
  // The hidden layers are scaled to what a linear fit leaves over.
  Scaling output = Scaling::Of(targets_);
  const Matrix left = targets_ - Product(design, FitAffine(design, targets_));
  output.size =
      (output.size > 0).select(Scaling::Of(left).size.max(output.size / 20), 0);

  const bool fresh = networks_.members.empty();
  networks_.members.resize(kNeural.members);
  ParallelFor(kNeural.members + 1, [&](int k) {
    const FlushDenormals flush;
    if (k == kNeural.members) return TrainEnding(DeriveSeed(seed, k));
    Network& network = networks_.members[k];
    if (fresh) {
      network =
          Network::Random(input, {kNeural.model_width, kNeural.model_width},
                          output, Activation::kSilu, DeriveSeed(seed, k, 1));
    }
    network.Rescale(input, output);
    const Matrix errors = (targets_ - Evaluate(network, inputs_)) *
                          output.Gain().cast<double>().matrix().asDiagonal();
    network.LayerOf(network.weights, network.depth())
        .bottomRows(design.cols()) += FitAffine(design, errors).cast<float>();
    TrainMember(network, DeriveSeed(seed, k));
  });
}

void NeuralModel::TrainMember(Network& network, uint64_t seed) const {
  const Index rows = inputs_.rows();
  const auto steps = static_cast<int>(std::clamp<Index>(
      kNeural.steps_per_row * rows, kNeural.fewest_steps, kNeural.most_steps));
  Adam adam(network.weights.size(), steps, kNeural.model_rate,
            kNeural.weight_decay);
  const PerColumn gain = network.output.Gain();
  Network::Trace trace;
  for (int step = 0; step < steps; ++step) {
    Weights gradient = Weights::Zero(network.weights.size());
    // Half of each batch is from the latest third of the data.
    for (const Index first : {Index{0}, 2 * rows / 3}) {
      const std::vector<int> batch =
          DrawIndices(first, rows, kSamples, DeriveSeed(seed, step, first));
      Samples errors = (network.Forward(Gather(inputs_, batch), trace) -
                        Gather(targets_, batch))
                           .rowwise() *
                       gain;
      errors /= errors.abs() + kNeural.robust_error;
      errors.col(errors.cols() - 1) *= cost_counts_(batch);
      network.Backward(trace, errors.rowwise() * gain, &gradient);
    }
    adam.Step(gradient, network.weights);
  }
}

void NeuralModel::TrainEnding(uint64_t seed) {
  networks_.ending.reset();
  if (endings.losses.empty() && endings.arrivals.empty()) return;
  // Endings are rare, so each kind gets a fixed share of a batch.
  constexpr int kOfEachKind = kSamples / 16;
  constexpr float kLogOdds = 5;
  Network network = Network::Random(
      state_scaling, {kRowBlock, kRowBlock},
      {PerColumn::Constant(2, -kLogOdds), PerColumn::Constant(2, kLogOdds)},
      Activation::kSilu, seed);
  const int steps = 2 * kNeural.fewest_steps;
  Adam adam(network.weights.size(), steps, 2 * kNeural.model_rate,
            kNeural.weight_decay);
  Matrix truth = Matrix::Zero(visited.rows(), 2);
  for (const int row : endings.losses) truth(row, 0) = 1;
  for (const int row : endings.arrivals) truth(row, 1) = 1;
  Network::Trace trace;
  for (int step = 0; step < steps; ++step) {
    std::vector<int> batch =
        DrawIndices(0, visited.rows(), kSamples, DeriveSeed(seed, step, 1));
    int place = 0;
    for (const std::vector<int>* kind : {&endings.losses, &endings.arrivals}) {
      if (kind->empty()) continue;
      for (const int k : DrawIndices(0, std::ssize(*kind), kOfEachKind,
                                     DeriveSeed(seed, step, 2 + place))) {
        // The step before an ending shows best where the boundary lies.
        batch[place++] = (*kind)[k];
        batch[place++] = std::max(0, (*kind)[k] - 1);
      }
    }
    Weights gradient = Weights::Zero(network.weights.size());
    const Samples odds = network.Forward(Gather(visited, batch), trace);
    network.Backward(trace, Logistic(odds) - Gather(truth, batch), &gradient);
    adam.Step(gradient, network.weights);
  }
  networks_.ending = std::move(network);
}

void NeuralModel::Forward(int member, const Samples& states,
                          const Samples& actions, Step& step) const {
  const Index plain = coordinates.plain_count();
  const Index angles = coordinates.angle_count();
  Samples input(kSamples, states.cols() + actions.cols());
  input << states, actions;
  const Samples change =
      networks_.members[member].Forward(input, step.of_member);
  step.next.resizeLike(states);
  step.overshoot.resize(kSamples, plain);
  for (Index i = 0; i < plain; ++i) {
    const PerSample free = states.col(i) + change.col(i);
    step.next.col(i) = free.max(low_[i]).min(high_[i]);
    step.overshoot.col(i) = free - step.next.col(i);
  }
  step.cosine = change.middleCols(plain, angles).cos();
  step.sine = change.middleCols(plain, angles).sin();
  const auto cosines = states.middleCols(plain, angles);
  const auto sines = states.rightCols(angles);
  step.next.middleCols(plain, angles) =
      cosines * step.cosine - sines * step.sine;
  step.next.rightCols(angles) = sines * step.cosine + cosines * step.sine;
  step.above_least = (change.col(plain + angles) > least_cost_).cast<float>();
  step.cost = change.col(plain + angles).max(least_cost_);
  for (Index i = 0; i < plain; ++i)
    step.cost += overshoot_price_[i] * step.overshoot.col(i).abs();

  step.loss.setZero();
  step.arrival.setZero();
  if (!networks_.ending) return;
  const Samples chances =
      Logistic(networks_.ending->Forward(step.next, step.of_ending));
  if (!endings.losses.empty()) step.loss = chances.col(0);
  if (!endings.arrivals.empty())
    step.arrival = chances.col(1).min(1 - step.loss);
}

Samples NeuralModel::Backward(int member, const Step& step,
                              const Adjoint& adjoint) const {
  const Index plain = coordinates.plain_count();
  const Index angles = coordinates.angle_count();
  Samples next = adjoint.next;
  if (networks_.ending) {
    Samples odds(kSamples, 2);
    odds.col(0) = adjoint.loss * step.loss * (1 - step.loss);
    odds.col(1) = adjoint.arrival * step.arrival * (1 - step.arrival);
    next += networks_.ending->Backward(step.of_ending, odds);
  }
  const auto cosines = next.middleCols(plain, angles);
  const auto sines = next.rightCols(angles);
  Samples change(kSamples, plain + angles + 1);
  change.leftCols(plain) =
      (step.overshoot == 0)
          .select(
              next.leftCols(plain),
              (step.overshoot.sign().rowwise() * overshoot_price_).colwise() *
                  adjoint.cost);
  change.middleCols(plain, angles) =
      sines * step.next.middleCols(plain, angles) -
      cosines * step.next.rightCols(angles);
  change.col(plain + angles) = adjoint.cost * step.above_least;
  Samples result = networks_.members[member].Backward(step.of_member, change);
  result.leftCols(plain) += change.leftCols(plain);
  result.middleCols(plain, angles) += cosines * step.cosine + sines * step.sine;
  result.middleCols(plain + angles, angles) +=
      sines * step.cosine - cosines * step.sine;
  return result;
}

Samples NeuralModel::Limit(const Samples& actions) const {
  Samples limited(kSamples, actions.cols());
  for (Index k = 0; k < actions.cols(); ++k)
    limited.col(k) = actions.col(k).max(action_min[k]).min(action_max[k]);
  return limited;
}

Samples NeuralModel::DrawStarts(uint64_t seed) const {
  return Gather(starts, DrawIndices(0, starts.rows(), kSamples, seed));
}

Samples NeuralModel::DrawVisited(uint64_t seed) const {
  return Gather(visited, DrawIndices(0, visited.rows(), kSamples, seed));
}

}  // namespace nlq
