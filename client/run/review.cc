#include "client/run/review.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "client/analyse/feedback.h"
#include "client/analyse/uncertainty.h"
#include "client/learn/guided_state.h"
#include "client/learn/methods.h"
#include "common/parallel.h"

namespace nlq {
namespace {

// The extremes of 40 draws span about 95% of them all. A large loop gets fewer.
int PlantsToDraw(const Review& review) {
  constexpr double kWork = 3e6;
  const auto states = static_cast<double>(review.loop.a.rows());
  const auto actions = static_cast<double>(review.actuators.size());
  return static_cast<int>(
      std::clamp(kWork / (states * states * (actions + 1)), 8.0, 40.0));
}

void Widen(std::optional<MarginRange>& range, const Margins& margins) {
  if (!range) range = {margins, margins};
  range = {Worse(range->worst, margins), Better(range->best, margins),
           std::max(range->most_gain, margins.gain())};
}

void AddRanges(const StateSpace& controller, const Dataset& data, uint64_t seed,
               Review& review) {
  const PlausiblePlants drawn =
      DrawPlants(review.model, data, PlantsToDraw(review), seed);
  review.plants = static_cast<int>(drawn.plants.size());
  review.plant_varies = drawn.vary;
  if (review.plants == 0) return;
  const Index p = std::ssize(review.actuators);
  std::vector<std::vector<Margins>> found(review.plants + 1);
  // A marginal pole moves with each draw, by about the resolution.
  const double resolution = PoleResolution(review.model, review.horizon) *
                            (review.sensitivity.marginal_poles() > 0 ? 3 : 1);
  ParallelFor(review.plants, [&](int k) {
    const Sensitivity sensitivity(Feedback(drawn.plants[k], controller),
                                  resolution);
    for (Index j = 0; j < p; ++j) found[k].push_back(sensitivity.Of(j).margins);
  });
  for (const ActuatorReview& actuator : review.actuators)
    found.back().push_back(actuator.margins);
  for (const std::vector<Margins>& of_plant : found) {
    Margins worst;
    for (Index j = 0; j < p; ++j) {
      Widen(review.actuators[j].range, of_plant[j]);
      worst = Worse(worst, of_plant[j]);
    }
    Widen(review.range, worst);
  }
}

}  // namespace

absl::StatusOr<Review> ReviewPolicy(const RunState& state,
                                    const Policy& policy) {
  NLQ_ASSIGN_OR_RETURN(const MethodEntry* entry,
                       FindMethod(state.options.method));
  const std::unique_ptr<Method> method = entry->make(state.options);
  const Model* model = nullptr;
  nlohmann::json saved;
  if (!state.method.empty() && state.progress.horizon > 0) {
    saved = nlohmann::json::from_cbor(state.method);
    method->Load(saved);
    NLQ_ASSIGN_OR_RETURN(model, method->FittedModel(state.plant));
  }
  if (model == nullptr) {
    return absl::NotFoundError(
        "the run has no model of the plant near its setpoint, so it has no "
        "poles or margins");
  }
  const int horizon = state.progress.horizon;
  const StateSpace plant = LinearPlant(*model);
  const StateSpace controller = LinearController(*model, policy);
  const StateSpace loop = Feedback(plant, controller);
  if (!loop.a.allFinite()) {
    return absl::NotFoundError(
        "the run's model has no finite linearisation at the setpoint, so it "
        "has no poles or margins");
  }
  Review review{*model, horizon, plant, loop,
                Sensitivity(loop, PoleResolution(*model, horizon))};
  review.actuators.resize(state.plant.p());
  ParallelFor(state.plant.p(),
              [&](int j) { review.actuators[j] = {review.sensitivity.Of(j)}; });
  for (const ActuatorReview& actuator : review.actuators)
    review.margins = Worse(review.margins, actuator.margins);
  // Every method that has a model keeps its data in this form.
  AddRanges(controller, GuidedStateFromJson(saved).data, state.options.seed,
            review);
  return review;
}

absl::StatusOr<std::optional<Review>> ReviewRun(const RunState& state) {
  if (!state.progress.best) return std::nullopt;
  absl::StatusOr<Review> review = ReviewPolicy(state, *state.progress.best);
  if (absl::IsNotFound(review.status())) return std::nullopt;
  NLQ_RETURN_IF_ERROR(review.status());
  return *std::move(review);
}

}  // namespace nlq
