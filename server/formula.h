#pragma once

#include <memory>
#include <span>
#include <vector>

#include "common/compute/graph.h"

namespace nlq {

// What a Formula may read of an episode, at the start of a step.
struct Instant {
  // The banks that stand for the fields below in a Formula's own graph.
  enum Bank : uint8_t {
    kStates,
    kApplied,
    kExogenous,
    kRequested,
    kPrevious,
    kLate
  };

  Nodes states;
  Nodes applied;  // The actions that act, past limits and dead time.
  Nodes exogenous;
  Nodes requested;
  Nodes previous;  // What was requested a step before.
  Nodes late;      // What acts once a dead time has run out within the step.
};

// Some numbers as functions of an Instant. They are parsed once, and then added
// to as many graphs, or stages of an integrator, as need them.
class Formula {
 public:
  Formula() = default;
  Formula(std::shared_ptr<const Graph> graph, Nodes results)
      : graph_(std::move(graph)), results_(std::move(results)) {}

  const Graph& graph() const { return *graph_; }
  const Nodes& results() const { return results_; }
  int size() const { return static_cast<int>(results_.size()); }
  // `at` needs only the fields that the formula reads.
  Nodes AddTo(Graph& graph, const Instant& at) const;
  std::vector<int> RowsRead(Instant::Bank bank) const;
  // Of a formula in no other fields than these three.
  std::vector<double> Evaluate(std::span<const double> states,
                               std::span<const double> applied,
                               std::span<const double> exogenous) const;

 private:
  std::shared_ptr<const Graph> graph_ = std::make_shared<Graph>();
  Nodes results_;
};

Nodes AddConstants(Graph& graph, std::span<const double> values);

}  // namespace nlq
