#include <algorithm>
#include <cmath>
#include <numeric>

#include "client/check/experiments.h"
#include "client/check/reply_audit.h"
#include "client/check/small_actions.h"
#include "common/features.h"
#include "common/message_size.h"
#include "common/perturbation.h"
#include "common/random.h"
#include "common/rpc/wire.h"

namespace nlq {
namespace {

// The largest size of each feature in the first batch, taken as at least 1.
absl::StatusOr<std::vector<double>> LargestFeatures(
    const Subject& subject, const std::vector<std::string>& basis) {
  const Description& plant = subject.plant;
  const size_t width = plant.n() + basis.size();
  std::vector<double> largest(width, 1.0);
  for (const Transcript& episode : subject.first) {
    NLQ_ASSIGN_OR_RETURN(const std::vector<double> psi,
                         EvaluateFeatures(plant, basis, episode.states));
    for (size_t i = 0; i < psi.size(); ++i) {
      if (!std::isfinite(psi[i])) {
        return Failure("the plant's basis isn't finite at its own states");
      }
      largest[i % width] = std::max(largest[i % width], std::abs(psi[i]));
    }
  }
  return largest;
}

// The size of each gain that asks for small actions on features ten times the
// `largest`.
std::vector<double> SmallGainSizes(const Description& plant,
                                   const std::vector<double>& largest) {
  constexpr double kMargin = 10;
  std::vector<double> sizes;
  for (int j = 0; j < plant.p(); ++j) {
    const double room = std::min({SmallAmplitude(plant, j),
                                  plant.trim[j] - plant.action_limit.min[j],
                                  plant.action_limit.max[j] - plant.trim[j]});
    for (const double feature : largest) {
      sizes.push_back(std::max(room, 0.0) /
                      (kMargin * largest.size() * feature));
    }
  }
  return sizes;
}

std::vector<double> SmallGains(const std::vector<double>& sizes, size_t count) {
  std::vector<double> gains(count * sizes.size());
  FillUniform(count, gains);
  for (size_t i = 0; i < gains.size(); ++i) gains[i] *= sizes[i % sizes.size()];
  return gains;
}

// A perturbation moves all gains alike. An excited action is clipped, so the
// size of 0 that a trim at its limit gives doesn't count.
double SmallRadius(std::vector<double> sizes) {
  std::erase(sizes, 0.0);
  return sizes.empty() ? 0 : std::ranges::min(sizes);
}

// The actions that a one-episode request calls for along a recording.
absl::StatusOr<std::vector<double>> PolicyActions(
    const Description& plant, const RolloutRequest& request,
    std::span<const double> states, std::span<const double> recorded) {
  NLQ_ASSIGN_OR_RETURN(
      const std::vector<double> psi,
      ReplayFeatures(plant, request.Structure(), states, recorded));
  std::vector<double> gains(request.gains.begin(), request.gains.end());
  if (request.perturbation > 0) {
    WritePerturbedGains(request.start.seeds, request.gains,
                        request.perturbation, gains);
  }
  const size_t p = plant.p();
  const size_t width = gains.size() / p;
  std::vector<double> actions(psi.size() / width * p);
  for (size_t i = 0; i < actions.size(); ++i) {
    const size_t j = i % p;
    const auto row = std::span(gains).subspan(j * width, width);
    actions[i] = plant.trim[j] - std::inner_product(row.begin(), row.end(),
                                                    &psi[i / p * width], 0.0);
    if (request.excitation.empty()) continue;
    actions[i] =
        std::clamp(actions[i] + request.excitation[i],
                   plant.action_limit.min[j], plant.action_limit.max[j]);
  }
  return actions;
}

absl::StatusOr<RolloutResult> Call(const Subject& subject,
                                   const RolloutRequest& request) {
  v1::RolloutRequest message;
  ToWire(request, message);
  NLQ_ASSIGN_OR_RETURN(const v1::RolloutResponse response,
                       subject.caller.Rollout(message));
  subject.findings.Expect(Rule::kPlantId,
                          ExpectPlantId(subject.plant, response.plant_id()));
  return FromWire(response, request, subject.plant);
}

// Episode e of a recording, once its actions and total are seen to be right.
absl::StatusOr<Transcript> ReadEpisode(const Description& plant,
                                       const RolloutRequest& request,
                                       const RolloutResult& result, int e) {
  const size_t horizon = request.start.horizon;
  const size_t steps = result.steps[e];
  const size_t n = plant.n();
  const size_t p = plant.p();
  const auto states =
      std::span(result.states).subspan(e * (horizon + 1) * n, (steps + 1) * n);
  const auto costs = std::span(result.step_costs).subspan(e * horizon, steps);
  const auto actions =
      std::span(result.actions).subspan(e * horizon * p, steps * p);
  Transcript episode{.seed = request.start.seeds[e],
                     .states = {states.begin(), states.end()},
                     .costs = {costs.begin(), costs.end()},
                     .ending = result.endings[e]};
  NLQ_ASSIGN_OR_RETURN(episode.actions,
                       PolicyActions(plant, request.Slice(plant, e, 1),
                                     states.first(steps * n), actions));
  NLQ_RETURN_IF_ERROR(ExpectClose("action", episode.actions, actions, p));
  const double total = std::accumulate(costs.begin(), costs.end(), 0.0);
  if (!ExpectClose("", {&total, 1}, {&result.costs[e], 1}, 1).ok()) {
    return Failure("an episode's cost is ", result.costs[e],
                   ", but its steps' costs sum to ", total);
  }
  return episode;
}

// Replaces what a faulty recording would have Step ask of the plant: actions
// that aren't small, and those missing after an early end.
void MakeSafe(const Subject& subject, std::vector<double>& actions) {
  const Description& plant = subject.plant;
  std::vector<double> safe = subject.first[0].actions;
  for (size_t i = 0; i < actions.size(); ++i) {
    const int j = static_cast<int>(i % plant.p());
    if (std::abs(actions[i] - safe[i]) > 3 * SmallAmplitude(plant, j)) continue;
    safe[i] = std::clamp(actions[i], plant.action_limit.min[j],
                         plant.action_limit.max[j]);
  }
  actions = std::move(safe);
}

// Returns the episodes' costs.
absl::StatusOr<std::vector<double>> CheckRecording(
    const Subject& subject, const RolloutRequest& request, bool replays) {
  NLQ_ASSIGN_OR_RETURN(const RolloutResult result, Call(subject, request));
  Transcripts episodes(result.episodes());
  for (int e = 0; e < result.episodes(); ++e) {
    NLQ_ASSIGN_OR_RETURN(episodes[e],
                         ReadEpisode(subject.plant, request, result, e));
    MakeSafe(subject, episodes[e].actions);
  }
  const auto stepped = replays ? subject.Run(episodes) : std::nullopt;
  for (size_t e = 0; stepped && e < episodes.size(); ++e) {
    NLQ_RETURN_IF_ERROR(Within(
        "compared with Step",
        ExpectSameEpisode((*stepped)[e], episodes[e], subject.plant.n())));
  }
  return result.costs;
}

// A policy with no gains yet, and the largest size of each of its features.
struct Probe {
  Policy structure;
  std::vector<double> largest;
  bool perturbed = false;
};

absl::StatusOr<Probe> StaticProbe(const Subject& subject) {
  Probe probe{{.basis = subject.plant.basis}};
  NLQ_ASSIGN_OR_RETURN(probe.largest,
                       LargestFeatures(subject, subject.plant.basis));
  return probe;
}

absl::StatusOr<Probe> MemoryProbe(const Subject& subject) {
  Probe probe;
  NLQ_ASSIGN_OR_RETURN(probe.largest, LargestFeatures(subject, {}));
  probe.structure.memory = SmallMemory(subject.plant, probe.largest);
  probe.structure.basis = probe.structure.memory.names;
  probe.largest.resize(probe.largest.size() + probe.structure.basis.size(), 1);
  return probe;
}

absl::Status CompareRollouts(const Subject& subject, const Probe& probe,
                             size_t count, bool replays) {
  const Description& plant = subject.plant;
  std::vector<uint64_t> seeds;
  std::vector<double> excitation;
  for (const Transcript& episode : std::span(subject.first).first(count)) {
    seeds.push_back(episode.seed);
    for (size_t i = 0; i < episode.actions.size(); ++i) {
      excitation.push_back(episode.actions[i] - plant.trim[i % plant.p()]);
    }
  }
  const std::vector<double> sizes = SmallGainSizes(plant, probe.largest);
  const std::vector<double> gains = SmallGains(sizes, count);
  RolloutRequest request = RolloutRequest::Of(
      probe.structure, {seeds, subject.horizon}, /*record=*/true);
  request.gains = gains;
  request.excitation = excitation;
  if (probe.perturbed) {
    request.gains = request.gains.first(request.GainCount(plant));
    request.perturbation = SmallRadius(sizes);
    return CheckRecording(subject, request, replays).status();
  }
  NLQ_RETURN_IF_ERROR(CheckRecording(subject, request, replays).status());
  if (!replays) return absl::OkStatus();

  request.gains = request.gains.first(request.GainCount(plant));
  request.excitation = {};
  NLQ_ASSIGN_OR_RETURN(const std::vector<double> costs,
                       CheckRecording(subject, request, replays));
  request.record = false;
  NLQ_ASSIGN_OR_RETURN(const RolloutResult plain, Call(subject, request));
  return Within("without record",
                ExpectClose("costs", costs, plain.costs, count));
}

void Judge(const Subject& subject, Rule rule,
           const absl::StatusOr<Probe>& probe) {
  if (!probe.ok()) {
    subject.findings.Expect(rule, probe.status());
    return;
  }
  const Description& plant = subject.plant;
  const RolloutShape shape{
      .horizon = subject.horizon,
      .values_sent = plant.p() * (probe->largest.size() + subject.horizon),
      .values_shared = MemoryValues(RolloutRequest::Of(probe->structure, {})),
      .record = true};
  const size_t count =
      std::min<size_t>(subject.first.size(), MaxRolloutEpisodes(plant, shape));
  if (count == 0) {
    subject.findings.Skip(rule, "one policy's gains don't fit in a message");
    return;
  }
  const bool replays = plant.replayable &&
                       !subject.findings.Failed(Rule::kReplay) &&
                       !subject.findings.Failed(Rule::kNeighbours);
  const absl::Status status = CompareRollouts(subject, *probe, count, replays);
  if (subject.findings.Failed(Rule::kLatency)) return;
  if (!replays) {
    subject.findings.Pass(rule,
                          "its actions and totals; with no replay, it can't be "
                          "compared with Step");
  }
  subject.findings.Expect(rule, status);
}

}  // namespace

void CheckRollout(const Subject& subject) {
  if (subject.plant.has_rollout) {
    Judge(subject, Rule::kRollout, StaticProbe(subject));
  } else {
    subject.findings.Skip(Rule::kRollout, "the server has only Step");
  }
}

void CheckMemory(const Subject& subject) {
  if (!subject.plant.has_rollout || !subject.plant.has_memory) {
    subject.findings.Skip(Rule::kMemory,
                          "a policy with memory will run over Step");
  } else if (!subject.findings.Failed(Rule::kRollout)) {
    Judge(subject, Rule::kMemory, MemoryProbe(subject));
  }
}

void CheckPerturbation(const Subject& subject) {
  if (!subject.plant.has_rollout || !subject.plant.has_perturbation) {
    subject.findings.Skip(Rule::kPerturbation,
                          "each episode's gains will be sent");
  } else if (!subject.findings.Failed(Rule::kRollout)) {
    absl::StatusOr<Probe> probe = StaticProbe(subject);
    if (probe.ok()) probe->perturbed = true;
    Judge(subject, Rule::kPerturbation, probe);
  }
}

}  // namespace nlq
