#include <Random123/threefry.h>
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <bit>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>
#include <random>
#include <set>

#include "common/compute/flush_denormals.h"
#include "common/compute/kernels.h"
#include "common/compute/machine_code.h"
#include "common/compute/pullback.h"
#include "common/compute/tape.h"
#include "common/expression.h"
#include "common/parallel.h"
#include "common/perturbation.h"
#include "common/random.h"
#include "tests/support/plants.h"

namespace nlq {
namespace {

using testing::Must;

// Runs each test on each instruction set that this processor has.
class Kernel : public ::testing::TestWithParam<int64_t> {
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

std::vector<int64_t> Targets() {
  std::vector<int64_t> targets = {HWY_STATIC_TARGET};
  for (const int64_t target : {int64_t{HWY_AVX2}, int64_t{HWY_AVX3}}) {
    if ((hwy::SupportedTargets() & target) != 0) targets.push_back(target);
  }
  return targets;
}

INSTANTIATE_TEST_SUITE_P(All, Kernel, ::testing::ValuesIn(Targets()));

Tiles Compute(const Graph& graph, const Nodes& outputs, const Tiles& in) {
  const Tape tape(graph, {outputs});
  Tiles out(static_cast<int>(outputs.size()), in.episodes());
  for (int k = 0; k < in.tile_count(); ++k) {
    tape.Run({in.tile(k)}, {out.tile(k)});
  }
  return out;
}

Tiles Compute(const std::string& text, const Tiles& in) {
  Graph graph;
  const Scope scope = {{"x", graph.Input(0, 0)}, {"y", graph.Input(0, 1)}};
  return Compute(graph, {Must(ParseExpression(text, scope, graph))}, in);
}

// Both signs, with sizes spread from 1e-8 to 10^decades.
Tiles Arguments(int count, double decades) {
  std::mt19937_64 random(5);
  std::uniform_real_distribution<double> exponent(-8, decades);
  Tiles in(2, count);
  for (int e = 0; e < count; ++e) {
    in.at(0, e) = (e % 2 == 0 ? 1 : -1) * std::pow(10, exponent(random));
    in.at(1, e) = exponent(random) / decades;
  }
  return in;
}

struct Function {
  const char* text;
  double decades;
  std::function<double(double, double)> libm;
};

std::vector<Function> Functions() {
  using std::abs;
  return {
      {"sin(x)", 12, [](double x, double) { return std::sin(x); }},
      {"cos(x)", 12, [](double x, double) { return std::cos(x); }},
      {"sin(x)", 300, [](double x, double) { return std::sin(x); }},
      {"max(sin(x), cos(x))", 12,
       [](double x, double) { return std::max(std::sin(x), std::cos(x)); }},
      {"tan(x)", 12, [](double x, double) { return std::tan(x); }},
      {"tanh(x)", 5, [](double x, double) { return std::tanh(x); }},
      {"exp(x)", 2.8, [](double x, double) { return std::exp(x); }},
      {"log(abs(x))", 300, [](double x, double) { return std::log(abs(x)); }},
      {"sqrt(abs(x))", 300, [](double x, double) { return std::sqrt(abs(x)); }},
      {"atan(x)", 300, [](double x, double) { return std::atan(x); }},
      {"atan2(x, y)", 12, [](double x, double y) { return std::atan2(x, y); }},
      {"abs(x)^y", 12, [](double x, double y) { return std::pow(abs(x), y); }},
      {"x^5", 12, [](double x, double) { return std::pow(x, 5); }},
  };
}

TEST_P(Kernel, FunctionsAreWithinFourUlpOfLibm) {
  for (const auto& [text, decades, libm] : Functions()) {
    const Tiles in = Arguments(4096, decades);
    const Tiles out = Compute(text, in);
    for (int e = 0; e < in.episodes(); ++e) {
      ASSERT_DOUBLE_EQ(out.at(0, e), libm(in.at(0, e), in.at(1, e)))
          << text << " at " << in.at(0, e);
    }
  }
}

TEST_P(Kernel, ALaneIsNotChangedByItsNeighbours) {
  for (const Function& function : Functions()) {
    Tiles in = Arguments(4096, 1.1);
    const Tiles calm = Compute(function.text, in);
    for (int e = 1; e < in.episodes(); e += 4) {
      in.at(0, e) = e % 3 == 0 ? NAN : std::pow(10, e % 40);
    }
    const Tiles wild = Compute(function.text, in);
    for (int e = 0; e < in.episodes(); e += 2) {
      ASSERT_EQ(calm.at(0, e), wild.at(0, e)) << function.text;
    }
  }
}

TEST_P(Kernel, SignIsExactAtEverySize) {
  const std::vector<double> values = {3e-308, 0.3, 1e308, INFINITY, 0, NAN};
  Tiles in(2, 12);
  for (int e = 0; e < 12; ++e) in.at(0, e) = e < 6 ? values[e] : -values[e - 6];
  const Tiles out = Compute("sign(x)", in);
  for (int e = 0; e < 4; ++e) {
    EXPECT_EQ(out.at(0, e), 1);
    EXPECT_EQ(out.at(0, e + 6), -1);
  }
  EXPECT_EQ(out.at(0, 4), 0);
  EXPECT_TRUE(std::isnan(out.at(0, 5)));
}

TEST_P(Kernel, SinesAreAccurateAtAndBesideMultiplesOfHalfPi) {
  Tiles in(2, 3000);
  for (int e = 0; e < in.episodes(); ++e) {
    const int k = e / 3;
    const double angle = std::numbers::pi / 2 * (k < 500 ? k : k * 400'009.0);
    in.at(0, e) = angle + (e % 3 - 1) * 1e-8;
  }
  const Tiles sines = Compute("sin(x)", in);
  const Tiles cosines = Compute("cos(x)", in);
  for (int e = 0; e < in.episodes(); ++e) {
    ASSERT_DOUBLE_EQ(sines.at(0, e), std::sin(in.at(0, e))) << e;
    ASSERT_DOUBLE_EQ(cosines.at(0, e), std::cos(in.at(0, e))) << e;
    ASSERT_LE(std::abs(sines.at(0, e)), 1);
  }
  EXPECT_EQ(cosines.at(0, 1), 1);
  for (const double wild : {NAN, INFINITY}) {
    in.at(0, 0) = wild;
    EXPECT_TRUE(std::isnan(Compute("sin(x)", in).at(0, 0)));
    EXPECT_TRUE(std::isnan(Compute("cos(x)", in).at(0, 0)));
  }
}

TEST_P(Kernel, ASmallAngleIsNotChangedByALargerNeighbour) {
  for (const auto& [text, largest] :
       {std::pair{"sin(x)", 1.57}, std::pair{"cos(x)", 0.785},
        std::pair{"sin(x) + cos(x)", 0.785}}) {
    Tiles in(2, 4096);
    for (int e = 0; e < in.episodes(); ++e) {
      in.at(0, e) = largest * (1 - e / 2048.0);
    }
    const Tiles calm = Compute(text, in);
    for (int e = 1; e < in.episodes(); e += 2) in.at(0, e) = 3;
    const Tiles wild = Compute(text, in);
    for (int e = 0; e < in.episodes(); e += 2) {
      ASSERT_EQ(calm.at(0, e), wild.at(0, e)) << text;
    }
  }
}

// More values are alive than there are registers, in every bank there is.
Program CrowdedProgram(unsigned seed, int rows) {
  constexpr Op kOps[] = {Op::kNeg, Op::kAbs, Op::kSqrt, Op::kAdd, Op::kSub,
                         Op::kMul, Op::kMul, Op::kDiv,  Op::kMin, Op::kMax,
                         Op::kAdd, Op::kSub, Op::kGate, Op::kSign};
  std::mt19937 random(seed);
  Graph graph;
  Nodes nodes = {graph.Constant(0), graph.Constant(0.7), graph.Constant(-2)};
  for (int i = 0; i < 6 * rows; ++i) nodes.push_back(graph.Input(i % 6, i / 6));
  const auto pick = [&] {
    return nodes[nodes.size() - 1 -
                 random() % (random() % 3 == 0 ? 3 : nodes.size())];
  };
  for (int i = 0; i < 400; ++i) {
    const Node a = pick();
    const Node b = pick();
    if (random() % 40 != 0) {
      nodes.push_back(graph.Apply(kOps[random() % std::size(kOps)], a, b));
    } else if (seed % 2 == 0) {
      nodes.push_back(graph.MultiplyByInput(0, 2, {a, b})[random() % 2]);
    } else {
      nodes.push_back(graph.Apply(Op::kSin, a));
    }
  }
  std::vector<Nodes> outputs(6, Nodes(rows));
  for (Nodes& output : outputs) std::ranges::generate(output, pick);
  return Compile(graph, outputs);
}

TEST_P(Kernel, MachineCodeGivesTheInterpretersBits) {
  constexpr int kRows = 12;
  std::vector<double> values(size_t{6} * kRows * kLanes);
  FillNormal(1, values);
  constexpr double kSpecial[] = {0.0, -0.0, NAN, INFINITY, -INFINITY};
  for (size_t i = 0; i < values.size(); i += 13) values[i] = kSpecial[i % 5];
  Tiles in(6 * kRows, kLanes);
  in.Read(values);
  const auto run = [&](const Program& program) {
    Tiles out(6 * kRows, kLanes);
    std::vector<Row> scratch(program.scratch_rows);
    const void* banks[kBankCount] = {scratch.data()};
    for (ptrdiff_t k = 0; k < 6; ++k) {
      banks[kFirstInputBank + k] = in.tile(0) + k * kRows;
      banks[kFirstOutputBank + k] = out.tile(0) + k * kRows;
    }
    banks[kConstantBank] = program.constants.data();
    Execute(program, banks);
    out.Write(values);
    std::vector<uint64_t> bits;
    for (const double value : values) {
      bits.push_back(std::isnan(value) ? 1 : std::bit_cast<uint64_t>(value));
    }
    return bits;
  };
  for (unsigned seed = 0; seed < 200; ++seed) {
    Program program = CrowdedProgram(seed, kRows);
    const std::vector<uint64_t> interpreted = run(program);
    program.machine_code = MachineCode::For(program.instructions);
    ASSERT_EQ(program.machine_code != nullptr, VectorWidth() >= 4);
    ASSERT_EQ(run(program), interpreted) << "seed " << seed;
  }
}

// A random graph, beside each node's value by plain arithmetic.
class RandomGraph {
 public:
  RandomGraph(unsigned seed, const std::vector<double>& inputs)
      : random_(seed) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      Keep(graph.Input(0, static_cast<int>(i)), inputs[i]);
    }
    for (const double constant : {0.0, 1.0, -1.0, 0.3}) {
      Keep(graph.Constant(constant), constant);
    }
    for (int i = 0; i < 60; ++i) Grow();
  }

