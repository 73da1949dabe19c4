#include "server/file/matrix_keys.h"

#include <algorithm>

#include "common/file/signals.h"
#include "common/functions.h"
#include "common/limits.h"
#include "common/lists.h"
#include "server/file/dynamics_keys.h"
#include "server/file/linear_model.h"
#include "server/file/spec_keys.h"

namespace nlq {
namespace {

bool HasEntries(const std::optional<Field>& field) {
  return field && std::ranges::any_of(field->Items(), &Field::Count);
}

// y = C x + D (u - trim), which expressions get to know.
absl::StatusOr<Quantities> ReadOutputEquation(const Section& file,
                                              Vocabulary& words,
                                              const PlantSpec& spec) {
  const Description& plant = spec.description;
  const Field c_field = *file.Find("C");
  const int m = c_field.IsNested() || plant.n() == 1 ? c_field.Count() : 1;
  if (m > kMaxStates) {
    return c_field.Error("expected 1 to ", kMaxStates, " outputs, got ", m);
  }
  NLQ_ASSIGN_OR_RETURN(const Coefficients c,
                       Coefficients::Read(c_field, m, plant.n(), words));
  Graph& graph = words.graph();
  Quantities y{DefaultNames("y", m), c.Times(graph, words.States())};
  // As in MATLAB, a single 0 stands for a matrix of them.
  if (const auto field = file.Find("D");
      HasEntries(field) && field->AsNumber() != 0) {
    NLQ_ASSIGN_OR_RETURN(const Coefficients d,
                         Coefficients::Read(*field, m, plant.p(), words));
    // Entry by entry, so that a zero doesn't count as a dependence.
    const Nodes du = ActionDeviations(words, spec);
    for (int i = 0; i < m; ++i) {
      const auto row = Slice(d.constant, ptrdiff_t{i} * plant.p(), plant.p());
      y.nodes[i] =
          graph.Add(y.nodes[i], graph.Dot(AddConstants(graph, row), du));
    }
    for (const auto [row, column, value] : d.varying) {
      y.nodes[row] = graph.Add(y.nodes[row], graph.Mul(value, du[column]));
    }
  }
  for (int i = 0; i < m; ++i) words.Offer(y.names[i], y.nodes[i]);
  if (m == 1) words.Offer(y.names[0] = "y", y.nodes[0]);
  return y;
}

// The paper's C, and the basis that it multiplies.
absl::Status ReadNonlinearPart(const Section& file, const Quantities& outputs,
                               Vocabulary& words, const PlantSpec& spec,
                               LinearModel& model) {
  const Sensors& sensors = spec.sensors;
  Nodes measured = outputs.nodes;
  for (const int i : sensors.angles) {
    measured[i] = Wrap(words.graph(), measured[i]);
  }
  NLQ_ASSIGN_OR_RETURN(model.phi, ParseBasis(sensors.basis, sensors.names,
                                             measured, words.graph()));
  const int n = spec.description.n();
  const int d = static_cast<int>(model.phi.size());
  model.c = Coefficients(n, d);
  const std::optional<Field> field = file.Find("C");
  if (!field) return absl::OkStatus();
  absl::StatusOr<Coefficients> c = Coefficients::Read(*field, n, d, words);
  if (c.ok()) {
    model.c = *std::move(c);
    return absl::OkStatus();
  }
  return BadInput(c.status().message(),
                  ". With a basis, C is not an output matrix: it multiplies "
                  "the basis, in x' = A x + C phi(x) + B u, and has a row for "
                  "each state and a column for each of the ",
                  d, " basis terms. Say what is measured under 'outputs'");
}

}  // namespace

absl::StatusOr<std::unique_ptr<Simulator>> ReadMatrixPlant(
    const Section& file, const FileContext& context, PlantSpec& spec) {
  Vocabulary& words = context.words;
  NLQ_ASSIGN_OR_RETURN(const Field a_field, file.Require("A"));
  NLQ_ASSIGN_OR_RETURN(const Field b_field, file.Require("B"));
  const int n = a_field.Count();
  // With the rows counted first, a fault in them isn't blamed on another key.
  if (n > 0 && n <= kMaxStates) {
    const auto entry = [](const Field& item) -> absl::StatusOr<double> {
      return item.IsMap() || !NamesIn(item.value().text).empty()
                 ? 0
                 : item.Number();
    };
    NLQ_RETURN_IF_ERROR(a_field.Matrix(n, n, entry).status());
  }
  const int p = b_field.IsNested() ? b_field.Items()[0].Count()
                : n == 1           ? b_field.Count()
                                   : 1;
  NLQ_RETURN_IF_ERROR(NameKnownPlant(file, {a_field, n}, {b_field, p}, spec));
  NLQ_RETURN_IF_ERROR(ReadSetting(file, context, spec));
  NLQ_ASSIGN_OR_RETURN(const Quantities states, NameStates(file, words, spec));

  const bool has_basis = HasEntries(file.Find("basis"));
  const bool has_output = !has_basis && HasEntries(file.Find("C"));
  if (const auto d = file.Find("D"); d && !has_output) {
    return d->Error("this key needs an output matrix C, and no basis");
  }
  Quantities natural = states;
  if (has_output) {
    NLQ_ASSIGN_OR_RETURN(natural, ReadOutputEquation(file, words, spec));
  }
  NLQ_ASSIGN_OR_RETURN(const Quantities outputs,
                       ReadTask(file, natural, states, words, spec));
  NLQ_ASSIGN_OR_RETURN(Coefficients a,
                       Coefficients::Read(a_field, n, n, words));
  NLQ_ASSIGN_OR_RETURN(
      Coefficients b,
      Coefficients::Read(b_field, n, spec.description.p(), words));
  LinearModel model{std::move(a), std::move(b), {n, 0}};
  if (has_basis) {
    NLQ_RETURN_IF_ERROR(ReadNonlinearPart(file, outputs, words, spec, model));
  }
  return SimulateLinear(file, model, words, spec);
}

}  // namespace nlq
