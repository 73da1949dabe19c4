#include "server/file/spec_keys.h"

#include <limits>

#include "common/file/signals.h"
#include "common/limits.h"
#include "server/file/weights.h"

namespace nlq {
namespace {

absl::StatusOr<StartDistribution> ReadInitialState(const Field& field, int n) {
  using Shape = StartDistribution::Shape;
  const auto wrong = [&] {
    return field.Expected("one of {box: 1}, {gaussian: 1} and {sphere: 1}");
  };
  if (!field.IsMap()) return wrong();
  NLQ_ASSIGN_OR_RETURN(const Section section,
                       Section::Open(field, {"box", "gaussian", "sphere"}));
  if (section.entries().size() != 1) return wrong();
  const auto& [name, value, line] = section.entries()[0];
  StartDistribution starts{.shape = name == "box"        ? Shape::kBox
                                    : name == "gaussian" ? Shape::kGaussian
                                                         : Shape::kSphere};
  NLQ_ASSIGN_OR_RETURN(starts.spread,
                       value.Numbers(n, Field::Sign::kNonNegative));
  return starts;
}

// Limits are physical values. One that excludes the operating point was most
// likely meant as a deviation from it.
absl::Status ExpectSetpointInside(const Field& field,
                                  const Description& plant) {
  const auto& [min, max] = plant.state_limit;
  for (int i = 0; i < plant.n(); ++i) {
    const double point = plant.setpoint[i];
    if (point >= min[i] && point <= max[i]) continue;
    return field.Error("expected a range that holds the setpoint of '",
                       plant.states[i], "', ", point, ", got ", min[i], " to ",
                       max[i], "; limits are physical values, not deviations");
  }
  return absl::OkStatus();
}

absl::Status ReadDescription(const Section& file, Description& plant) {
  if (const auto name = file.Find("name"); name && !name->IsNull()) {
    NLQ_ASSIGN_OR_RETURN(plant.name, name->Text());
  }
  NLQ_RETURN_IF_ERROR(ReadSignals(file, plant));
  if (const auto horizon = file.Find("horizon")) {
    NLQ_ASSIGN_OR_RETURN(plant.horizon, horizon->WholeNumber(1, kMaxHorizon));
  }
  const std::optional<Field> limit = file.Find("state_limit");
  if (limit) {
    NLQ_ASSIGN_OR_RETURN(plant.state_limit, ReadLimits(*limit, plant.n()));
  }
  if (const auto most = file.Find("max_episodes")) {
    NLQ_ASSIGN_OR_RETURN(plant.max_episodes,
                         most->WholeNumber(1, std::numeric_limits<int>::max()));
  }
  if (const auto replayable = file.Find("replayable")) {
    NLQ_ASSIGN_OR_RETURN(plant.replayable, replayable->Boolean());
  }
  NLQ_RETURN_IF_ERROR(file.field().Blame(Complete(plant)));
  return limit ? ExpectSetpointInside(*limit, plant) : absl::OkStatus();
}

}  // namespace

absl::Status ReadSpec(const Section& file, PlantSpec& spec) {
  NLQ_RETURN_IF_ERROR(ReadDescription(file, spec.description));
  const int n = spec.description.n();
  if (const auto starts = file.Find("initial_state")) {
    NLQ_ASSIGN_OR_RETURN(spec.initial_state, ReadInitialState(*starts, n));
  }
  if (file.Find("Q") || file.Find("R")) {
    NLQ_ASSIGN_OR_RETURN(spec.weights, ReadWeights(file, spec.description));
  }
  if (const auto noise = file.Find("noise_std")) {
    NLQ_ASSIGN_OR_RETURN(spec.noise_std,
                         noise->Numbers(n, Field::Sign::kNonNegative));
  }
  if (const auto noise = file.Find("measurement_noise_std")) {
    NLQ_ASSIGN_OR_RETURN(spec.measurement_noise_std,
                         noise->Numbers(n, Field::Sign::kNonNegative));
  }
  return absl::OkStatus();
}

}  // namespace nlq
