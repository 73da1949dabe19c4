// The vector kernels and whole rollouts, in process and on one core.
#include "common/compute/kernels.h"

#include <benchmark/benchmark.h>

#include <string>
#include <vector>

#include "client/policy_file.h"
#include "common/closed_loop.h"
#include "common/compute/flush_denormals.h"
#include "common/compute/tape.h"
#include "common/expression.h"
#include "common/random.h"
#include "tests/support/plants.h"

namespace nlq {
namespace {

using testing::Must;

Tiles RandomTile(int rows) {
  std::vector<double> values(static_cast<size_t>(rows) * kLanes);
  FillUniform(1, values);
  Tiles tile(rows, kLanes);
  tile.Read(values);
  return tile;
}

void RunTape(benchmark::State& state, const Graph& graph, const Nodes& outputs,
             int inputs, int64_t items_per_lane) {
  const Tape tape(graph, {outputs});
  const Tiles in = RandomTile(inputs);
  Tiles out(static_cast<int>(outputs.size()), kLanes);
  const FlushDenormals flush;
  while (state.KeepRunning()) {
    tape.Run({in.tile(0)}, {out.tile(0)});
    benchmark::ClobberMemory();
  }
  state.SetItemsProcessed(state.iterations() * kLanes * items_per_lane);
}

// Items are evaluations of the expression.
void Expression(benchmark::State& state, const std::string& text) {
  constexpr int kCopies = 16;
  Graph graph;
  Nodes outputs;
  for (int i = 0; i < kCopies; ++i) {
    const Scope scope = {{"x", graph.Input(0, i)},
                         {"y", graph.Input(0, i + 1)}};
    outputs.push_back(Must(ParseExpression(text, scope, graph)));
  }
  RunTape(state, graph, outputs, kCopies + 1, kCopies);
}
BENCHMARK_CAPTURE(Expression, multiply_add, "x*y + 2");
BENCHMARK_CAPTURE(Expression, divide, "x/y");
BENCHMARK_CAPTURE(Expression, sine, "sin(x)");
BENCHMARK_CAPTURE(Expression, sine_and_cosine, "sin(x)*cos(x)");
BENCHMARK_CAPTURE(Expression, exponential, "exp(x)");
BENCHMARK_CAPTURE(Expression, power, "abs(x)^y");

// Items are multiply-adds, of a polynomial in each of several inputs.
void Polynomials(benchmark::State& state) {
  constexpr int kInputs = 8;
  constexpr int kDegree = 16;
  Graph graph;
  const Nodes x = graph.Inputs(0, kInputs);
  Nodes sums = x;
  for (int k = 0; k < kDegree; ++k) {
    for (int i = 0; i < kInputs; ++i) {
      sums[i] = graph.Add(graph.Mul(sums[i], x[i]), graph.Constant(k + 2));
    }
  }
  RunTape(state, graph, sums, kInputs, int64_t{kInputs} * kDegree);
}
BENCHMARK(Polynomials);

// Items are multiply-adds.
void MatrixProduct(benchmark::State& state) {
  const auto size = static_cast<int>(state.range(0));
  std::vector<double> matrix(static_cast<size_t>(size) * size);
  FillUniform(2, matrix);
  Graph graph;
  const Nodes product = graph.Multiply(matrix, graph.Inputs(0, size));
  RunTape(state, graph, product, size, std::ssize(matrix));
}
BENCHMARK(MatrixProduct)->Arg(16)->Arg(64)->Arg(256);

void NormalVariates(benchmark::State& state) {
  std::vector<double> values(4096);
  while (state.KeepRunning()) FillNormal(state.iterations(), values);
  state.SetItemsProcessed(state.iterations() * std::ssize(values));
}
BENCHMARK(NormalVariates);

#ifdef __x86_64__
// The machine's limit: independent multiply-adds that never leave registers.
void ArithmeticLimit(benchmark::State& state) {
  constexpr int kChains = 12;
  constexpr int kRepeats = 1000;
  const int width = VectorWidth();
  if (width < 4) {
    state.SkipWithError("needs AVX2");
    return;
  }
#define NLQ_CHAINS(vector)                                                  \
  asm volatile(                                                             \
      ".irp chain, 0,1,2,3,4,5,6,7,8,9,10,11\n"                             \
      "vfmadd231pd %%" vector "15, %%" vector "15, %%" vector               \
      "\\chain\n.endr" ::                                                   \
          : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", \
            "xmm8", "xmm9", "xmm10", "xmm11")
  while (state.KeepRunning()) {
    for (int i = 0; width == 8 && i < kRepeats; ++i) NLQ_CHAINS("zmm");
    for (int i = 0; width == 4 && i < kRepeats; ++i) NLQ_CHAINS("ymm");
  }
  asm volatile("vzeroupper");
  state.SetItemsProcessed(state.iterations() * kRepeats * kChains * width);
}
BENCHMARK(ArithmeticLimit);
#endif

// Items are plant steps, for one tile of episodes under gains of their own.
void Rollout(benchmark::State& state, const std::string& name) {
  const auto plant = testing::ExamplePlant(name);
  const Description& description = plant->description();
  const Policy policy = Must(ReadPolicyFor(
      testing::SourcePath("tests/bench/steps/best/" + name + ".json"),
      description));
  const std::vector<uint64_t> seeds = EpisodeSeeds(1, 0, kLanes);
  const RolloutRequest request{.start = {seeds, description.horizon},
                               .basis = policy.basis,
                               .gains = policy.gains,
                               .perturbation = 1e-6};
  const auto loop = Must(ClosedLoop::Create(*plant, request));
  while (state.KeepRunning()) {
    const FlushDenormals flush;
    if (!loop->Run(0, kLanes, NeverCancelled).ok())
      state.SkipWithError("failed");
  }
  state.SetItemsProcessed(state.iterations() * kLanes * description.horizon);
  state.SetLabel(InstructionSet());
}
BENCHMARK_CAPTURE(Rollout, paper3, "paper3");
BENCHMARK_CAPTURE(Rollout, laplacian, "laplacian");
BENCHMARK_CAPTURE(Rollout, cartpole, "cartpole");
BENCHMARK_CAPTURE(Rollout, pendulum, "pendulum");
BENCHMARK_CAPTURE(Rollout, springs, "springs");
BENCHMARK_CAPTURE(Rollout, sine16, "sine16");
BENCHMARK_CAPTURE(Rollout, sine64, "sine64");

}  // namespace
}  // namespace nlq
