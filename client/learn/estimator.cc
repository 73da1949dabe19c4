#include "client/learn/estimator.h"

#include <algorithm>
#include <cmath>

#include "client/math/matrix.h"
#include "common/perturbation.h"
#include "common/random.h"

namespace nlq {
namespace {

using Flat = Eigen::Map<const Vector>;

// Makes the seeds and gains of a chunk. Gains lie row by row, so as matrices
// they, and the factors that act on them, are transposed.
class Perturber {
 public:
  Perturber(const Policy& policy, const GradientRequest& request, int p)
      : request_(request),
        gains_(policy.gains.data(), std::ssize(policy.gains)),
        p_(p) {
    const auto& [left, right] = request.coordinates;
    if (left.empty()) return;
    left_ = FromRows(left, p).transpose();
    right_ = FromRows(right, gains_.size() / p).transpose();
  }

  void Fill(Chunk& chunk) const {
    const Index size = gains_.size();
    const int per_direction = EpisodesPerDirection(request_.estimator);
    for (size_t e = 0; e < chunk.seeds.size(); ++e) {
      chunk.seeds[e] =
          DeriveSeed(request_.seed, (chunk.first + e) / per_direction);
    }
    WritePerturbedGains(chunk.seeds, std::vector<double>(size), request_.radius,
                        chunk.gains);
    Matrix direction;
    for (size_t e = 0; e < chunk.seeds.size(); ++e) {
      const bool mirrored = (chunk.first + e) % per_direction == 1;
      Eigen::Map<Vector> gains(&chunk.gains[e * size], size);
      if (left_.size() > 0) {
        // Each is made alone, so that its rounding doesn't depend on the chunk.
        if (!mirrored || e == 0) {
          direction =
              Product(Product(right_, gains.reshaped(size / p_, p_)), left_);
        }
        gains = Flat(direction.data(), size);
      }
      gains = gains_ + (mirrored ? -1.0 : 1.0) * gains;
    }
  }

  // Whether the plant can draw the same gains from the seeds.
  bool IsPlain() const {
    return request_.estimator == Estimator::kOnePoint && left_.size() == 0;
  }

 private:
  const GradientRequest& request_;
  Flat gains_;
  int p_;
  Matrix left_;
  Matrix right_;
};

// Sums the estimator's terms, an episode at a time.
class GradientSum {
 public:
  GradientSum(const Policy& policy, const GradientRequest& request)
      : request_(request),
        gains_(policy.gains.data(), std::ssize(policy.gains)),
        sum_(Vector::Zero(gains_.size())),
        cliffs_(sum_) {}

  void Add(const Chunk& chunk, const RolloutResult& result) {
    for (int e = 0; e < result.episodes(); ++e) {
      const double charge = request_.tariff.Charge(result, e);
      const bool lost = request_.tariff.Lost(result, e);
      const auto move =
          Flat(&chunk.gains[e * gains_.size()], gains_.size()) - gains_;
      charges_ += charge;
      lost_ += lost ? 1 : 0;
      if (request_.estimator == Estimator::kOnePoint) {
        sum_ += charge * move;
      } else if ((chunk.first + e) % 2 == 0) {
        partner_charge_ = charge;
        partner_lost_ = lost;
      } else if (const double rise = (charge - partner_charge_) / 2;
                 !lost && !partner_lost_) {
        sum_ += rise * move;
        squared_rises_ += rise * rise;
        ++whole_pairs_;
      } else if (rise != 0) {
        cliffs_ += std::copysign(1.0, rise) * move;
      }
    }
  }

  GradientEstimate Result() const {
    const double cliff = squared_rises_ > 0
                             ? 3 * std::sqrt(squared_rises_ / whole_pairs_)
                             : request_.tariff.ceiling / 100;
    const Vector gradient =
        (sum_ + cliff * cliffs_) * static_cast<double>(gains_.size()) /
        (request_.radius * request_.radius * request_.directions);
    const double episodes = static_cast<double>(request_.directions) *
                            EpisodesPerDirection(request_.estimator);
    return {.gradient = {gradient.begin(), gradient.end()},
            .mean_charge = charges_ / episodes,
            .lost_share = lost_ / episodes};
  }

 private:
  const GradientRequest& request_;
  Flat gains_;
  Vector sum_;
  Vector cliffs_;  // The directions in which episodes get lost.
  double charges_ = 0;
  double lost_ = 0;
  double squared_rises_ = 0;
  double whole_pairs_ = 0;
  double partner_charge_ = 0;
  bool partner_lost_ = false;
};

// As EpisodeRunner::Stream, but with arrivals marked. That depends on which
// episodes are seen together, so the chunks have a fixed size.
absl::Status StreamToGoal(EpisodeRunner& runner, const PerturbedBatch& batch,
                          const Perturber& perturber, GradientSum& sum) {
  constexpr int64_t kChunkEpisodes = 256;
  RolloutRequest request{.start = {.horizon = batch.horizon},
                         .basis = batch.basis};
  for (Chunk chunk; chunk.first < batch.episodes;
       chunk.first += kChunkEpisodes) {
    chunk.seeds.resize(std::min(kChunkEpisodes, batch.episodes - chunk.first));
    chunk.gains.resize(chunk.seeds.size() *
                       request.GainCount(runner.description()));
    perturber.Fill(chunk);
    request.start.seeds = chunk.seeds;
    request.gains = chunk.gains;
    NLQ_ASSIGN_OR_RETURN(const RolloutResult result,
                         RunToGoal(runner, request));
    sum.Add(chunk, result);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<GradientEstimate> EstimateGradient(
    EpisodeRunner& runner, const Policy& policy,
    const GradientRequest& request) {
  const Perturber perturber(policy, request, runner.description().p());
  GradientSum sum(policy, request);
  PerturbedBatch batch{.episodes = int64_t{request.directions} *
                                   EpisodesPerDirection(request.estimator),
                       .horizon = request.tariff.horizon,
                       .basis = policy.basis,
                       .memory = &policy.memory};
  if (perturber.IsPlain()) {
    batch.centre = policy.gains;
    batch.radius = request.radius;
  }
  NLQ_RETURN_IF_ERROR(
      request.tariff.has_goal
          ? StreamToGoal(runner, batch, perturber, sum)
          : runner.Stream(
                batch, [&](Chunk& chunk) { perturber.Fill(chunk); },
                [&](const Chunk& chunk, const RolloutResult& result) {
                  sum.Add(chunk, result);
                }));
  return sum.Result();
}

}  // namespace nlq
