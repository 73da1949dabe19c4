#include "server/file/transfer_keys.h"

#include <algorithm>
#include <cmath>

#include "common/file/signals.h"
#include "server/file/cost_keys.h"
#include "server/file/linear_model.h"
#include "server/file/spec_keys.h"

namespace nlq {
namespace {

// Past this, a polynomial's coefficients no longer pin down its roots.
constexpr int kMaxOrder = 32;

// Highest power first, without leading zeros.
absl::StatusOr<Nodes> ReadPolynomial(const Field& field, Vocabulary& words) {
  // python-control nests a single polynomial twice.
  Field row = field;
  while (row.IsNested() && row.Count() == 1) row = row.Items()[0];
  if (row.Count() > kMaxOrder + 1) {
    return field.Error("the order is ", row.Count() - 1, ", and the limit is ",
                       kMaxOrder, "; give A, B and C instead");
  }
  Nodes coefficients;
  for (const Field& item : row.Items()) {
    NLQ_ASSIGN_OR_RETURN(const Node value, words.ParseQuantity(item));
    if (!coefficients.empty() || words.graph().ConstantValue(value) != 0) {
      coefficients.push_back(value);
    }
  }
  if (!coefficients.empty()) return coefficients;
  return field.Error("expected coefficients, of which one isn't 0");
}

// A power of two near the size of the largest pole.
double PoleScale(const Nodes& monic, const Vocabulary& words,
                 const PlantSpec& spec) {
  const std::vector<double> nominal = words.Compile(monic).Evaluate(
      {}, spec.description.trim, spec.exogenous.Nominal());
  double scale = 0;
  for (int k = 1; k < std::ssize(nominal); ++k) {
    scale = std::max(scale, std::pow(std::abs(nominal[k]), 1.0 / k));
  }
  return std::isnormal(scale) ? std::exp2(std::ilogb(scale)) : 1;
}

// The observer form, whose first state is the output but for the direct term.
// State k is divided by scale^k, which keeps all of them near the output's
// size.
LinearModel Realise(Graph& graph, const Nodes& num, const Nodes& den,
                    double scale, int n) {
  LinearModel model{{n, n}, {n, 1}, {n, 0}};
  for (int k = 0; k + 1 < std::ssize(den); ++k) {
    const Node unit = graph.Constant(std::pow(scale, -k));
    const Node gain = graph.Sub(num[k + 1], graph.Dot({num[0]}, {den[k + 1]}));
    model.a.Set(graph, k, 0,
                graph.Apply(Op::kNeg, graph.Mul(unit, den[k + 1])));
    if (k + 1 < n) model.a.Set(graph, k, k + 1, graph.Constant(scale));
    model.b.Set(graph, k, 0, graph.Mul(unit, gain));
  }
  return model;
}

// The file speaks of one state, the output. The others rest at 0.
void AddHiddenStates(int n, PlantSpec& spec) {
  Description& plant = spec.description;
  plant.states = DefaultNames("state ", n);
  plant.setpoint.resize(n);
  plant.state_limit.min.resize(n, -HUGE_VAL);
  plant.state_limit.max.resize(n, HUGE_VAL);
  spec.initial_state = StartDistribution::AtRest(n);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Simulator>> ReadTransferPlant(
    const Section& file, const FileContext& context, PlantSpec& spec) {
  Vocabulary& words = context.words;
  Graph& graph = words.graph();
  NLQ_ASSIGN_OR_RETURN(const Field num_field, file.Require("num"));
  NLQ_ASSIGN_OR_RETURN(const Field den_field, file.Require("den"));
  if (const auto states = file.Find("states")) {
    return states->Error(
        "a transfer function has only its output, y; name "
        "that under 'outputs', as in {level: y}");
  }
  spec.description.states = {"y"};
  spec.description.actions = {"u0"};
  NLQ_RETURN_IF_ERROR(ReadNames(file, spec.description));
  NLQ_RETURN_IF_ERROR(ExpectCost(file));
  NLQ_RETURN_IF_ERROR(ReadSetting(file, context, spec));

  NLQ_ASSIGN_OR_RETURN(Nodes num, ReadPolynomial(num_field, words));
  NLQ_ASSIGN_OR_RETURN(Nodes den, ReadPolynomial(den_field, words));
  if (num.size() > den.size()) {
    return num_field.Error("the transfer function is improper: num has degree ",
                           num.size() - 1, ", which is above that of den, ",
                           den.size() - 1);
  }
  const bool direct = num.size() == den.size();
  if (const auto limit = file.Find("state_limit"); limit && direct) {
    return limit->Error("this key needs num to be of lower degree than den");
  }
  const Node leading = den[0];
  for (Node& value : num) value = graph.Apply(Op::kDiv, value, leading);
  for (Node& value : den) value = graph.Apply(Op::kDiv, value, leading);
  num.insert(num.begin(), den.size() - num.size(), graph.Constant(0));
  NLQ_RETURN_IF_ERROR(words.CompilePhysics(den_field, den).status());

  const int n = std::max(static_cast<int>(den.size()) - 1, 1);
  const LinearModel model =
      Realise(graph, num, den, PoleScale(den, words, spec), n);
  AddHiddenStates(n, spec);
  const Quantities y{
      {"y"},
      {graph.Add(words.States()[0],
                 graph.Dot({num[0]}, ActionDeviations(words, spec)))}};
  words.Offer("y", y.nodes[0]);
  NLQ_RETURN_IF_ERROR(ReadTask(file, y, y, words, spec).status());
  return SimulateLinear(file, model, words, spec);
}

}  // namespace nlq
