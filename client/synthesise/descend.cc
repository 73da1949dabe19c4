#include "client/synthesise/descend.h"

#include <algorithm>
#include <cmath>

#include "client/math/minimise.h"
#include "client/synthesise/thresholds.h"
#include "common/compute/tiles.h"

namespace nlq {
namespace {

constexpr Index kFirstEpisodes = 1024;
constexpr double kPassesOfWork = 5;  // Over the largest sample.
constexpr int kMaxPasses = 12;
constexpr int kMaxCalls = 30;
constexpr double kMaxCaution = 200;

Index WholeTiles(double episodes) {
  return static_cast<Index>(std::ceil(episodes / kLanes)) * kLanes;
}

// A few episodes that stand for many, picked with a chance that grows with
// their loss, since the dear ones shape the landscape.
struct Digest {
  Scenarios scenarios;
  Vector weights;
};

Digest Summarise(const Scenarios& all, const Vector& losses, Index count) {
  const Vector chance =
      losses.cwiseAbs().array() + losses.cwiseAbs().mean() / 4;
  const double spacing = chance.sum() / static_cast<double>(count);
  std::vector<int> rows;
  std::vector<double> weights;
  double reached = spacing / 2;
  for (int e = 0; e < losses.size(); ++e) {
    const double picks = std::floor((reached + chance[e]) / spacing) -
                         std::floor(reached / spacing);
    reached += chance[e];
    if (!(picks > 0)) continue;
    rows.push_back(e);
    weights.push_back(std::max(1.0, spacing / chance[e]) /
                      static_cast<double>(losses.size()));
  }
  if (rows.empty()) return {all, {}};
  return {{Pick(all.starts, rows), all.seed, all.noise_scale},
          ToVector(weights)};
}

// Each pass takes the gradient over the whole sample once. It then minimises
// over a digest, corrected to have that same gradient.
class Search {
 public:
  Search(const Landscape& landscape, const DescentProblem& problem)
      : landscape_(landscape), problem_(problem), theta_(problem.from) {
    const auto features = static_cast<double>(landscape.moments().rows());
    digest_size_ = WholeTiles(std::max(128.0, 3 * features));
    const double affordable = std::max(
        {kSynthesise.pass_work / landscape.simulator().Work(landscape.anchor()),
         80 * features, 512.0});
    most_ = std::min(kSynthesise.most_episodes, WholeTiles(affordable));
    episodes_left_ = kPassesOfWork * affordable;
    Resample(std::min(kFirstEpisodes, most_));
  }

  Descent Run() {
    for (int pass = 0;
         pass < kMaxPasses && episodes_left_ > 0 && caution_ < kMaxCaution;
         ++pass) {
      // A step that is mostly sampling error would only have to be undone.
      const bool blurred =
          here_.gradient.squaredNorm() + problem_.correction.squaredNorm() <
          30 * here_.sampling_gap;
      if (blurred && Enlarge()) continue;
      if (!Improve() && !Enlarge()) break;
    }
    return {.theta = theta_,
            .gain = gain_,
            .remaining = here_.sampling_gap + promised_,
            .sampling_gap = here_.sampling_gap,
            .cost = here_.cost,
            .spread = here_.sampling_gap * static_cast<double>(size()),
            .runaways = here_.runaways,
            .episodes = size()};
  }

 private:
  Index size() const { return sample_.starts.rows(); }

  void Resample(Index count) {
    sample_ = landscape_.Sample(count);
    here_ = Evaluate(theta_, sample_);
  }

  Evaluation Evaluate(const Vector& theta, const Scenarios& scenarios,
                      const Vector& weights = {}) {
    episodes_left_ -= static_cast<double>(scenarios.starts.rows());
    return landscape_.Evaluate(theta, scenarios, weights);
  }

  // After a large gain the model is young, and not worth much polish.
  double Aim() const { return std::max(problem_.tolerance, gain_ / 30); }

