// The method for tasks far from the setpoint, from top to bottom:
//
//   Survey    Random actions show whether the plant falls over by itself.
//   Balance   If it does, LQR on a linear fit keeps it up, which may be all
//             that the task asks.
//   Search    Each round fits a neural model to all the data, searches it for a
//             policy and tries that on the plant. Where no policy helps, the
//             round goes to states that haven't been seen.
//   Evolve    If the model keeps misleading, policies compete on the plant.
//   Descend   The plant's own gradient then improves the best of them.
#include "client/explore/explore.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "client/explore/descent.h"
#include "client/explore/proposal.h"
#include "client/explore/state.h"
#include "client/explore/thresholds.h"
#include "client/explore/verdict.h"
#include "client/learn/budget.h"
#include "client/learn/horizon.h"
#include "client/neural/balance.h"
#include "client/neural/kernel_policy.h"
#include "client/neural/random_search.h"
#include "client/neural/thresholds.h"
#include "common/random.h"

namespace nlq {
namespace {

Vector HalfRange(const Description& plant) {
  return (ToVector(plant.action_limit.max) - ToVector(plant.action_limit.min)) /
         2;
}

int HorizonOf(const LearnOptions& options, const Description& plant) {
  const int given = GivenHorizon(options, plant);
  return given > 0 ? given : kExplore.default_horizon;
}

class Explorer : public Method {
 public:
  Explorer(LearnOptions options, Dataset data)
      : options_(std::move(options)), state_{.data = std::move(data)} {}

  absl::Status Advance(EpisodeRunner& runner, Progress& progress) override {
    plant_ = &runner.description();
    seed_ = DeriveSeed(options_.seed, 0x6578706c, progress.iteration);
    ++state_.rounds;
    switch (state_.phase) {
      case ExploreState::kSurvey:
        return Survey(runner, progress);
      case ExploreState::kBalance:
        return KeepUp(runner, progress);
      case ExploreState::kSearch:
        return Search(runner, progress);
      case ExploreState::kEvolve:
        return Compete(runner, progress);
      case ExploreState::kDescend:
        break;
    }
    return FollowGradient(runner, progress);
  }

  absl::StatusOr<std::optional<Assessment>> Assess(
      EpisodeRunner& runner, const LearnOptions& options,
      Progress& progress) override {
    return AssessExplored(runner, options, state_, progress);
  }

  nlohmann::json Save() const override { return ToJson(state_); }
  void Load(const nlohmann::json& saved) override {
    state_ = ExploreStateFromJson(saved);
  }

 private:
  absl::Status Survey(EpisodeRunner& runner, Progress& progress) {
    progress.horizon = HorizonOf(options_, *plant_);
    progress.start = options_.start.value_or(IdlePolicy(*plant_));
    progress.iterate = progress.best = progress.start;
    progress.cost_constant = 0;
    NLQ_ASSIGN_OR_RETURN(state_.charges_excess, ChargesExcess(runner, seed_));
    Excitation excitation{
        .policy = *progress.start,
        .amplitude = kExplore.first_amplitude * HalfRange(*plant_),
        .length = std::min(progress.horizon, kExplore.survey_length),
        .longest_hold = kExplore.survey_length / 4};
    bool falls = false;
    const int64_t until = runner.steps() + kExplore.survey_steps;
    for (int episode = 0; runner.steps() < until; ++episode) {
      NLQ_ASSIGN_OR_RETURN(const TrackRecord record,
                           Try(runner, excitation, 0, episode));
      if (episode == 0) falls = record.lost > 0;
      if (record.lost == 0) excitation.amplitude *= 3;
    }
    if (state_.data.rows() == 0) {
      return Failure(
          "episodes end or diverge at their first step, even under small "
          "actions; check the plant's starting states, limits and trim");
    }
    state_.unskilled_cost = Model().cost_scaling.centre[0];
    Enter(falls ? ExploreState::kBalance : ExploreState::kSearch);
    return absl::OkStatus();
  }

