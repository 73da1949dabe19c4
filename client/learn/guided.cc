// The default method, from top to bottom:
//
//   Probe      Short bursts find how hard each action must be pushed.
//   Identify   Each round runs the latest policy with excitation, fits a model
//              to all the data and designs a policy on it, until new data no
//              longer change the design.
//   Correct    The plant's own gradient tests the model's, and moves the policy
//              where they differ.
//
// A task that lies far from the setpoint is handed over to `explore`.
#include "client/learn/guided.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "client/explore/explore.h"
#include "client/explore/takeover.h"
#include "client/explore/thresholds.h"
#include "client/identify/identify.h"
#include "client/identify/known_rows.h"
#include "client/learn/assessment.h"
#include "client/learn/comparison.h"
#include "client/learn/evidence.h"
#include "client/learn/gather.h"
#include "client/learn/guided_notes.h"
#include "client/learn/guided_plan.h"
#include "client/learn/guided_state.h"
#include "client/learn/horizon.h"
#include "client/learn/probe.h"
#include "client/learn/thresholds.h"
#include "client/synthesise/pid.h"
#include "common/random.h"

namespace nlq {
namespace {

constexpr char kExplorerKey[] = "explorer";

std::optional<QuadraticCost> IfExact(const QuadraticCost& cost) {
  return cost.exact ? std::optional(cost) : std::nullopt;
}

class Guided : public Method {
 public:
  explicit Guided(LearnOptions options) : options_(std::move(options)) {}

  absl::Status Advance(EpisodeRunner& runner, Progress& progress) override {
    if (explorer_) return explorer_->Advance(runner, progress);
    if (state_.phase == Phase::kProbe) return Probe(runner, progress);
    NLQ_RETURN_IF_ERROR(FittedModel(runner.description()).status());
    // Only a larger budget brings a noisy rig's run back here.
    if (!model_->NoiseIsNoObstacle()) state_.phase = Phase::kIdentify;
    return state_.phase == Phase::kIdentify ? Identify(runner, progress)
                                            : Correct(runner, progress);
  }

  absl::StatusOr<const Model*> FittedModel(const Description& plant) override {
    if (explorer_ || state_.phase == Phase::kProbe) return nullptr;
    while (!state_.equations) NLQ_RETURN_IF_ERROR(Refit(plant, Seed()));
    if (!model_) {
      NLQ_ASSIGN_OR_RETURN(
          model_, BuildModel(plant, *state_.equations,
                             Replays() ? AfterKnown(state_.known, state_.data)
                                       : state_.data,
                             Seed(), state_.exact_cost));
    }
    return &*model_;
  }

  absl::StatusOr<std::optional<Assessment>> Assess(
      EpisodeRunner& runner, const LearnOptions& options,
      Progress& progress) override {
    if (explorer_) return explorer_->Assess(runner, options, progress);
    NLQ_ASSIGN_OR_RETURN(const Model* model, FittedModel(runner.description()));
    NLQ_ASSIGN_OR_RETURN(std::optional<Assessment> found,
                         nlq::Assess(runner, options, model, progress,
                                     state_.synthesis.WasAtRisk()));
    if (!found || progress.verdict->status != Verdict::kFails ||
        progress.best == state_.kept_up || options.pid_loops ||
        runner.Affordable(progress.horizon) == 0) {
      return found;
    }
    return FallBack(runner, options, *std::move(found), progress);
  }

  nlohmann::json Save() const override {
    nlohmann::json saved = ToJson(state_);
    if (explorer_) saved[kExplorerKey] = explorer_->Save();
    return saved;
  }

  void Load(const nlohmann::json& saved) override {
    state_ = GuidedStateFromJson(saved);
    model_.reset();
    explorer_.reset();
    if (saved.contains(kExplorerKey)) {
      explorer_ = MakeExploreMethod(options_);
      explorer_->Load(saved[kExplorerKey]);
    }
  }