  size_t Pick() {
    // Recent nodes are likelier, as in real expressions.
    const size_t reach = random_() % 2 == 0 ? 2 : nodes.size();
    return nodes.size() - 1 - random_() % reach;
  }

  Graph graph;
  Nodes nodes;
  std::vector<double> values;

 private:
  void Keep(Node node, double value) {
    if (std::abs(value) > 10) return;
    nodes.push_back(node);
    values.push_back(value);
  }

  void Grow() {
    const size_t i = Pick();
    const size_t j = Pick();
    const Node a = nodes[i];
    const Node b = nodes[j];
    const double x = values[i];
    const double y = values[j];
    switch (random_() % 9) {
      case 0:
        return Keep(graph.Add(a, b), x + y);
      case 1:
        return Keep(graph.Sub(a, b), x - y);
      case 2:
      case 3:
        return Keep(graph.Mul(a, b), x * y);
      case 4:
        return Keep(graph.Apply(Op::kNeg, a), -x);
      case 5:
        return Keep(graph.Apply(Op::kSin, a), std::sin(x));
      case 6:
        return Keep(graph.Apply(Op::kCos, a), std::cos(x));
      case 7:
        return Keep(graph.Apply(Op::kDiv, a, graph.Apply(Op::kExp, b)),
                    x / std::exp(y));
      default:
        const Nodes rows =
            graph.MultiplyDense(std::vector{0.5, -0.25, 0.125, 1.0}, {a, b});
        Keep(rows[0], 0.5 * x - 0.25 * y);
        Keep(rows[1], 0.125 * x + y);
    }
  }

