#include "common/episodes.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/expression.h"
#include "common/limits.h"

namespace nlq {
namespace {

// The part of an array with the same number of values for each episode.
std::span<const double> Part(std::span<const double> values, int episodes,
                             int first, int count) {
  const size_t each = values.size() / episodes;
  return values.subspan(first * each, count * each);
}

}  // namespace

const char* Name(Ending ending) {
  static constexpr const char* kNames[] = {
      "running", "horizon", "truncated", "terminated", "diverged", "failed"};
  return kNames[static_cast<int>(ending)];
}

StartRequest StartRequest::Slice(int first, int count) const {
  return {seeds.subspan(first, count), horizon,
          Part(starts, episodes(), first, count)};
}

Policy RolloutRequest::Structure() const {
  return {.basis = {basis.begin(), basis.end()},
          .memory = memory != nullptr ? *memory : Memory()};
}

RolloutRequest RolloutRequest::Slice(const Description& plant, int first,
                                     int count) const {
  RolloutRequest slice = *this;
  slice.start = start.Slice(first, count);
  if (!SharesGains(plant)) {
    slice.gains = Part(gains, start.episodes(), first, count);
  }
  slice.excitation = Part(excitation, start.episodes(), first, count);
  return slice;
}

int64_t RolloutResult::PlantSteps() const {
  return std::accumulate(steps.begin(), steps.end(), int64_t{episodes()});
}

void RolloutResult::Append(const RolloutResult& more) {
  costs.append_range(more.costs);
  endings.append_range(more.endings);
  steps.append_range(more.steps);
  states.append_range(more.states);
  actions.append_range(more.actions);
  step_costs.append_range(more.step_costs);
  if (failure.empty()) failure = more.failure;
}

absl::Status ExpectSize(const char* what, size_t expected, size_t got) {
  if (got == expected) return absl::OkStatus();
  return BadInput(what, ": expected ", expected, " values, got ", got);
}

absl::Status Validate(const StartRequest& request, const Description& plant) {
  if (request.seeds.empty())
    return BadInput("seeds: expected at least 1, got 0");
  if (request.horizon < 0 || request.horizon > kMaxHorizon) {
    return PastLimit("horizon: the limit is ", kMaxHorizon, ", got ",
                     static_cast<uint32_t>(request.horizon));
  }
  if (request.starts.empty()) return absl::OkStatus();
  if (!plant.accepts_starts) {
    return BadInput("starts: this plant doesn't accept chosen starts");
  }
  NLQ_RETURN_IF_ERROR(ExpectSize("starts", request.seeds.size() * plant.n(),
                                 request.starts.size()));
  if (!std::ranges::all_of(request.starts,
                           [](double x) { return std::isfinite(x); })) {
    return BadInput("starts: expected finite numbers");
  }
  return absl::OkStatus();
}

absl::Status ValidateMemoryNames(std::span<const std::string> names,
                                 const Description& plant) {
  if (names.empty()) return BadInput("expected at least 1 name, got 0");
  if (names.size() > kMaxMemory) {
    return PastLimit("the limit is ", kMaxMemory, " names, got ", names.size());
  }
  const std::vector<std::string> taken = plant.Names();
  const auto clash = std::ranges::find_first_of(names, taken);
  if (clash == names.end()) return ValidateNames(names);
  return BadInput("'", *clash,
                  "' is already one of the plant's states or actions");
}

absl::Status Validate(const Memory& memory, const Description& plant) {
  const size_t m = memory.names.size();
  NLQ_RETURN_IF_ERROR(
      Within("names", ValidateMemoryNames(memory.names, plant)));
  NLQ_RETURN_IF_ERROR(Within("terms", ValidateBasisSize(memory.terms)));
  NLQ_RETURN_IF_ERROR(ExpectSize("update", m * UpdateWidth(memory, plant),
                                 memory.update.size()));
  return ExpectSize("start", m * (plant.n() + 1), memory.start.size());
}

absl::Status Validate(const RolloutRequest& request, const Description& plant) {
  NLQ_RETURN_IF_ERROR(Validate(request.start, plant));
  if (request.HasMemory()) {
    NLQ_RETURN_IF_ERROR(Within("memory", Validate(*request.memory, plant)));
  }
  const size_t episodes = request.start.seeds.size();
  const size_t gains = request.GainCount(plant);
  if (request.gains.size() != gains &&
      request.gains.size() != episodes * gains) {
    return BadInput("gains: expected ", gains, " values for all episodes or ",
                    episodes * gains, " for one set each, got ",
                    request.gains.size());
  }
  if (!std::isfinite(request.perturbation) || request.perturbation < 0) {
    return BadInput("perturbation: expected a finite number, at least 0, got ",
                    request.perturbation);
  }
  if (request.perturbation > 0) {
    NLQ_RETURN_IF_ERROR(
        ExpectSize("gains to be perturbed", gains, request.gains.size()));
  }
  if (request.excitation.empty()) return absl::OkStatus();
  return ExpectSize("excitation", episodes * request.start.horizon * plant.p(),
                    request.excitation.size());
}

}  // namespace nlq