  absl::Status KeepUp(EpisodeRunner& runner, Progress& progress) {
    NeuralModel model = Model();
    const std::optional<Network> policy = Balance(*plant_, state_.data, model);
    if (!policy || state_.rounds > kExplore.balance_rounds + state_.calm) {
      Enter(ExploreState::kSearch);
      return absl::OkStatus();
    }
    NLQ_ASSIGN_OR_RETURN(
        const int64_t steps,
        RoundSteps(runner, progress,
                   std::max(kExplore.balance_steps, BalanceLength() + 1)));
    const int64_t first_row = state_.data.rows();
    NLQ_ASSIGN_OR_RETURN(
        const TrackRecord record,
        Try(runner,
            {.policy = AsPolicy(*policy),
             .amplitude = kExplore.first_amplitude * HalfRange(*plant_),
             .length = static_cast<int>(std::min<int64_t>(
                 {progress.horizon, BalanceLength(), steps}))},
            steps));
    if (!state_.best || record.lost * state_.record.episodes() <=
                            state_.record.lost * record.episodes()) {
      Adopt(*policy, record, progress);
    }
    state_.calm = record.lost == 0 ? state_.calm + 1 : 0;
    if (state_.calm < kExplore.steady_rounds) return absl::OkStatus();

    // Staying up may earn nearly all that any step has ever earned.
    const double cost =
        state_.data.costs.bottomRows(state_.data.rows() - first_row).mean();
    if (cost - state_.data.costs.minCoeff() <= -kExplore.calm * cost) {
      model = Model();
      model.Train(seed_);
      state_.model = model.networks();
      // The model sees more starts, and a drift that takes the whole horizon.
      if (state_.best &&
          Foresee(model, *state_.best,
                  std::min(progress.horizon, kNeural.longest_simulation), seed_)
                  .lost == 0) {
        progress.stop =
            Stop{"the plant stays up, which earns all that was seen"};
        return absl::OkStatus();
      }
    }
    Enter(ExploreState::kSearch);
    return absl::OkStatus();
  }

  // A few times as long as the plant has taken to fall, and longer once it
  // stays up, to show a slow drift.
  int BalanceLength() const {
    std::vector<double> falls;
    for (const int row : Endings::Find(*plant_, state_.data).losses)
      falls.push_back(state_.data.times[row] + 1);
    const int fall = falls.empty() ? kExplore.survey_length
                                   : static_cast<int>(Median(falls));
    return std::max(kExplore.balance_length, 2 * fall) *
           std::max(1, state_.calm);
  }

  absl::Status Search(EpisodeRunner& runner, Progress& progress) {
    const int horizon = progress.horizon;
    NLQ_ASSIGN_OR_RETURN(const int64_t steps, SearchSteps(runner, progress));
    NeuralModel model = Model();
    model.Train(seed_);
    state_.model = model.networks();
    const bool linear =
        options_.basis && options_.basis->empty() && !options_.auto_basis;
    const Proposal proposal = Propose(
        *plant_, model, horizon, linear ? 0 : kNeural.features, seed_, state_);
    const int length = static_cast<int>(std::min<int64_t>(horizon, steps));
    if (!state_.best) Adopt(proposal.policy, {}, progress);
    if (steps == 0) {
      // The last data have yet to be used, but only a model that has proved
      // right may replace what was tried, and not where episodes can be lost.
      if ((state_.borne_out && model.endings.losses.empty()) ||
          state_.rounds == 1)
        Adopt(proposal.policy, {}, progress);
      progress.stop = Stop{"reached the budget"};
      return absl::OkStatus();
    }
    if (proposal.stuck && (proposal.calm || state_.rounds == 1)) {
      NLQ_RETURN_IF_ERROR(SeekNovelty(runner, model, length, steps));
      state_.calm = 0;
    } else {
      NLQ_RETURN_IF_ERROR(
          Challenge(runner, model, proposal, length, steps, progress));
    }

    const bool spent = state_.rounds >= kExplore.rounds ||
                       (!StepBudget(options_, *plant_) &&
                        StepsLeft(runner, horizon) < 2 * steps);
    if (state_.calm >= kExplore.calm_rounds) {
      progress.stop = Stop{"more data no longer change the policy's cost"};
    } else if ((state_.misled >= kExplore.misled_rounds ||
                (spent && state_.misled > 0)) &&
               StepsLeft(runner, horizon) >=
                   int64_t{kExplore.fewest_evolved} * horizon) {
      progress.notes.emplace_back(
          "no model predicted the plant well, so policies were compared on the "
          "plant itself");
      // The last trial may begin just before its steps are spent.
      state_.evolution = Evolution::Begin(
          model, std::min(StepsLeft(runner, horizon) - 2 * int64_t{horizon},
                          int64_t{kExplore.most_evolved} * horizon));
      Enter(ExploreState::kEvolve);
    } else if (spent) {
      NLQ_RETURN_IF_ERROR(ExpectSomeIncentive(model));
      progress.stop =
          Stop{"more data would cost more steps than they are worth"};
    }
    return absl::OkStatus();
  }

