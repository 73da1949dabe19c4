#include "tests/client/support/optima.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "client/learn/comparison.h"
#include "common/random.h"
#include "tests/support/plants.h"

namespace nlq::testing {
namespace {

Vector Costs(Plant& plant, const Policy& policy, int horizon, int episodes,
             uint64_t seed) {
  EpisodeRunner runner(plant);
  const RolloutResult result =
      Must(RunPolicy(runner, policy, EpisodeSeeds(seed, 0, episodes), horizon));
  if (CountEndedEarly(result) > 0) return Vector::Constant(episodes, INFINITY);
  return ToVector(result.costs);
}

struct Vertex {
  Vector at;
  double value;
};

Vector NelderMead(const std::function<double(const Vector&)>& function,
                  const Vector& from, double step) {
  const Index size = from.size();
  const auto vertex = [&](const Vector& at) {
    return Vertex{at, function(at)};
  };
  std::vector<Vertex> simplex = {vertex(from)};
  for (Index i = 0; i < size; ++i) {
    simplex.push_back(vertex(from + step * Vector::Unit(size, i)));
  }
  for (int i = 0; i < 200 * size; ++i) {
    std::ranges::sort(simplex, {}, &Vertex::value);
    const Vertex best = simplex.front();
    Vertex& worst = simplex.back();
    if (worst.value - best.value < 1e-6 * std::abs(best.value)) break;
    Vector centre = Vector::Zero(size);
    for (Index k = 0; k < size; ++k) centre += simplex[k].at / size;
    const auto along = [&](double t) {
      return vertex(centre + t * (centre - worst.at));
    };
    if (const Vertex reflected = along(1); reflected.value < best.value) {
      worst = std::ranges::min(reflected, along(2), {}, &Vertex::value);
    } else if (reflected.value < simplex[size - 1].value) {
      worst = reflected;
    } else if (const Vertex inner = along(-0.5); inner.value < worst.value) {
      worst = inner;
    } else {
      for (Vertex& other : simplex) other = vertex((other.at + best.at) / 2);
    }
  }
  return std::ranges::min(simplex, {}, &Vertex::value).at;
}

}  // namespace

double MeanCost(Plant& plant, const Policy& policy, int horizon, int episodes) {
  return Costs(plant, policy, horizon, episodes, 77).mean();
}

Matrix RiccatiValue(const Matrix& a, const Matrix& b, const Matrix& q,
                    const Matrix& r) {
  Matrix p = q;
  for (int i = 0; i < 2000; ++i) {
    const Matrix k = Solve(r + b.transpose() * p * b, b.transpose() * p * a);
    const Matrix loop = a - b * k;
    p = q + k.transpose() * r * k + loop.transpose() * p * loop;
  }
  return p;
}

Policy LqrPolicy(const Matrix& a, const Vector& b, const Vector& q, double r) {
  const Vector pb = RiccatiValue(a, b, q.asDiagonal(), Matrix{{r}}) * b;
  return {.gains = ToRows(pb.transpose() * a / (r + b.dot(pb)))};
}

Rival SearchGains(Plant& plant, const Search& search) {
  const int horizon =
      search.horizon > 0 ? search.horizon : plant.description().horizon;
  const auto with = [&](const Vector& gains) {
    return Policy{search.from.basis, ToRows(gains)};
  };
  const auto cost = [&](const Vector& gains) {
    return MeanCost(plant, with(gains), horizon, search.episodes);
  };
  return {&plant,
          with(NelderMead(cost, ToVector(search.from.gains), search.step)),
          4 * search.episodes};
}

::testing::AssertionResult IsNear(const Rival& rival, Plant& plant,
                                  const Learned& learned, double aim,
                                  double constant) {
  const int horizon = learned.progress.horizon;
  const auto costs = [&](Plant& on, const Policy& policy) {
    return Costs(on, policy, horizon, rival.episodes, 78);
  };
  const Vector least = costs(*rival.plant, rival.policy);
  RunningMean excess;
  for (const double more : Vector(costs(plant, learned.policy()) - least)) {
    excess.Add(more / (least.mean() - constant * horizon));
  }
  const auto [gap, error] = excess.estimate();
  const double claim = learned.verdict().gap_bound.value_or(INFINITY);
  // A verdict never claims to be nearer than the tolerance.
  const double allowed = std::min(aim, std::max(claim, kTolerance));
  return ::testing::AssertionResult(gap < allowed + 3 * error)
         << "the gap is " << gap << " +- " << error << " after "
         << learned.steps << " steps, with an aim of " << aim
         << " and a stated bound of " << claim;
}

}  // namespace nlq::testing
