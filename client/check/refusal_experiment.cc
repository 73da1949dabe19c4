#include "client/check/experiments.h"
#include "client/check/small_actions.h"
#include "common/rpc/wire.h"

namespace nlq {
namespace {

void ExpectRefused(const Subject& subject, const char* what,
                   const absl::Status& status) {
  if (subject.findings.Failed(Rule::kLatency)) return;
  if (absl::IsInvalidArgument(status)) {
    subject.findings.Pass(Rule::kRefusals);
  } else {
    subject.findings.Fail(
        Rule::kRefusals, "a request with ", what,
        status.ok() ? " was accepted" : " got " + status.ToString());
  }
}

void RefuseBadSteps(const Subject& subject, const v1::StepRequest& start) {
  const auto expect_refused = [&](const char* what,
                                  const std::vector<v1::StepRequest>& stream) {
    ExpectRefused(subject, what, subject.caller.Step(stream));
  };
  // Were a bad request accepted, all that it holds would still be harmless.
  const Transcript& episode = subject.first[0];
  v1::StepRequest step;
  step.mutable_actions()->Add(episode.actions.begin(),
                              episode.actions.begin() + subject.plant.p());
  expect_refused("actions before any start", {step});
  expect_refused("no seeds", {StartOf({}, subject.horizon)});

  v1::StepRequest both = start;
  both.MergeFrom(step);
  expect_refused("both a start and actions", {both});

  step.add_actions(step.actions(0));
  expect_refused("one action too many", {start, step});

  v1::StepRequest placed = start;
  const int n = subject.plant.n();
  auto& starts = *placed.mutable_start()->mutable_starts();
  starts.Add(episode.states.begin(), episode.states.begin() + n);
  if (subject.plant.accepts_starts) starts.Add(episode.states[0]);
  expect_refused(subject.plant.accepts_starts
                     ? "one starting value too many"
                     : "a chosen start, which the plant doesn't offer,",
                 {placed});
}

void RefuseBadRollouts(const Subject& subject, const v1::Start& start) {
  const auto expect_refused = [&](const char* what,
                                  const v1::RolloutRequest& request) {
    ExpectRefused(subject, what, subject.caller.Rollout(request).status());
  };
  const int p = subject.plant.p();
  v1::RolloutRequest valid;
  *valid.mutable_start() = start;
  valid.mutable_gains()->Resize(p * subject.plant.n(), 0);

  v1::RolloutRequest request = valid;
  request.add_gains(0);
  expect_refused("one gain too many", request);

  request = valid;
  request.mutable_excitation()->Resize(subject.horizon * p + 1, 0);
  expect_refused("one value of excitation too many", request);

  request = valid;
  request.add_basis("sin(");
  request.mutable_gains()->Resize(valid.gains_size() + p, 0);
  expect_refused("a basis that is no expression", request);

  if (!subject.plant.has_memory) return;
  Memory memory =
      SmallMemory(subject.plant, std::vector(subject.plant.n(), 1.0));
  memory.update.push_back(0);
  request = valid;
  ToWire(memory, *request.mutable_memory());
  expect_refused("one value too many in the memory's update", request);
}

}  // namespace

void CheckRefusals(const Subject& subject) {
  const v1::StepRequest start =
      StartOf(std::span(subject.first).first(1), subject.horizon);
  RefuseBadSteps(subject, start);
  if (subject.plant.has_rollout) RefuseBadRollouts(subject, start.start());
}

}  // namespace nlq