  // Tries the proposal, which replaces the best unless the plant objects.
  absl::Status Challenge(EpisodeRunner& runner, const NeuralModel& model,
                         const Proposal& proposal, int length, int64_t steps,
                         Progress& progress) {
    NLQ_ASSIGN_OR_RETURN(
        const TrackRecord record,
        Try(runner,
            {.policy = AsPolicy(proposal.policy),
             .amplitude = kExplore.excitation *
                          model.action_scaling.size.transpose().cast<double>(),
             .length = length},
            steps));
    const Outlook outlook =
        Foresee(model, proposal.policy, record.length, seed_);
    const bool borne_out = BearsOut(
        record, outlook, IdleCost(*plant_, model, record.length, seed_));
    // Spread that the model makes up mustn't excuse what the plant shows.
    const double spread = borne_out || record.episodes() < 2
                              ? std::max(outlook.spread, 1e-12)
                              : 0;
    const Estimate cost = record.Cost(spread);
    double evidence = 0;  // Against the proposal, in standard errors.
    if (state_.record.length == record.length) {
      const Estimate rival = state_.record.Cost(spread);
      evidence =
          (cost.mean - rival.mean) /
          std::hypot(cost.standard_error, std::isfinite(rival.standard_error)
                                              ? rival.standard_error
                                              : cost.standard_error);
    }
    progress.iterate = AsPolicy(proposal.policy);
    if (record.length == progress.horizon) progress.cost = cost;
    if (!proposal.is_new) {
      state_.record.Append(record);
    } else if (!(evidence > (borne_out ? 2 : 0))) {
      Adopt(proposal.policy, record, progress);
    }
    state_.borne_out = borne_out;
    state_.calm = proposal.calm && borne_out ? state_.calm + 1 : 0;
    if (proposal.complete && borne_out && evidence <= 2)
      state_.calm = kExplore.calm_rounds;
    const double unskilled = state_.unskilled_cost * record.length;
    const bool misled =
        !borne_out &&
        unskilled - cost.mean <
            kExplore.delivered * std::abs(unskilled - outlook.cost);
    state_.misled = std::max(0, state_.misled + (misled ? 1 : -1));
    return absl::OkStatus();
  }

  absl::Status SeekNovelty(EpisodeRunner& runner, const NeuralModel& model,
                           int length, int64_t steps) {
    constexpr int kPolicies = 8;
    const int64_t until = runner.steps() + steps;
    uint64_t episode = 0;
    for (const Network& policy :
         MostNovel(model, kPolicies,
                   std::min(length, kNeural.longest_simulation), seed_)) {
      const int64_t left = until - runner.steps() - 1;
      if (2 * left < length || runner.episodes_left() == 0) break;
      NLQ_RETURN_IF_ERROR(
          Try(runner,
              {.policy = AsPolicy(policy),
               .amplitude = kExplore.excitation * HalfRange(*plant_),
               .length = static_cast<int>(std::min<int64_t>(length, left))},
              std::min(left, steps / kPolicies), ++episode)
              .status());
    }
    return absl::OkStatus();
  }

