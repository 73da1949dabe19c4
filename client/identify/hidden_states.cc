#include "client/identify/hidden_states.h"

#include <algorithm>
#include <cmath>

#include "client/identify/arx.h"
#include "client/identify/innovations.h"
#include "client/identify/prediction_error.h"
#include "client/identify/thresholds.h"
namespace nlq {
namespace {

// Of the prediction-error method: to compare orders, and to finish.
constexpr int kFewIterations = 6;
constexpr int kManyIterations = 25;

struct Candidate {
  Predictor predictor;
  double criterion = INFINITY;
};

class OrderSearch {
 public:
  OrderSearch(std::vector<Record> records, Vector action_sizes,
              ErrorFloor floor)
      : records_(std::move(records)),
        action_sizes_(std::move(action_sizes)),
        floor_(std::move(floor)) {
    for (const Record& record : records_) {
      samples_ += static_cast<double>(record.inputs.cols());
      longest_ = std::max(longest_, static_cast<double>(record.inputs.cols()));
    }
  }

  Candidate Refine(Predictor predictor, int iterations) const {
    const double deviance =
        MinimisePredictionError(records_, floor_, iterations, predictor);
    const auto parameters =
        static_cast<double>(predictor.b.size() + predictor.c.size());
    const double doubt =
        std::isfinite(deviance) && GrowsByItself(predictor) ? samples_ : 0;
    return {std::move(predictor),
            deviance + parameters * std::log(samples_) + doubt};
  }

  // The best of the truncations of a balanced predictor, unrefined.
  Candidate Truncate(const Predictor& balanced) const {
    const Matrix identity =
        Matrix::Identity(balanced.order(), balanced.order());
    Candidate best;
    for (Index order = 1; order <= balanced.order(); order += 1 + order / 12) {
      Candidate trial =
          Refine(balanced.In(Balancing{identity, identity}.First(order)), 0);
      if (trial.criterion < best.criterion) best = std::move(trial);
    }
    return best;
  }

  Balancing Balanced(const Predictor& predictor) const {
    const Innovations found(predictor, records_);
    Matrix covariance = Matrix::Zero(predictor.order(), predictor.order());
    for (const auto& path : found.paths) {
      covariance += Gram(path.states.transpose()) / samples_;
    }
    return Balance(covariance, Gram(found.observability));
  }

  // A refined predictor often needs fewer states than the subspace estimate.
  Candidate Prune(Candidate best) const {
    for (Index drop = 1 + best.predictor.order() / 6; drop > 0;) {
      const Balancing balanced = Balanced(best.predictor);
      const Index order =
          std::min(balanced.size(), best.predictor.order() - drop);
      Candidate trial;
      if (order > 0) {
        trial =
            Refine(best.predictor.In(balanced.First(order)), kFewIterations);
      }
      if (trial.criterion < best.criterion) {
        best = std::move(trial);
      } else {
        drop /= 2;
      }
    }
    return best;
  }

  // A load that never changes shows in no window of the past, but only in the
  // errors that each episode has throughout. So states are tried for those.
  Candidate AddLoads(Candidate best) const {
    while (best.predictor.order() < MostHiddenStates(floor_.level.size())) {
      const Innovations found(best.predictor, records_);
      Matrix lasting = Matrix::Zero(floor_.level.size(), floor_.level.size());
      for (size_t r = 0; r < records_.size(); ++r) {
        const Vector sum =
            found.whitener * found.paths[r].errors.rowwise().sum();
        if (!records_[r].contrast) lasting += sum * sum.transpose();
      }
      Predictor wider = best.predictor;
      wider.AddStates(1);
      wider.a(wider.order() - 1, wider.order() - 1) = 1;
      wider.initial(wider.order() - 1, wider.order() - 1) = 1;
      wider.c.rightCols(1) =
          Solve(found.whitener,
                SymmetricSpectrum(lasting).vectors.rightCols(1)) /
          3;
      Candidate trial = Refine(std::move(wider), kFewIterations);
      if (!(trial.criterion < best.criterion)) break;
      best = std::move(trial);
    }
    return best;
  }