 private:
  // The finished design has had no trial before its assessment. If the model
  // has misled it, the last controller that gathered data may still hold.
  absl::StatusOr<std::optional<Assessment>> FallBack(
      EpisodeRunner& runner, const LearnOptions& options, Assessment failed,
      Progress& progress) {
    const bool is_rig = !runner.description().replayable;
    if (is_rig ? CountEndedEarly(failed.result.episodes) == 0
               : failed.stability.bounded || !model_->equations.hidden) {
      return failed;
    }
    Progress earlier = progress;
    earlier.best = state_.kept_up;
    // The failed design must not be run again as the rival.
    if (earlier.start == progress.best) earlier.start = earlier.best;
    earlier.verdict.reset();
    earlier.stop->gap_bound.reset();
    earlier.policy_notes = {absl::StrCat(
        "the final design ",
        is_rig ? "lost episodes on the plant" : "didn't stay bounded",
        ", so this is the last controller that gathered data without trouble")};
    NLQ_ASSIGN_OR_RETURN(std::optional<Assessment> found,
                         Method::Assess(runner, options, earlier));
    // A rig may have too few steps left to show that it holds.
    if (!is_rig && earlier.verdict->status != Verdict::kWorks) return failed;
    progress = std::move(earlier);
    return found;
  }

  absl::Status HandOver(const std::string& reason, Dataset data,
                        EpisodeRunner& runner, Progress& progress) {
    explorer_ = MakeExploreMethod(options_, std::move(data));
    state_ = {};
    progress.policy_notes.clear();
    progress.cost.reset();
    progress.notes = {absl::StrCat(
        reason, ", so the explore method took over",
        options_.data.empty() ? "" : ", which has no use for --data")};
    return explorer_->Advance(runner, progress);
  }

  absl::Status Probe(EpisodeRunner& runner, Progress& progress) {
    const Description& plant = runner.description();
    const PolicyClass form = ClassOf(options_, plant);
    NLQ_ASSIGN_OR_RETURN(
        nlq::Probe probe,
        ProbePlant(runner, form.basis, options_.start, Seed(progress),
                   [&](const nlq::Probe& so_far) {
                     return MayExplore(options_, plant) &&
                            ChargesActionsAlone(plant, so_far);
                   }));
    if (MayExplore(options_, plant)) {
      if (const auto reason = LacksSetpoint(plant, probe))
        return HandOver(*reason, std::move(probe.data), runner, progress);
    }
    NLQ_RETURN_IF_ERROR(ExpectControllable(probe));
    state_ = {.phase = Phase::kIdentify,
              .data = std::move(probe.data),
              .known = std::move(state_.known),
              .precedent = std::move(state_.precedent),
              .equations = std::move(state_.equations),
              .exact_cost = IfExact(probe.fit.cost),
              .excitation = probe.bursts,
              .bursts = probe.bursts,
              .kept_up = probe.bursts.policy,
              .on_users_start = options_.start.has_value()};
    if (state_.precedent) NLQ_RETURN_IF_ERROR(TryPrecedent(runner));
    NLQ_RETURN_IF_ERROR(Refit(plant, Seed(progress)));
    progress.horizon =
        ChooseHorizon(GivenHorizon(options_, plant), model_->linear);
    const Design design = DesignFor(progress);
    progress.start = progress.iterate = progress.best =
        options_.start ? *options_.start : FirstPolicy(design, form, probe.fit);
    // A fit to bursts says too little of the closed loop to be optimised on.
    Adopt(design,
          Replays() ? Draft(design, form, *progress.start)
                    : Unmoved(design, *progress.start),
          {}, progress);
    return absl::OkStatus();
  }

  // Takes over all that the earlier run knew of the plant if that is the same,
  // and nothing if its dynamics are not.
  absl::Status TryPrecedent(EpisodeRunner& runner) {
    const Description& plant = runner.description();
    Dataset& data = state_.data;
    NLQ_RETURN_IF_ERROR(
        Replay(runner, GivenHorizon(options_, plant), *state_.precedent, data));
    if (Replays()) {
      data.starts = Above(state_.known.starts, data.starts);
      data.exits = Above(data.exits, state_.known.exits);
      state_.gains = {state_.precedent->last_gain};
    } else if (DynamicsHaveChanged(plant, state_.equations->measured,
                                   state_.known, data)) {
      state_.known = {};
      state_.equations.reset();
    }
    return absl::OkStatus();
  }

  bool Replays() const { return state_.precedent && state_.precedent->replays; }