  absl::Status Compete(EpisodeRunner& runner, Progress& progress) {
    constexpr int kHorizonsPerIteration = 4;
    const int horizon = progress.horizon;
    NeuralModel model(*plant_, state_.data, state_.coordinates, state_.model);
    model.Train(seed_);
    state_.model = model.networks();
    const Arena arena{&runner,
                      &model,
                      &state_.data,
                      horizon,
                      state_.charges_excess,
                      state_.unskilled_cost * horizon};
    if (state_.rounds == 1) {
      NLQ_ASSIGN_OR_RETURN(const double cost,
                           ProjectedCost(arena, *state_.best, seed_));
      state_.record = {.costs = {cost}};
    }
    Evolution& evolution = state_.evolution;
    NLQ_RETURN_IF_ERROR(Evolve(arena, int64_t{kHorizonsPerIteration} * horizon,
                               seed_, evolution));
    if (const double cost = evolution.elite[0].cost;
        cost < state_.record.costs[0]) {
      Adopt(evolution.Best(), {.costs = {cost}}, progress);
    }
    progress.cost = state_.record.Cost();
    if (evolution.Finished()) {
      state_.iterate = state_.best;
      state_.model = {};
      Enter(ExploreState::kDescend);
    }
    return absl::OkStatus();
  }

  absl::Status FollowGradient(EpisodeRunner& runner, Progress& progress) {
    if (!CanDescend(runner, progress.horizon))
      return absl::OutOfRangeError("no room for another gradient");
    const double before = state_.record.Cost().mean;
    NLQ_ASSIGN_OR_RETURN(const TrackRecord record,
                         Descend(runner, progress.horizon, seed_, state_));
    Adopt(*state_.best, state_.record, progress);
    progress.iterate = AsPolicy(*state_.iterate);
    progress.cost = record.Cost();
    const bool gained =
        before - state_.record.Cost().mean > kExplore.calm * std::abs(before);
    state_.calm = gained ? 0 : state_.calm + 1;
    if (StepBudget(options_, *plant_)) return absl::OkStatus();
    if (state_.calm >= kExplore.calm_rounds) {
      progress.stop = Stop{"the plant's gradient no longer lowers the cost",
                           /*for_lack_of_steps=*/true};
    } else if (!CanDescend(runner, progress.horizon)) {
      progress.stop = Stop{"spent the default budget; --max-steps raises it",
                           /*for_lack_of_steps=*/true};
    }
    return absl::OkStatus();
  }

  static absl::Status ExpectSomeIncentive(const NeuralModel& model) {
    if (model.cost_scaling.size[0] > 0 || model.networks().ending)
      return absl::OkStatus();
    return Failure(
        "every step cost the same and no episode ended early, wherever the "
        "plant was driven, so no policy is better than another; give the plant "
        "a cost that grows away from the setpoint, such as Q and R");
  }

  // Adds the episodes to the data.
  absl::StatusOr<TrackRecord> Try(EpisodeRunner& runner,
                                  const Excitation& excitation, int64_t steps,
                                  uint64_t number = 0) {
    NLQ_ASSIGN_OR_RETURN(
        Experiment experiment,
        RunForSteps(runner, excitation, steps, DeriveSeed(seed_, number, 7)));
    AddSteps(experiment, state_.data);
    TrackRecord record = TrackRecord::Of(
        *plant_, Endings::Find(*plant_, state_.data), experiment);
    state_.has_lost = state_.has_lost || record.lost > 0;
    return record;
  }

