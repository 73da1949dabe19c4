#include "client/synthesise/memory_reduction.h"

#include <algorithm>

#include "client/analyse/linearisation.h"
#include "client/synthesise/landscape.h"
#include "client/synthesise/thresholds.h"
#include "common/expression.h"

namespace nlq {
namespace {

Policy In(const Balancing& coordinates, Policy policy, Index n) {
  Memory& memory = policy.memory;
  const Index m = memory.size();
  const auto moved = [&](const Matrix& block) {
    return Beside(
        Beside(block.leftCols(n), block.middleCols(n, m) * coordinates.right),
        block.rightCols(block.cols() - n - m));
  };
  policy.gains = ToRows(moved(FromRows(policy.gains, n + m)));
  memory.update =
      ToRows(coordinates.left *
             moved(FromRows(memory.update, std::ssize(memory.update) / m)));
  memory.start = ToRows(coordinates.left * FromRows(memory.start, n + 1));
  memory.names.resize(coordinates.size());
  policy.basis = memory.names;
  return policy;
}

// Whether terms name states, which a change of coordinates would lose.
bool NamesItsStates(const Description& plant, const Memory& memory) {
  Graph graph;
  return !ParseBasis(memory.terms, plant.Names(),
                     graph.Inputs(0, plant.n() + plant.p()), graph)
              .ok();
}

// With the memory's terms replaced by what the model's linearisation makes of
// them. The policy must be in the model's own coordinates.
Policy Linearised(const Model& model, Policy policy) {
  Memory& memory = policy.memory;
  const Index m = memory.size();
  const Matrix linear = Beside(model.linear.a, model.linear.b).bottomRows(m);
  const Matrix change =
      FromRows(memory.update, std::ssize(memory.update) / m) -
      FromRows(model.observer.update, std::ssize(memory.update) / m);
  memory.update = ToRows(linear + change.leftCols(linear.cols()));
  memory.terms.clear();
  return policy;
}

}  // namespace

Policy ReduceMemory(const Design& design, const Policy& policy, Index most) {
  const Index n = design.model->plant.n();
  const Index m = policy.memory.size();
  if (NamesItsStates(design.model->plant, policy.memory)) {
    return m <= most
               ? policy
               : ReduceMemory(design, Linearised(*design.model, policy), most);
  }
  const Landscape landscape(design, policy);
  Balancing balanced =
      Balance(landscape.moments().bottomRightCorner(m, m) / design.horizon,
              Linearise(*design.model, policy)
                  .CostToGo(design.horizon)
                  .bottomRightCorner(m, m));
  if (balanced.size() == 0) {
    balanced = {Matrix::Identity(m, m), Matrix::Identity(m, m)};
  }
  const Performance whole = design.Perform(policy);
  Policy best = m <= most ? policy
                          : In(balanced.First(std::min(most, balanced.size())),
                               policy, n);
  std::vector<Policy> cheap;
  for (Index size = std::min({most, m - 1, balanced.size()}); size > 0;
       --size) {
    Policy fewer = In(balanced.First(size), policy, n);
    const Performance trial = design.Perform(fewer);
    if (trial.LostShare() > whole.LostShare() ||
        !(Excess(trial, whole) <
          kSynthesise.price_of_less_memory * design.tolerance)) {
      break;
    }
    cheap.push_back(std::move(fewer));
  }
  for (; !cheap.empty(); cheap.pop_back()) {
    if (design.StaysUp(cheap.back())) return cheap.back();
  }
  return best;
}

std::vector<Policy> StaticImitations(const Design& design,
                                     const Policy& policy) {
  const Index n = design.model->plant.n();
  const Matrix moments =
      Landscape(design, policy, {.tunes_memory = false}).moments();
  const Matrix root = InverseRoot(moments.topLeftCorner(n, n), 1e-10);
  const Matrix gains = FromRows(policy.gains, moments.rows()) *
                       moments.leftCols(n) * root * root.transpose();
  std::vector<Policy> imitations;
  for (const double share : {0.0, 0.25, 0.5, 1.0}) {
    imitations.push_back({.gains = ToRows(share * gains)});
  }
  return imitations;
}

}  // namespace nlq