  absl::Status Identify(EpisodeRunner& runner, Progress& progress) {
    const Description& plant = runner.description();
    if (std::ssize(state_.gains) >= kExplore.regulator_rounds &&
        MayExplore(options_, plant)) {
      if (const auto reason = NeedsSwingUp(plant, state_.data))
        return HandOver(*reason, state_.data, runner, progress);
    }
    const int64_t steps = std::min(PlanOf(runner, progress).RoundSteps(),
                                   PlanOf(runner, progress).Spendable());
    if (20 * steps < runner.steps())
      return absl::OutOfRangeError("no room for more episodes");
    NLQ_ASSIGN_OR_RETURN(const Gathered gathered,
                         GatherData(runner, *model_, state_.excitation, steps,
                                    Seed(progress), state_.data));
    NLQ_RETURN_IF_ERROR(Update(plant, gathered, progress));
    // The first fits are too rough to say how fast the loop settles.
    if (runner.steps() < kLearn.few_steps && state_.time_limit == 0) {
      progress.horizon =
          ChooseHorizon(GivenHorizon(options_, plant), model_->linear);
    }
    const Design design = DesignFor(progress);
    const PolicyClass form = ClassOf(options_, plant);
    const Optimum draft =
        Draft(design, form, *progress.iterate, {*progress.start});
    state_.gains.push_back(GainFromData(draft));
    if (state_.IsTrusted()) state_.on_users_start = false;
    const Excitation tried = state_.excitation;
    Adopt(design, draft, gathered, progress);
    // After a trial that went astray, the last good controller gathers the
    // data.
    if (gathered.lost < kLearn.astray) {
      state_.kept_up = tried.policy;
    } else if (tried.policy != state_.kept_up) {
      state_.excitation = tried;
      state_.excitation.policy = state_.kept_up;
    }

    const bool done =
        IsCalm(runner) || PlanOf(runner, progress).RoundSteps() == 0;
    // A run that is cut short must not swap the user's policy for a guess,
    // unless the plant can judge between them.
    if (done && runner.Affordable(progress.horizon) >= kEpisodesToCompare) {
      state_.on_users_start = false;
    }
    if (state_.on_users_start) {
      if (done)
        progress.stop =
            Stop{"the data never bore the model out, so the start is kept"};
    } else if (done ||
               PlanOf(runner, progress).Spendable() < runner.steps() / 2) {
      state_.synthesis = Synthesise(design, form, draft.policy);
      Propose(design, state_.synthesis.policy, done, progress);
      if (progress.best != progress.iterate)
        state_.synthesis = {.policy = *progress.best};
      progress.policy_notes = PolicyNotes(design, state_.synthesis);
      if (options_.pid_loops) {
        DeliverPid(design, done, progress);
      } else if (done) {
        BeginCorrecting(design, progress);
      }
    }
    return absl::OkStatus();
  }

  // It is the best so far only until the next round, which goes on from the
  // free controller.
  void DeliverPid(const Design& design, bool done, Progress& progress) const {
    std::vector<PidLoop> loops;
    for (const auto [output, action] : *options_.pid_loops)
      loops.push_back({output, action});
    PidDesign pid = TunePid(design, loops);
    const double price = Excess(design.Perform(pid.policy, 2048),
                                design.Perform(*progress.best, 2048));
    progress.best = std::move(pid.policy);
    progress.policy_notes = std::move(pid.settings);
    if (std::isfinite(price)) {
      progress.policy_notes.push_back(absl::StrCat(
          "on the model, PID control costs ", Percent(std::abs(price)),
          price < 0 ? " less" : " more", " than the free controller"));
    }
    if (done) progress.stop = Stop{"tuned the PID controller on the model"};
  }

  void BeginCorrecting(const Design& design, Progress& progress) {
    state_.phase = Phase::kCorrect;
    state_.correction =
        Correction::From(design, *progress.best, CorrectedObjective());
    if (!model_->NoiseIsNoObstacle()) {
      // A gradient from unpaired episodes takes hundreds of thousands of steps.
      progress.stop =
          Stop{"more data would cost more steps than they are worth"};
    } else if (model_->exact && Replays() && state_.precedent->proven &&
               state_.precedent->steps() >= progress.horizon) {
      state_.proven = true;
      progress.stop =
          Stop{.reason = "the model is exact, as the earlier run had shown",
               .gap_bound = GapBound(0)};
    }
  }

