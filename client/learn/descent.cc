#include "client/learn/descent.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "client/learn/assessment.h"
#include "client/learn/budget.h"
#include "client/learn/evidence.h"
#include "client/learn/json_types.h"
#include "client/learn/linear_start.h"
#include "client/learn/plan.h"
#include "common/random.h"

namespace nlq {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Tariff, ceiling, horizon,
                                                has_goal)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Curvature, p, actions, features, unevenness)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Coordinates, left, right)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DescentPlan, directions, radius, step_size,
                                   iterations, coordinates, curvature,
                                   cost_scale, tariff, start_lost_share)

namespace {

constexpr uint64_t kReviewStream = 0x72657669;
constexpr uint64_t kGradientStream = 0x67726164;
// In standard errors: what a review takes for a real difference.
constexpr double kMeasurable = 1.5;
// With the default step size, the most that one step may be expected to move
// the cost, as a share of it.
constexpr double kLongestStep = 0.02;
constexpr int kMostReviewed = 1024;  // Episodes of one policy.

struct DescentState {
  DescentPlan plan;
  int done = 0;  // Updates.
  std::vector<double> gains;
  // Of the latest `averaged` iterates, weighted to the recent ones. It sheds
  // the noise that a constant step size leaves in them.
  std::vector<double> average;
  int averaged = 0;
  RolloutResult best_episodes;  // On the seeds of the reviews.
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DescentState, plan, done, gains, average,
                                   averaged, best_episodes)

class SampledDescent : public Method {
 public:
  SampledDescent(Estimator estimator, LearnOptions options)
      : estimator_(estimator), options_(std::move(options)) {}

  absl::Status Advance(EpisodeRunner& runner, Progress& progress) override {
    if (progress.start) return Iterate(runner, progress);
    NLQ_ASSIGN_OR_RETURN(const auto action_curvature, Start(runner, progress));
    absl::Status status = Prepare(runner, action_curvature, progress);
    if (!absl::IsOutOfRange(status)) return status;
    progress.stop = Stop{.reason = "--max-steps left no room for an iteration",
                         .for_lack_of_steps = true};
    const RolloutResult& tried = state_.best_episodes;
    if (tried.episodes() > 0) {
      progress.verdict = ReachVerdict(
          {tried.episodes(), CountEndedEarly(tried)}, false, {}, 0);
    }
    return absl::OkStatus();
  }

  nlohmann::json Save() const override { return state_; }
  void Load(const nlohmann::json& saved) override { saved.get_to(state_); }

 private:
  // Sets the start and the horizon. Returns R + B' P B, if a fit gave it.
  absl::StatusOr<std::vector<double>> Start(EpisodeRunner& runner,
                                            Progress& progress) const {
    progress.horizon = options_.horizon.value_or(runner.description().horizon);
    const bool fit_is_optional = options_.start && progress.horizon > 0;
    absl::StatusOr<LinearStart> fit = LinearStart();
    if (!fit_is_optional || !options_.radius || !options_.step_size) {
      fit = FindLinearStart(runner, options_);
    }
    if (fit_is_optional && (absl::IsFailedPrecondition(fit.status()) ||
                            absl::IsOutOfRange(fit.status()))) {
      fit = LinearStart();
    }
    NLQ_RETURN_IF_ERROR(fit.status());
    if (progress.horizon == 0) progress.horizon = fit->horizon;
    if (!options_.start) progress.notes = fit->notes;
    progress.start = progress.iterate = progress.best =
        options_.start.value_or(fit->fallback.value_or(fit->k_lin));
    return fit->action_curvature;
  }