  // Of all the data, with the networks as they were last trained.
  NeuralModel Model() {
    if (Coordinates found = Coordinates::Find(*plant_, state_.data);
        found != state_.coordinates) {
      state_.coordinates = std::move(found);
      state_.model = {};
      state_.learner.reset();
      state_.linear.reset();
      state_.best.reset();
      state_.record = {};
    }
    return {*plant_, state_.data, state_.coordinates, state_.model};
  }

  Policy AsPolicy(const Network& network) const {
    return ToPolicy(*plant_, state_.coordinates, network,
                    state_.charges_excess);
  }

  void Adopt(const Network& network, const TrackRecord& record,
             Progress& progress) {
    state_.best = network;
    state_.record = record;
    progress.iterate = progress.best = AsPolicy(network);
    progress.policy_notes.clear();
    if (network.depth() > 0) {
      progress.policy_notes.push_back(
          absl::StrCat("the task lies far from the setpoint, so the basis is ",
                       network.hidden[0], " tuned tanh features"));
    }
  }

  void Enter(ExploreState::Phase phase) {
    state_.phase = phase;
    state_.rounds = state_.calm = state_.misled = 0;
  }

  int64_t Spendable(const EpisodeRunner& runner, int horizon) const {
    if (runner.episodes_left() <= (options_.start ? 2 : 1)) return 0;
    return runner.steps_left() - StepsToAssess(options_, *plant_, horizon);
  }

  // `wanted`, or what is left if that is about as much.
  absl::StatusOr<int64_t> RoundSteps(const EpisodeRunner& runner,
                                     const Progress& progress,
                                     int64_t wanted) const {
    const int64_t left = Spendable(runner, progress.horizon);
    if (left < std::min<int64_t>(wanted / 2, progress.horizon))
      return absl::OutOfRangeError("no room for more episodes");
    return left < 3 * wanted / 2 ? left - 1 : wanted;
  }

  // 0 if the budget is spent, but the model hasn't seen the last of the data.
  absl::StatusOr<int64_t> SearchSteps(const EpisodeRunner& runner,
                                      const Progress& progress) const {
    // Rounds stay small while the model may yet be given up.
    const int64_t allowed =
        state_.rounds == 1 || state_.misled > 0
            ? 0
            : std::min(StepBudget(options_, *plant_).value_or(0),
                       DefaultBudget());
    const auto wanted = std::max<int64_t>(
        {kExplore.fewest_steps + 1, allowed / kExplore.rounds,
         std::min<int64_t>(std::llround(kExplore.growth *
                                        static_cast<double>(runner.steps())),
                           DefaultBudget() / kExplore.rounds)});
    const absl::StatusOr<int64_t> steps = RoundSteps(runner, progress, wanted);
    return steps.ok() ? *steps : 0;
  }

  int64_t DefaultBudget() const { return ExploreBudget(options_, *plant_); }

  // Of the user's budget, or else of the default one.
  int64_t StepsLeft(const EpisodeRunner& runner, int horizon) const {
    return StepBudget(options_, *plant_) ? Spendable(runner, horizon)
                                         : DefaultBudget() - runner.steps();
  }

  bool CanDescend(const EpisodeRunner& runner, int horizon) const {
    const int64_t episodes = EpisodesPerDescent();
    return StepsLeft(runner, horizon) >= episodes * (horizon + 1) &&
           runner.episodes_left() > episodes;
  }

  LearnOptions options_;
  ExploreState state_;
  // Of the current iteration.
  const Description* plant_ = nullptr;
  uint64_t seed_ = 0;
};

}  // namespace

int64_t ExploreBudget(const LearnOptions& options, const Description& plant) {
  return plant.replayable ? int64_t{kExplore.allowed_episodes} *
                                (HorizonOf(options, plant) + 1)
                          : AllowanceOf(options, plant, 0).steps;
}

std::unique_ptr<Method> MakeExploreMethod(const LearnOptions& options,
                                          Dataset data) {
  return std::make_unique<Explorer>(options, std::move(data));
}

}  // namespace nlq