  absl::Status Correct(EpisodeRunner& runner, Progress& progress) {
    const Design design = DesignFor(progress);
    const Landscape landscape(design, state_.correction.anchor,
                              CorrectedObjective());
    const StepLimits limits{
        PlanOf(runner, progress).Planned(),
        runner.steps() + PlanOf(runner, progress).Spendable()};
    NLQ_ASSIGN_OR_RETURN(const CorrectionRound round,
                         nlq::Correct(runner, landscape, limits, Seed(progress),
                                      state_.correction));
    if (round.cost) progress.cost = round.cost;
    if (round.tried) progress.iterate = round.tried;
    if (round.accepted) {
      if (progress.best == state_.correction.anchor) {
        progress.policy_notes.emplace_back(
            "the plant's own gradient corrected the model's policy");
      }
      progress.best = round.tried;
    }
    if (round.time_limit) {
      state_.time_limit = progress.horizon = *round.time_limit;
      state_.phase = Phase::kIdentify;
    } else if (round.resolution > options_.tolerance &&
               state_.correction.rounds == 1 && !state_.identified_again &&
               PlanOf(runner, progress).RoundSteps() > 0) {
      // A better model is much cheaper than averaging out this one's errors.
      state_.identified_again = true;
      state_.phase = Phase::kIdentify;
    } else if (round.stop) {
      state_.proven = round.exact;
      progress.stop =
          Stop{.reason = *round.stop, .gap_bound = GapBound(round.resolution)};
    }
    return absl::OkStatus();
  }

  // What the model's optimum, the data and the model's error each leave open.
  std::optional<double> GapBound(double resolution) const {
    if (!state_.synthesis.gap || state_.gains.empty()) return std::nullopt;
    // Each round's data gain about as much as all later ones would.
    const double bound =
        *state_.synthesis.gap + 2 * state_.gains.back() + resolution;
    // Beyond that, a quadratic says little.
    return bound < kLearn.trusted_gain ? std::optional(bound) : std::nullopt;
  }

  absl::Status Refit(const Description& plant, uint64_t seed) {
    state_.equations = nlq::Identify(plant, ClassOf(options_, plant).basis,
                                     AfterKnown(state_.known, state_.data),
                                     state_.equations, seed);
    model_.reset();
    NLQ_RETURN_IF_ERROR(FittedModel(plant).status());
    if (!model_->equations.hidden)
      state_.exact_cost = IfExact(model_->linear.cost);
    return absl::OkStatus();
  }

  // Refits, unless the new fit condemns the policy that has just run well, and
  // the old one still explains the data. Hidden states that imitate a misfit
  // predict each step a little better, but may wreck the loop.
  absl::Status Update(const Description& plant, const Gathered& gathered,
                      const Progress& progress) {
    if (!model_->equations.hidden || gathered.lost > 0)
      return Refit(plant, Seed(progress));
    const auto predicted = [&] {
      return ModelSimulator(*model_, progress.horizon)
          .Perform(state_.excitation.policy,
                   Scenarios::Of(*model_, 512, Seed()))
          .MeanCost();
    };
    const double expected = predicted();
    Equations before = model_->equations;
    NLQ_RETURN_IF_ERROR(Refit(plant, Seed(progress)));
    if (!model_->equations.hidden || !std::isfinite(expected) ||
        predicted() <= kLearn.error_factor * expected)
      return absl::OkStatus();
    NLQ_ASSIGN_OR_RETURN(Model old,
                         BuildModel(plant, before, state_.data, Seed()));
    if (old.accurate && !old.noisy) {
      state_.equations = std::move(before);
      model_ = std::move(old);
    }
    return absl::OkStatus();
  }