  absl::Status Prepare(EpisodeRunner& runner,
                       const std::vector<double>& action_curvature,
                       Progress& progress) {
    const int horizon = progress.horizon;
    NLQ_ASSIGN_OR_RETURN(
        const Recording pilot,
        RunPilot(runner, *progress.start, horizon, ReviewSeed()));
    const int count = pilot.episodes.episodes();
    state_.best_episodes = CostsOnly(pilot.episodes);
    NLQ_ASSIGN_OR_RETURN(
        state_.plan, MakePlan(runner, estimator_, options_, pilot, ReviewSeed(),
                              action_curvature));
    const DescentPlan& plan = state_.plan;
    progress.notes.push_back(
        absl::StrFormat("J = %d, r = %.3g, step size %.3g, %s", plan.directions,
                        plan.radius, plan.step_size,
                        plan.coordinates.left.empty()
                            ? "in the plant's units"
                            : "in coordinates scaled from the start"));

    // All reviews together then take about a tenth of the run.
    const int64_t planned = std::min(EpisodesPerIteration() * plan.iterations,
                                     runner.Affordable(horizon));
    const auto reviewed = static_cast<int>(std::max<int64_t>(
        count, std::min<int64_t>(planned / 300, kMostReviewed)));
    NLQ_ASSIGN_OR_RETURN(const RolloutResult more,
                         Try(runner, pilot.policy, count, reviewed - count));
    state_.best_episodes.Append(more);
    state_.gains = state_.average = pilot.policy.gains;
    progress.cost = plan.tariff.MeanCost(state_.best_episodes);
    return CanIterate(runner) ? absl::OkStatus() : absl::OutOfRangeError("");
  }

  absl::Status Iterate(EpisodeRunner& runner, Progress& progress) {
    const DescentPlan& plan = state_.plan;
    Policy policy = *progress.start;
    policy.gains = state_.gains;
    NLQ_ASSIGN_OR_RETURN(
        const GradientEstimate estimate,
        EstimateGradient(
            runner, policy,
            {.estimator = estimator_,
             .directions = plan.directions,
             .radius = plan.radius,
             .seed = DeriveSeed(options_.seed, kGradientStream, state_.done),
             .tariff = plan.tariff,
             .coordinates = plan.coordinates}));
    const bool finite = Step(estimate.gradient);
    if (finite) policy.gains = state_.gains;
    progress.iterate = policy;

    const int done = ++state_.done;
    const bool astray = estimate.lost_share > (1 + plan.start_lost_share) / 2;
    const bool due = (astray && !options_.step_size) ||
                     done % std::max(1, plan.iterations / 10) == 0 ||
                     (std::has_single_bit(static_cast<unsigned>(done)) &&
                      done < plan.iterations / 10);
    // With every episode lost there is no gradient. Only a default step size
    // can be taken back, and the first batch owes nothing to a step.
    const bool blind =
        astray && estimate.lost_share == 1 && EpisodesPerIteration() >= 16;
    if (!finite || (blind && (options_.step_size || done == 1))) {
      progress.cost.reset();
      progress.stop = Stop{
          .reason = absl::StrCat("every episode diverged at iteration ", done,
                                 "; try a smaller --step-size or --radius")};
      return absl::OkStatus();
    }
    const bool last = done == plan.iterations || !CanIterate(runner, due);
    if (due || last) {
      NLQ_RETURN_IF_ERROR(Review(runner, progress));
    }
    if (last) {
      progress.stop =
          Stop{.reason = done == plan.iterations
                             ? absl::StrCat("finished ", done, " iterations")
                             : absl::StrCat("reached --max-steps after ", done,
                                            " iterations"),
               .for_lack_of_steps = done < plan.iterations};
    }
    return absl::OkStatus();
  }

  // Update (5). False if it leaves the finite numbers.
  bool Step(const std::vector<double>& gradient) {
    const DescentPlan& plan = state_.plan;
    double step_size = plan.step_size;
    if (!options_.step_size) {
      step_size =
          std::min(step_size, std::sqrt(kLongestStep * plan.cost_scale /
                                        plan.curvature.CostOf(gradient)));
    }
    const double weight = 3.0 / (++state_.averaged + 2);
    for (size_t i = 0; i < gradient.size(); ++i) {
      state_.gains[i] -= step_size * gradient[i];
      state_.average[i] += weight * (state_.gains[i] - state_.average[i]);
    }
    return std::ranges::all_of(state_.average,
                               [](double gain) { return std::isfinite(gain); });
  }

