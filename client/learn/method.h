#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "client/episode_runner.h"
#include "client/math/statistics.h"
#include "client/verdict.h"
#include "common/policy.h"
#include "common/status.h"

namespace nlq {

struct Assessment;
struct LearnOptions;
struct Model;

// Why a method ended.
struct Stop {
  std::string reason;
  bool for_lack_of_steps = false;  // Then a larger budget can resume the run.
  // As in a Verdict, if the best policy proves to hold.
  std::optional<double> gap_bound;
};

// Recorded episodes of one policy, with no excitation added.
struct Recording {
  Policy policy;
  int horizon = 0;
  std::vector<uint64_t> seeds;
  RolloutResult episodes;
};

// The part of a run's state that every method shares.
struct Progress {
  int iteration = 0;  // Calls of Method::Advance that have returned.
  int horizon = 0;    // Of the cost being minimised; 0 until it is chosen.
  std::optional<Policy> start;
  std::optional<Policy> iterate;   // The latest, good or bad.
  std::optional<Policy> best;      // What the run would return now.
  std::optional<Estimate> cost;    // The latest estimate.
  double cost_constant = 0;        // The part of a cost that no policy changes.
  std::vector<std::string> notes;  // Findings for the summary.
  std::vector<std::string> policy_notes;  // Those that are true of `best` only.
  std::optional<Stop> stop;
  std::optional<Verdict> verdict;  // Final once the run has finished.
};

// A way to learn. With Progress, what Save returns is the whole state of a run:
// random numbers come from the seed, the iteration and the episode.
class Method {
 public:
  virtual ~Method() = default;

  // One iteration, which sets `progress.stop` if it is the last. After an error
  // the run goes on, if at all, from the state that was saved before the call.
  virtual absl::Status Advance(EpisodeRunner& runner, Progress& progress) = 0;

  // Null if the method has none. It lasts until the next call of any function.
  virtual absl::StatusOr<const Model*> FittedModel(
      const Description& /*plant*/) {
    return nullptr;
  }

  // Tries the best policy once the method has stopped, as nlq::Assess does.
  virtual absl::StatusOr<std::optional<Assessment>> Assess(
      EpisodeRunner& runner, const LearnOptions& options, Progress& progress);

  // Stored as CBOR, so infinities and binary arrays survive.
  virtual nlohmann::json Save() const = 0;
  virtual void Load(const nlohmann::json& saved) = 0;
};

}  // namespace nlq