  // Makes the optimum the iterate, and the policy of the next experiment.
  void Adopt(const Design& design, const Optimum& optimum, const Gathered& last,
             Progress& progress) {
    progress.iterate = optimum.policy;
    progress.cost_constant = model_->cost.constant * progress.horizon;
    progress.notes = PlantNotes(options_, *model_, state_, progress.horizon);
    Excitation& excitation = state_.excitation;
    if (!optimum.descent) {
      // Even the model expects the policy to fail, so it takes turns with the
      // bursts, which grow longer.
      const bool its_turn =
          excitation.policy == state_.bursts.policy && !options_.start;
      state_.bursts.length =
          std::min(2 * state_.bursts.length, progress.horizon);
      // The probe keeps to what the outputs cost, and holding an unstable plant
      // can cost far more than that.
      if (std::ssize(state_.gains) < kLearn.blind_rounds &&
          !AnyActionIsFelt(model_->plant, state_.data)) {
        state_.bursts.amplitude *= kLearn.blind_growth;
      }
      excitation = state_.bursts;
      if (its_turn) excitation.policy = optimum.policy;
      return;
    }
    const bool stays_up = design.StaysUp(optimum.policy);
    ResizeExcitation(design, optimum, stays_up, last, excitation);
    if (state_.on_users_start) return;
    const bool astray = !stays_up && design.StaysUp(*progress.best);
    excitation.policy = astray ? *progress.best : optimum.policy;
    if (astray) return;
    if (progress.best != options_.start || model_->NoiseIsNoObstacle()) {
      progress.best = optimum.policy;
      progress.policy_notes.clear();
    }
    // A rough fit of the cost may go below the least that a step can cost.
    progress.cost.reset();
    if (optimum.descent->cost.mean < 0) return;
    progress.cost = optimum.descent->cost;
    progress.cost->mean += progress.cost_constant;
  }

  // Makes `policy` the best, unless that gives up one that stays up, or the
  // user's for a gain that the model's error could explain.
  void Propose(const Design& design, const Policy& policy, bool done,
               Progress& progress) const {
    progress.iterate = policy;
    if (progress.best == options_.start && !model_->NoiseIsNoObstacle() &&
        (!done ||
         (design.StaysUp(*progress.best) &&
          !(Excess(design.Perform(*progress.best), design.Perform(policy)) >
            2 * state_.gains.back())))) {
      return;
    }
    if (design.StaysUp(policy) || !design.StaysUp(*progress.best)) {
      progress.best = policy;
      progress.policy_notes.clear();
    }
  }

  // What the latest data gained or, if more, what having only so many starts
  // leaves open.
  double GainFromData(const Optimum& draft) const {
    if (!draft.descent || std::isnan(draft.gain)) return INFINITY;
    const auto starts = static_cast<double>(model_->initial_outputs.distinct());
    // Two searches differ by their samples, even on the same model.
    const double sampling =
        std::min(2 * draft.descent->sampling_gap, options_.tolerance / 2);
    return std::max(std::abs(draft.gain) - sampling,
                    starts > 0 ? draft.descent->spread / starts / 2 : 0);
  }

  // Whether two rounds in a row changed little. Few data can do that by luck,
  // or by never showing the rare starts, unless they fit exactly.
  bool IsCalm(const EpisodeRunner& runner) const {
    const std::vector<double>& gains = state_.gains;
    const bool exact = model_->accurate && model_->cost.quadratic.exact;
    return gains.size() >= 2 &&
           std::max(gains.back(), gains.end()[-2]) <
               kLearn.calm * options_.tolerance &&
           runner.steps() + state_.known.rows() >
               kLearn.few_steps / (exact ? 5 : 1);
  }

  GuidedPlan PlanOf(const EpisodeRunner& runner,
                    const Progress& progress) const {
    return {options_, *model_, state_, runner, progress.horizon};
  }

  Design DesignFor(const Progress& progress) const {
    const bool endless =
        GivenHorizon(options_, model_->plant) == 0 && state_.time_limit == 0;
    return {*model_,
            {progress.horizon, endless || model_->at_rest, options_.tolerance,
             Seed()}};
  }

  Objective CorrectedObjective() const {
    return {.terminal_share = state_.synthesis.terminal_share,
            .tunes_memory = false};
  }

  // The model, and its simulated episodes, keep one seed for the whole run, so
  // that only data move the policy.
  // With --data the seed differs, lest a simulator replay the same episodes.
  uint64_t Seed() const {
    return DeriveSeed(options_.seed, 0x67756964 + state_.known.rows());
  }
  uint64_t Seed(const Progress& progress) const {
    return DeriveSeed(Seed(), 1 + progress.iteration);
  }

  LearnOptions options_;
  GuidedState state_;
  std::optional<Model> model_;        // Built from the state.
  std::unique_ptr<Method> explorer_;  // Once it has taken over.
};

}  // namespace

std::unique_ptr<Method> MakeGuidedMethod(const LearnOptions& options) {
  return std::make_unique<Guided>(options);
}

}  // namespace nlq
