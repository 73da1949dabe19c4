#include "server/file/actuator_keys.h"

#include <cmath>

namespace nlq {
namespace {

constexpr int kMaxDelaySteps = 4096;  // Of all actions together.
constexpr size_t kMaxDelayParts = 16;

absl::Status ReadDelays(const Field& field, PlantSpec& spec) {
  NLQ_ASSIGN_OR_RETURN(
      const std::vector<double> delays,
      field.Numbers(spec.description.p(), Field::Sign::kNonNegative));
  double total = 0;
  for (size_t i = 0; i < delays.size(); ++i) {
    const double steps = SnapToWhole(delays[i] / spec.StepTime());
    total += std::ceil(steps);
    if (total > kMaxDelaySteps) {
      return field.Error("the dead times add up to more than the limit of ",
                         kMaxDelaySteps, " steps");
    }
    spec.actuators[i].whole_delay = static_cast<int>(steps);
    spec.actuators[i].part_delay = steps - std::floor(steps);
  }
  if (Stretches(spec.actuators).size() <= kMaxDelayParts + 1) {
    return absl::OkStatus();
  }
  return field.Error(
      "the dead times end at more different fractions of a "
      "step than the limit of ",
      kMaxDelayParts);
}

absl::Status ReadRateLimits(const Field& field, PlantSpec& spec) {
  NLQ_ASSIGN_OR_RETURN(const std::vector<Field> entries,
                       field.Entries(spec.description.p()));
  for (size_t i = 0; i < entries.size(); ++i) {
    if (entries[i].IsNull() || entries[i].AsNumber() == HUGE_VAL) continue;
    NLQ_ASSIGN_OR_RETURN(const double rate,
                         entries[i].Number(Field::Sign::kPositive));
    spec.actuators[i].largest_move = rate * spec.StepTime();
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadActuators(const Section& file, PlantSpec& spec) {
  spec.actuators.assign(spec.description.p(), {});
  if (const auto delay = file.Find("delay")) {
    NLQ_RETURN_IF_ERROR(ReadDelays(*delay, spec));
  }
  const std::optional<Field> rate_limit = file.Find("rate_limit");
  return rate_limit ? ReadRateLimits(*rate_limit, spec) : absl::OkStatus();
}

absl::Status ExpectWholeDelays(const Section& file, const PlantSpec& spec) {
  for (const ActuatorLimits& actuator : spec.actuators) {
    if (actuator.part_delay == 0) continue;
    return file.Find("delay")->Error(
        "expected a whole number of steps, got ",
        actuator.whole_delay + actuator.part_delay,
        "; only continuous dynamics can be delayed by a part of one");
  }
  return absl::OkStatus();
}

double SnapToWhole(double steps) {
  constexpr double kRounding = 1e-9;
  const double whole = std::round(steps);
  return std::abs(steps - whole) <= kRounding * (1 + whole) ? whole : steps;
}

}  // namespace nlq
