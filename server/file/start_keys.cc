#include "server/file/start_keys.h"

#include <algorithm>
#include <cmath>

#include "common/lists.h"
#include "server/step_check.h"

namespace nlq {
namespace {

using Shape = StartDistribution::Shape;

absl::Status ReadGivenStarts(const Section& section, Vocabulary& words,
                             PlantSpec& spec) {
  const Description& plant = spec.description;
  Nodes starts = AddConstants(words.graph(), plant.setpoint);
  for (int i = 0; i < plant.n(); ++i) {
    const std::optional<Field> field = section.Find(plant.states[i]);
    if (!field) continue;
    NLQ_ASSIGN_OR_RETURN(starts[i], words.ParseQuantity(*field));
  }
  NLQ_ASSIGN_OR_RETURN(const Formula formula,
                       words.CompileExogenous(section.field(), starts));
  Graph graph;
  const Nodes given = formula.AddTo(
      graph, {.exogenous = graph.Inputs(0, spec.exogenous.rows())});
  spec.initial_state = {Shape::kGiven, std::vector<double>(plant.n()),
                        PortableTape(graph, given)};
  const StepProbe probe(spec, kLanes);
  for (int i = 0; i < plant.n(); ++i) {
    double& spread = spec.initial_state->spread[i];
    for (const double start : probe.states.tile(0)[i].lane) {
      spread = std::max(spread, std::abs(start - plant.setpoint[i]));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadInitialState(const Field& field, Vocabulary& words,
                              PlantSpec& spec) {
  const std::vector<std::string> shapes = {"box", "gaussian", "sphere"};
  const auto wrong = [&] {
    return field.Expected(
        "one of {box: 1}, {gaussian: 1} and {sphere: 1}, or a map from states "
        "to their starts");
  };
  if (!field.IsMap()) return wrong();
  NLQ_ASSIGN_OR_RETURN(
      const Section section,
      Section::Open(field, Join(shapes, spec.description.states)));
  if (section.entries().empty()) return wrong();
  for (size_t shape = 0; shape < shapes.size(); ++shape) {
    const std::optional<Field> spread = section.Find(shapes[shape]);
    if (!spread) continue;
    if (section.entries().size() > 1) return wrong();
    spec.initial_state = {.shape = static_cast<Shape>(shape)};
    NLQ_ASSIGN_OR_RETURN(
        spec.initial_state->spread,
        spread->Numbers(spec.description.n(), Field::Sign::kNonNegative));
    return absl::OkStatus();
  }
  return ReadGivenStarts(section, words, spec);
}

}  // namespace nlq