  std::mt19937 random_;
};

TEST_P(Kernel, RandomGraphsMatchPlainArithmetic) {
  const std::vector<double> inputs = {0.7, -1.3, 0.2};
  Tiles in(3, kLanes);
  for (int e = 0; e < kLanes; ++e) {
    for (int row = 0; row < 3; ++row) in.at(row, e) = inputs[row];
  }
  for (unsigned seed = 0; seed < 500; ++seed) {
    RandomGraph random(seed, inputs);
    const size_t picks[] = {random.Pick(), random.Pick(), random.Pick()};
    Nodes outputs;
    for (const size_t pick : picks) outputs.push_back(random.nodes[pick]);
    const Tiles out = Compute(random.graph, outputs, in);
    for (int row = 0; row < 3; ++row) {
      ASSERT_NEAR(out.at(row, seed % kLanes), random.values[picks[row]], 1e-9)
          << "seed " << seed;
    }
  }
}

TEST_P(Kernel, SharedAndPerEpisodeMatricesRoundAlike) {
  for (int shape = 0; shape < 28; ++shape) {
    const int rows = 1 + shape / 2;
    const int columns = shape % 2 == 0 ? 5 : 130;  // Unrolled, and not.
    std::vector<double> matrix(static_cast<size_t>(rows) * columns);
    std::vector<double> operand(columns);
    FillNormal(rows, matrix);
    FillNormal(99, operand);
    Tiles in(columns, kLanes);
    Tiles matrices(rows * columns, kLanes);
    in.Read(operand, 0);
    matrices.Read(matrix, 0);
    Graph graph;
    const Nodes x = graph.Inputs(0, columns);
    const Nodes shared = graph.MultiplyDense(matrix, x);
    const Nodes own = graph.MultiplyByInput(1, rows, x);
    Tiles a(rows, kLanes);
    Tiles b(rows, kLanes);
    Tape(graph, {shared, own})
        .Run({in.tile(0), matrices.tile(0)}, {a.tile(0), b.tile(0)});
    for (int row = 0; row < rows; ++row) {
      double expected = 0;
      for (int j = 0; j < columns; ++j) {
        expected += matrix[row * columns + j] * operand[j];
      }
      EXPECT_NEAR(a.at(row, kLanes - 1), expected, 2e-15 * columns);
      EXPECT_EQ(a.at(row, kLanes - 1), b.at(row, kLanes - 1));
    }
  }
}

TEST(Pullback, MatchesFiniteDifferences) {
  Graph graph;
  const Nodes in = graph.Inputs(0, 2);
  const Nodes mixed =
      graph.MultiplyDense(std::vector{1., 2., 3., 4., 5., 6.}, in);
  const Scope scope = {{"x", in[0]}, {"y", in[1]}, {"z", mixed[2]}};
  constexpr double kStep = 1e-6;
  Tiles points(2, 5);
  points.Read(std::vector{0.7, 0.4, 0.7 + kStep, 0.4, 0.7 - kStep, 0.4, 0.7,
                          0.4 + kStep, 0.7, 0.4 - kStep});
  for (const char* text :
       {"sin(x)*cos(y) - tan(x*y)", "tanh(x)/exp(y) + log(x)",
        "sqrt(x)*abs(-y)", "atan(x) - atan2(y, x)", "x^y + x^2.5 - y^3",
        "min(x, y)*max(x, 2*y)", "sign(x)*z^2",
        "if(x > y, x*y, y^3) + if(x < y, x, z^2)",
        "mod(3*x, y)*interp(x, [0, 1], [y, 2])"}) {
    const Node f = Must(ParseExpression(text, scope, graph));
    const Nodes gradient = Pullback(graph, {f}, {graph.Constant(1)}, in);
    const Tiles out = Compute(graph, {f, gradient[0], gradient[1]}, points);
    for (int i = 0; i < 2; ++i) {
      const double change = out.at(0, 1 + 2 * i) - out.at(0, 2 + 2 * i);
      EXPECT_NEAR(out.at(1 + i, 0), change / (2 * kStep), 1e-6) << text;
    }
  }
}

double Moment(const std::vector<double>& values, int order) {
  double sum = 0;
  for (const double value : values) sum += std::pow(value, order);
  return sum / static_cast<double>(values.size());
}

TEST_P(Kernel, VariatesHaveTheirDistributionsMoments) {
  std::vector<double> values(200'000);
  FillNormal(1, values);
  EXPECT_NEAR(Moment(values, 1), 0, 0.01);
  EXPECT_NEAR(Moment(values, 2), 1, 0.015);
  EXPECT_NEAR(Moment(values, 4), 3, 0.1);
  EXPECT_EQ(std::set(values.begin(), values.end()).size(), values.size());
  FillUniform(2, values);
  EXPECT_NEAR(Moment(values, 1), 0, 0.006);
  EXPECT_NEAR(Moment(values, 2), 1.0 / 3, 0.003);
  EXPECT_LT(std::ranges::max(values), 1);
  EXPECT_GT(std::ranges::min(values), -1);
}

TEST_P(Kernel, UniformVariatesAreRandom123sThreefry) {
  LaneKeys keys;
  for (int lane = 0; lane < kLanes; ++lane) {
    keys.seed[lane] = DeriveSeed(3, lane);
    keys.stream[lane] = lane;
  }
  Row rows[5];
  Draw(Variate::kUniform, keys, 77, rows);
  for (uint64_t row = 0; row < std::size(rows); ++row) {
    for (int lane = 0; lane < kLanes; ++lane) {
      const threefry2x64_ctr_t bits = threefry2x64_R(
          20, {{77, row / 2}}, {{keys.seed[lane], keys.stream[lane]}});
      ASSERT_EQ(
          rows[row].lane[lane],
          (static_cast<double>(bits.v[row % 2] >> 12) + 0.5) / 0x1p51 - 1);
    }
  }
}

// On the unit sphere in D dimensions E u u' = I / D, and E u^4 = 3 / D (D + 2).
// Each bound is at least five standard errors.
TEST_P(Kernel, PerturbedGainsAreUniformOnTheirSphere) {
  constexpr int kEpisodes = 20'000;
  constexpr int kSize = 6;
  const std::vector<double> centre = {1, -2, 3, 0, 5, 6};
  std::vector<uint64_t> seeds(kEpisodes);
  std::iota(seeds.begin(), seeds.end(), 0);
  const Tiles gains = PerturbedGains(seeds, centre, 0.5);
  const auto mean = [&](std::initializer_list<int> rows) {
    double sum = 0;
    for (int e = 0; e < kEpisodes; ++e) {
      double product = 1;
      for (const int row : rows)
        product *= 2 * (gains.at(row, e) - centre[row]);
      sum += product;
    }
    return sum / kEpisodes;
  };
  double squared_length = 0;
  for (int i = 0; i < kSize; ++i) {
    squared_length += mean({i, i});
    EXPECT_NEAR(mean({i}), 0, 0.015);
    EXPECT_NEAR(mean({i, i, i, i}), 3.0 / (kSize * (kSize + 2)), 0.005);
    for (int j = 0; j <= i; ++j) {
      EXPECT_NEAR(mean({i, j}), i == j ? 1.0 / kSize : 0, 0.007);
    }
  }
  EXPECT_NEAR(squared_length, 1, 1e-10);
  EXPECT_EQ(
      PerturbedGains(std::span(seeds).subspan(45, 1), centre, 0.5).at(4, 0),
      gains.at(4, 45));
}

#ifdef __x86_64__
TEST(FlushDenormals, HoldsInEveryTaskOfALoopWithinOne) {
  const FlushDenormals outer;
  std::vector<double> halves(8, -1);
  ParallelFor(8, [&](int task) {
    const FlushDenormals inner;
    const volatile double least = std::numeric_limits<double>::min();
    const volatile double half = least / 2;
    halves[task] = half;
  });
  for (const double half : halves) EXPECT_EQ(std::bit_cast<uint64_t>(half), 0U);
}
#endif

TEST(Random, ALongerDrawExtendsAShorterOne) {
  std::vector<double> brief(5);
  std::vector<double> longer(300);
  FillNormal(7, brief);
  FillNormal(7, longer);
  longer.resize(5);
  EXPECT_EQ(brief, longer);
  EXPECT_EQ(EpisodeSeeds(7, 0, 10)[9], EpisodeSeeds(7, 9, 1)[0]);
  EXPECT_NE(DeriveSeed(7, 1, 2), DeriveSeed(7, 2, 1));
}

}  // namespace
}  // namespace nlq