  // Tries the iterate and the average on seeds that no gradient has seen, and
  // keeps the best policy up to date.
  absl::Status Review(EpisodeRunner& runner, Progress& progress) {
    const int horizon = progress.horizon;
    const int count = state_.best_episodes.episodes();
    Policy candidate = *progress.start;
    candidate.gains = state_.average;
    NLQ_ASSIGN_OR_RETURN(RolloutResult episodes,
                         Try(runner, candidate, 0, count));
    NLQ_ASSIGN_OR_RETURN(RolloutResult raw,
                         Try(runner, *progress.iterate, 0, count));
    progress.cost = state_.plan.tariff.MeanCost(raw);
    if (Compare(raw, episodes, horizon).Evidence() < -2 * kMeasurable) {
      candidate = *progress.iterate;
      episodes = std::move(raw);
    }

    const Comparison comparison =
        Compare(episodes, state_.best_episodes, horizon);
    if (comparison.Evidence() < Bar(runner, progress)) {
      progress.best = candidate;
      state_.best_episodes = std::move(episodes);
    } else if (!options_.step_size && comparison.Evidence() > 2 * kMeasurable &&
               comparison.change.mean > kLongestStep * state_.plan.cost_scale) {
      state_.plan.step_size /= 2;
      state_.gains = progress.best->gains;
      state_.averaged = 0;
    }
    return absl::OkStatus();
  }

  // The evidence below which a candidate replaces the best policy.
  double Bar(const EpisodeRunner& runner, const Progress& progress) const {
    // A later policy has seen more data, so it must prove worse to be refused.
    if (progress.best != progress.start) return 2 * kMeasurable;
    // The closing assessment is a better judge, if it comes next and has steps.
    if (state_.done == state_.plan.iterations &&
        runner.Affordable(progress.horizon) >= kMostReviewed) {
      return 0;
    }
    // A standard error from few episodes is itself uncertain.
    return -kMeasurable * (1 + 8.0 / state_.best_episodes.episodes());
  }

  // Runs these episodes of the reviews.
  absl::StatusOr<RolloutResult> Try(EpisodeRunner& runner, const Policy& policy,
                                    int first, int count) const {
    const Tariff& tariff = state_.plan.tariff;
    return RunForCosts(runner, policy, EpisodeSeeds(ReviewSeed(), first, count),
                       tariff.horizon, tariff.has_goal);
  }

  uint64_t ReviewSeed() const {
    return DeriveSeed(options_.seed, kReviewStream);
  }

  int64_t EpisodesPerIteration() const {
    return int64_t{state_.plan.directions} * EpisodesPerDirection(estimator_);
  }

  // Whether the budget covers an iteration, its review (two policies), and a
  // little more for the closing assessment.
  bool CanIterate(const EpisodeRunner& runner,
                  bool after_review = false) const {
    const int horizon = state_.plan.tariff.horizon;
    const int64_t to_hold = EpisodesToShow(horizon);
    // A budget too small for both goes to learning.
    const bool room = 3 * to_hold * (horizon + 1) <=
                      StepBudget(options_, runner.description()).value_or(0);
    return runner.Affordable(horizon) >=
           EpisodesPerIteration() +
               int64_t{after_review ? 5 : 3} * state_.best_episodes.episodes() +
               (room ? to_hold : 0);
  }

  Estimator estimator_;
  LearnOptions options_;
  DescentState state_;
};

}  // namespace

std::unique_ptr<Method> MakePaperMethod(const LearnOptions& options) {
  return std::make_unique<SampledDescent>(Estimator::kOnePoint, options);
}

std::unique_ptr<Method> MakeTwoPointMethod(const LearnOptions& options) {
  return std::make_unique<SampledDescent>(Estimator::kTwoPoint, options);
}

}  // namespace nlq