  double Added(const Vector& theta) const {
    return problem_.correction.dot(theta) +
           problem_.damping * (theta - problem_.from).squaredNorm();
  }

  // The squared gradient of all that is minimised.
  double Steepness() const {
    return (here_.gradient + problem_.correction +
            2 * problem_.damping * (theta_ - problem_.from))
        .squaredNorm();
  }

  Point Propose() {
    const Digest digest = Summarise(sample_, here_.losses, digest_size_);
    const Evaluation base = Evaluate(theta_, digest.scenarios, digest.weights);
    // With runaways the gradient is mostly theirs, and the digest has them all.
    const Vector offset = here_.runaways > 0
                              ? Vector::Zero(theta_.size())
                              : Vector(here_.gradient - base.gradient);
    const auto point = [&](const Vector& theta, const Evaluation& at) {
      const Vector step = theta - theta_;
      return Point{theta,
                   at.value - base.value + offset.dot(step) + Added(theta) -
                       Added(theta_) + caution_ * step.squaredNorm(),
                   at.gradient + offset + problem_.correction +
                       2 * caution_ * step +
                       2 * problem_.damping * (theta - problem_.from)};
    };
    return Minimise(
        [&](const Vector& theta) {
          return point(theta,
                       Evaluate(theta, digest.scenarios, digest.weights));
        },
        point(theta_, base), Aim() / 100, kMaxCalls);
  }

  // Returns whether another pass over this sample is worth while.
  bool Improve() {
    const Point proposal = Propose();
    const double promised = promised_ = -proposal.value;
    const double corrected = problem_.correction.dot(proposal.at - theta_);
    if (promised < Aim() / 4 && here_.runaways == 0) {
      // Too small a step to be worth a check.
      if (!CanEnlarge()) {
        gain_ += promised;
        theta_ = proposal.at;
      }
      return false;
    }
    Evaluation there = Evaluate(proposal.at, sample_);
    const double gained =
        here_.value + Added(theta_) - there.value - Added(proposal.at);
    caution_ = gained > promised / 2 ? caution_ / 4 : 4 * caution_ + 0.25;
    if (gained > 0) {
      gain_ += here_.value - there.value - corrected;
      theta_ = proposal.at;
      here_ = std::move(there);
    } else if (here_.sampling_gap < 1 && 4 * here_.sampling_gap > Steepness()) {
      // Shorter steps would only fit the sample's own error.
      promised_ = Steepness() / 4;
      return false;
    } else {
      // The digest may lack a cliff, so the next step is half as long at most.
      caution_ =
          std::max(caution_, promised / (proposal.at - theta_).squaredNorm());
    }
    return promised > (CanEnlarge() ? 10 * here_.sampling_gap : 0) + Aim() / 4;
  }

  bool CanEnlarge() const {
    return here_.sampling_gap > Aim() / 8 && here_.sampling_gap < 1 &&
           3 * size() <= 2 * most_ && here_.runaways < size() / 100;
  }

  bool Enlarge() {
    if (!CanEnlarge()) return false;
    const double needed =
        static_cast<double>(size()) * here_.sampling_gap * 12 / Aim();
    Resample(WholeTiles(std::min(needed, static_cast<double>(most_))));
    return true;
  }

  const Landscape& landscape_;
  const DescentProblem& problem_;
  Index digest_size_;
  Index most_;
  double episodes_left_;
  Scenarios sample_;
  Vector theta_;
  Evaluation here_;
  double caution_ = 0.01;  // Damping against trusting the digest too far.
  double gain_ = 0;
  double promised_ = INFINITY;  // By the last step.
};

}  // namespace

Descent Descend(const Landscape& landscape, DescentProblem problem) {
  for (Vector* given : {&problem.from, &problem.correction}) {
    if (given->size() == 0) given->setZero(landscape.dimension());
  }
  return Search(landscape, problem).Run();
}

}  // namespace nlq
