#include "client/learn/estimator.h"

#include <Eigen/Core>
#include <cmath>

#include "common/random.h"

namespace nlq {
namespace {

using RowMatrix =
    Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Flat = Eigen::Map<const Eigen::VectorXd>;

// Sets the seeds and gains of a chunk. Each direction is made alone and in the
// same buffers, so that its rounding doesn't depend on the chunk.
void Perturb(const Policy& policy, const GradientRequest& request, int p,
             Chunk& chunk) {
  const auto size = static_cast<Eigen::Index>(policy.gains.size());
  const Eigen::Index features = size / p;
  const Coordinates& coordinates = request.coordinates;
  const int per_direction = EpisodesPerDirection(request.estimator);
  RowMatrix direction(p, features);
  RowMatrix mixed(p, features);
  for (size_t e = 0; e < chunk.seeds.size(); ++e) {
    const int64_t episode = chunk.first + static_cast<int64_t>(e);
    const bool mirrored = episode % per_direction == 1;
    chunk.seeds[e] = DeriveSeed(request.seed, episode / per_direction);
    if (!mirrored || e == 0) {
      FillNormal(DeriveSeed(request.seed, episode / per_direction, 1),
                 {direction.data(), policy.gains.size()});
      direction *= request.radius / direction.norm();
      if (!coordinates.left.empty()) {
        using Factor = Eigen::Map<const RowMatrix>;
        mixed.noalias() =
            direction * Factor(coordinates.right.data(), features, features);
        direction.noalias() = Factor(coordinates.left.data(), p, p) * mixed;
      }
    }
    Eigen::Map<Eigen::VectorXd>(&chunk.gains[e * size], size) =
        Flat(policy.gains.data(), size) +
        (mirrored ? -1.0 : 1.0) * Flat(direction.data(), size);
  }
}

// Sums the estimator's terms, an episode at a time.
class GradientSum {
 public:
  GradientSum(const Policy& policy, const GradientRequest& request)
      : request_(request),
        gains_(policy.gains.data(), std::ssize(policy.gains)),
        sum_(Eigen::VectorXd::Zero(gains_.size())),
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
    const Eigen::VectorXd gradient =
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
  Eigen::VectorXd sum_;
  Eigen::VectorXd cliffs_;  // The directions in which episodes get lost.
  double charges_ = 0;
  double lost_ = 0;
  double squared_rises_ = 0;
  double whole_pairs_ = 0;
  double partner_charge_ = 0;
  bool partner_lost_ = false;
};

}  // namespace

absl::StatusOr<GradientEstimate> EstimateGradient(
    EpisodeRunner& runner, const Policy& policy,
    const GradientRequest& request) {
  const int p = runner.description().p();
  GradientSum sum(policy, request);
  NLQ_RETURN_IF_ERROR(runner.Stream(
      {.episodes = int64_t{request.directions} *
                   EpisodesPerDirection(request.estimator),
       .horizon = request.tariff.horizon,
       .basis = policy.basis},
      [&](Chunk& chunk) { Perturb(policy, request, p, chunk); },
      [&](const Chunk& chunk, const RolloutResult& result) {
        sum.Add(chunk, result);
      }));
  return sum.Result();
}

}  // namespace nlq
