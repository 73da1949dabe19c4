// A small neural network with a linear path beside its hidden layers:
//
//   y = S x + W_last h + b_last,   h = f(W f(... x ...) + b).
//
// With no hidden layer it is an affine map. With one, it is linear in a basis.
#pragma once

#include <cstdint>
#include <vector>

#include "client/math/matrix.h"
#include "client/neural/kernels.h"

namespace nlq {

// Networks work on this many samples at once, a row each.
inline constexpr int kSamples = 64;
using Samples = Eigen::Array<float, kSamples, Eigen::Dynamic>;
using PerSample = Eigen::Array<float, kSamples, 1>;
using PerColumn = Eigen::Array<float, 1, Eigen::Dynamic>;
using Weights = Eigen::ArrayXf;

// Physical values are centre + size * normalised ones. A size of 0 marks a
// constant, whose normalised value is 0.
struct Scaling {
  PerColumn centre;
  PerColumn size;

  // The mean and the standard deviation of each column.
  static Scaling Of(const Matrix& rows);
  PerColumn Gain() const { return (size > 0).select(size.inverse(), 0); }
  Samples Normalise(const Samples& values) const;
};

// Weights act on normalised values, but callers see only physical ones.
struct Network {
  // What a forward pass leaves for the backward one.
  struct Trace {
    std::vector<Samples> inputs;       // Of each layer.
    std::vector<Samples> derivatives;  // Of each hidden layer's activation.
  };
  // A layer's weights: a row for each input, then a row of biases.
  using Layer = Eigen::Map<Eigen::MatrixXf>;
  using ConstLayer = Eigen::Map<const Eigen::MatrixXf>;

  // Its output starts at `output.centre`.
  static Network Random(Scaling input, std::vector<int> hidden, Scaling output,
                        Activation activation, uint64_t seed);

  Samples Forward(const Samples& x, Trace& trace) const;
  Samples operator()(const Samples& x) const;
  // From the gradient of a loss in the outputs to its gradient in the inputs.
  // Its gradient in the weights is added to any `gradient`.
  Samples Backward(const Trace& trace, const Samples& adjoint,
                   Weights* gradient = nullptr) const;

  // Changes the normalisation, but not the function.
  void Rescale(const Scaling& new_input, const Scaling& new_output);

  // The hidden layers come first, then the last one, which takes the last
  // hidden layer's values and then the network's inputs.
  int depth() const { return static_cast<int>(hidden.size()); }
  Layer LayerOf(Weights& values, int index) const;
  ConstLayer layer(int index) const;

  Scaling input;
  Scaling output;
  std::vector<int> hidden;  // The widths.
  Activation activation = Activation::kTanh;
  Weights weights;
};

// Kingma and Ba's optimiser, for a known number of steps. Its rate warms up,
// and then falls to 0 along a cosine.
class Adam {
 public:
  Adam(Index size, int steps, float rate, float weight_decay = 0);

  void Step(const Weights& gradient, Weights& weights);

 private:
  Weights mean_;
  Weights square_;
  int taken_ = 0;
  int steps_;
  float rate_;
  float weight_decay_;
};

// Standard normal values.
Samples NormalSamples(Index columns, uint64_t seed);

// `count` indices below `end`, none below `begin`, drawn with replacement.
std::vector<int> DrawIndices(Index begin, Index end, int count, uint64_t seed);

// The kSamples rows of `table` that `rows` name.
Samples Gather(const Matrix& table, const std::vector<int>& rows);

// The network's output for each row of `inputs`.
Matrix Evaluate(const Network& network, const Matrix& inputs);

}  // namespace nlq
