#include "client/neural/network.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "client/math/interruption.h"
#include "client/math/multiply_add.h"
#include "common/random.h"

namespace nlq {
namespace {

struct Shape {
  Index offset;
  Index rows;
  Index columns;
};

Shape ShapeOf(const Network& network, int index) {
  const Index inputs = network.input.size.size();
  Index offset = 0;
  Index from = inputs;
  for (int k = 0; k < index; ++k) {
    offset += (from + 1) * network.hidden[k];
    from = network.hidden[k];
  }
  if (index < network.depth()) return {offset, from + 1, network.hidden[index]};
  return {offset, (index > 0 ? from : 0) + inputs + 1,
          network.output.size.size()};
}

Samples Apply(const Network::ConstLayer& layer, const Samples& x) {
  Samples y(kSamples, layer.cols());
  for (Index j = 0; j < y.cols(); ++j) y.col(j).setConstant(layer(x.cols(), j));
  MultiplyAdd(x.data(), {layer.data(), 1, layer.rows()}, y.data(), kSamples,
              x.cols(), y.cols());
  return y;
}

Samples ApplyTransposed(const Network::ConstLayer& layer,
                        const Samples& adjoint) {
  Samples x = Samples::Zero(kSamples, layer.rows() - 1);
  MultiplyAdd(adjoint.data(), {layer.data(), layer.rows(), 1}, x.data(),
              kSamples, adjoint.cols(), x.cols());
  return x;
}

void AddOuterProduct(const Samples& x, const Samples& adjoint,
                     Network::Layer gradient) {
  const Index rows = (x.cols() + kRowBlock - 1) / kRowBlock * kRowBlock;
  Eigen::ArrayXXf transposed = Eigen::ArrayXXf::Zero(rows, kSamples);
  transposed.topRows(x.cols()) = x.transpose();
  Eigen::MatrixXf product = Eigen::MatrixXf::Zero(rows, adjoint.cols());
  MultiplyAdd(transposed.data(), {adjoint.data(), 1, kSamples}, product.data(),
              rows, kSamples, adjoint.cols());
  gradient.topRows(x.cols()) += product.topRows(x.cols());
  gradient.row(x.cols()) += adjoint.colwise().sum().matrix();
}

}  // namespace

Scaling Scaling::Of(const Matrix& rows) {
  const Eigen::RowVectorXd mean = rows.colwise().mean();
  const PerColumn centre = mean.cast<float>();
  const PerColumn size =
      ColumnRms(rows.rowwise() - mean).transpose().cast<float>();
  // Less than this is float32's rounding.
  return {centre, (size > 1e-6F * centre.abs()).select(size, 0)};
}

Samples Scaling::Normalise(const Samples& values) const {
  return (values.rowwise() - centre).rowwise() * Gain();
}

Network Network::Random(Scaling input, std::vector<int> hidden, Scaling output,
                        Activation activation, uint64_t seed) {
  Network network{std::move(input), std::move(output), std::move(hidden),
                  activation};
  const Shape last = ShapeOf(network, network.depth());
  network.weights.setZero(last.offset + last.rows * last.columns);
  for (int k = 0; k < network.depth(); ++k) {
    Layer layer = network.LayerOf(network.weights, k);
    layer = (Normals(layer.rows(), layer.cols(), DeriveSeed(seed, k)) /
             std::sqrt(layer.rows()))
                .cast<float>();
  }
  return network;
}

Network::Layer Network::LayerOf(Weights& values, int index) const {
  const Shape shape = ShapeOf(*this, index);
  return {values.data() + shape.offset, shape.rows, shape.columns};
}

Network::ConstLayer Network::layer(int index) const {
  const Shape shape = ShapeOf(*this, index);
  return {weights.data() + shape.offset, shape.rows, shape.columns};
}

Samples Network::Forward(const Samples& x, Trace& trace) const {
  trace.inputs.resize(depth() + 1);
  trace.derivatives.resize(depth());
  trace.inputs[0] = input.Normalise(x);
  for (int k = 0; k < depth(); ++k) {
    Samples& values = trace.inputs[k + 1] = Apply(layer(k), trace.inputs[k]);
    trace.derivatives[k].resizeLike(values);
    Activate(activation, values.data(), trace.derivatives[k].data(),
             values.size());
  }
  Samples& last = trace.inputs.back();
  if (depth() > 0) {
    last.conservativeResize(Eigen::NoChange, last.cols() + x.cols());
    last.rightCols(x.cols()) = trace.inputs[0];
  }
  return (Apply(layer(depth()), last).rowwise() * output.size).rowwise() +
         output.centre;
}

Samples Network::operator()(const Samples& x) const {
  Trace trace;
  return Forward(x, trace);
}

Samples Network::Backward(const Trace& trace, const Samples& adjoint,
                          Weights* gradient) const {
  Samples flowing = adjoint.rowwise() * output.size;
  Samples direct = Samples::Zero(kSamples, input.size.size());
  for (int k = depth(); k >= 0; --k) {
    if (gradient != nullptr)
      AddOuterProduct(trace.inputs[k], flowing, LayerOf(*gradient, k));
    const Samples before = ApplyTransposed(layer(k), flowing);
    if (k == 0 || k == depth()) direct += before.rightCols(direct.cols());
    if (k > 0)
      flowing = before.leftCols(hidden[k - 1]) * trace.derivatives[k - 1];
  }
  return direct.rowwise() * input.Gain();
}

void Network::Rescale(const Scaling& new_input, const Scaling& new_output) {
  const Index inputs = input.size.size();
  const PerColumn shift = (new_input.centre - input.centre) * input.Gain();
  const PerColumn stretch = new_input.size * input.Gain();
  for (int k = 0; k <= depth(); k += std::max(1, depth())) {
    Layer values = LayerOf(weights, k);
    for (Index i = 0; i < inputs; ++i) {
      auto row = values.row(values.rows() - 1 - inputs + i);
      values.bottomRows(1) += shift[i] * row;
      row *= stretch[i];
    }
  }
  Layer last = LayerOf(weights, depth());
  last.array().rowwise() *= output.size * new_output.Gain();
  last.row(last.rows() - 1).array() +=
      (output.centre - new_output.centre) * new_output.Gain();
  input = new_input;
  output = new_output;
}

Adam::Adam(Index size, int steps, float rate, float weight_decay)
    : mean_(Weights::Zero(size)),
      square_(mean_),
      steps_(steps),
      rate_(rate),
      weight_decay_(weight_decay) {}

void Adam::Step(const Weights& gradient, Weights& weights) {
  constexpr float kMeanMemory = 0.9F;
  constexpr float kSquareMemory = 0.99F;
  constexpr float kWarmingSteps = 30;
  PollInterruption();
  if (!std::isfinite(gradient.sum())) return;
  const auto taken = static_cast<float>(++taken_);
  mean_ += (1 - kMeanMemory) * (gradient - mean_);
  square_ += (1 - kSquareMemory) * (gradient.square() - square_);
  const float rate = rate_ * std::min(1.0F, taken / kWarmingSteps) *
                     (1 + std::cos(std::numbers::pi_v<float> * taken /
                                   static_cast<float>(steps_ + 1))) /
                     2;
  const float unbiased = std::sqrt(1 - std::pow(kSquareMemory, taken)) /
                         (1 - std::pow(kMeanMemory, taken));
  weights -= rate * (unbiased * mean_ / (square_ + 1e-16F).sqrt() +
                     weight_decay_ * weights);
}

Samples NormalSamples(Index columns, uint64_t seed) {
  return Normals(kSamples, columns, seed).cast<float>();
}

std::vector<int> DrawIndices(Index begin, Index end, int count, uint64_t seed) {
  std::vector<int> indices(count);
  for (int k = 0; k < count; ++k) {
    indices[k] = static_cast<int>(begin + DeriveSeed(seed, k) % (end - begin));
  }
  return indices;
}

Samples Gather(const Matrix& table, const std::vector<int>& rows) {
  Samples samples(kSamples, table.cols());
  for (Index j = 0; j < table.cols(); ++j) {
    for (int i = 0; i < kSamples; ++i)
      samples(i, j) = static_cast<float>(table(rows[i], j));
  }
  return samples;
}

Matrix Evaluate(const Network& network, const Matrix& inputs) {
  Matrix outputs(inputs.rows(), network.output.size.size());
  Samples x = Samples::Zero(kSamples, inputs.cols());
  for (Index first = 0; first < inputs.rows(); first += kSamples) {
    const Index count = std::min<Index>(kSamples, inputs.rows() - first);
    x.topRows(count) = inputs.middleRows(first, count).cast<float>();
    outputs.middleRows(first, count) = network(x).topRows(count).cast<double>();
  }
  return outputs;
}

}  // namespace nlq