 private:
  // Whether the fastest mode is unstable, and driven by the errors rather than
  // by the actions. That predicts a step well where a misfit grows, but no loop
  // could have held such a plant.
  bool GrowsByItself(const Predictor& predictor) const {
    const Index n = floor_.level.size();
    Matrix mode = predictor.a + predictor.b.leftCols(n) * predictor.c;
    if (std::pow(SpectralRadius(mode), longest_) < kIdentify.significant)
      return false;
    for (int i = 0; i < 10; ++i) mode = (mode * mode).normalized();
    return (mode * predictor.b.middleCols(n, action_sizes_.size()) *
            action_sizes_.asDiagonal())
               .norm() <
           (mode * predictor.b.leftCols(n) * SquareRoot(predictor.innovation))
                   .norm() /
               kIdentify.significant;
  }

  std::vector<Record> records_;
  Vector action_sizes_;
  double longest_ = 0;
  ErrorFloor floor_;
  double samples_ = 0;
};

}  // namespace

std::optional<Predictor> FitHiddenStates(
    const Description& plant, std::span<const std::string> basis,
    const Dataset& data, const std::optional<Predictor>& previous,
    uint64_t seed) {
  const Vector floor = kIdentify.least_error * OutputScale(plant, data);
  const std::optional<Predictor> arx = FitArx(
      plant, basis, data, previous ? previous->terms : Terms(), floor, seed);
  if (!arx) return previous;
  const auto search_on = [&](const Dataset& some) {
    return OrderSearch(
        Records(plant, *arx, some, /*contrasts=*/arx->pairs_cancel),
        ColumnRms(Deviations(Applied(plant, data.actions), plant.trim)),
        {floor, floor + kIdentify.least_contrast *
                            arx->innovation.diagonal().cwiseSqrt()});
  };
  // High orders are slow to refine, so a part of the data narrows them down.
  const OrderSearch rough = search_on(data.Latest(4 * kIdentify.search_rows));
  Candidate best = rough.Truncate(*arx);
  if (!std::isfinite(best.criterion)) return previous;
  const OrderSearch search = search_on(data);
  best = search.Refine(
      rough.Prune(rough.Refine(best.predictor, kFewIterations)).predictor,
      kFewIterations);
  // Very noisy sensors make the filter too slow for any window of the past.
  if (const auto plain = FitOutputsAsStates(plant, data, *arx, floor)) {
    Candidate trial = search.Refine(*plain, kManyIterations);
    if (trial.criterion < best.criterion) best = std::move(trial);
  }
  if (previous) {
    // On the new terms, each with its old coefficients if it had any.
    Predictor warm = *previous;
    const Index linear = plant.n() + plant.p();
    warm.b = Beside(previous->b.leftCols(linear),
                    Matrix::Zero(warm.order(), std::ssize(arx->terms)));
    for (Index k = 0; k < std::ssize(previous->terms); ++k) {
      const Index to =
          linear + (std::ranges::find(arx->terms, previous->terms[k]) -
                    arx->terms.begin());
      if (to < warm.b.cols()) warm.b.col(to) = previous->b.col(linear + k);
    }
    warm.actuator = arx->actuator;
    warm.pairs_cancel = arx->pairs_cancel;
    warm.terms = arx->terms;
    warm.range = arx->range;
    Candidate trial = search.Refine(std::move(warm), kFewIterations);
    if (trial.criterion < best.criterion) best = search.Prune(std::move(trial));
  }
  if (!std::isfinite(best.criterion)) return previous;
  best = search.Refine(best.predictor, kManyIterations);
  if (Candidate loaded = search.AddLoads(best);
      loaded.criterion < best.criterion) {
    best = search.Prune(std::move(loaded));
  }
  const Balancing balanced = search.Balanced(best.predictor);
  if (!std::isfinite(best.criterion) || balanced.size() == 0) return previous;
  return best.predictor.In(balanced);
}

}  // namespace nlq
