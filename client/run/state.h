#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/learn/assessment.h"
#include "client/learn/method.h"
#include "client/learn/options.h"
#include "common/description.h"

namespace nlq {

// Where a run stood before the iteration that its budget cut short.
struct Bookmark {
  Progress progress;
  int iterates = 0;
  int64_t history_bytes = 0;
  int64_t kept_steps = 0;
};

// All of a run between two iterations: what a checkpoint holds.
struct RunState {
  std::string command;  // For a shell: it repeats the run.
  LearnOptions options;
  Description plant;

  Progress progress;
  std::vector<uint8_t> method;  // Method::Save as CBOR; empty at first.
  int iterates = 0;             // In the history, after the start.
  int64_t history_bytes = 0;    // A resumed run drops what lies beyond.

  // Steps of iterations that were cut short count against the budget, but are
  // hidden from the method, which so decides as it would in an unbroken run.
  int64_t kept_steps = 0;
  int64_t cut_steps = 0;
  int64_t episodes = 0;  // All that were started, kept or cut.
  std::string pause;     // Why it was last left unfinished.

  bool finished = false;
  std::optional<Assessment> assessment;
  std::optional<Bookmark> bookmark;  // `method` then stays as it was there.

  int64_t plant_steps() const { return kept_steps + cut_steps; }
  // As the run stands, finished or not.
  Verdict verdict() const;
};

// The least budget with which going back to the bookmark gets further than the
// run already has, since the steps from there on are spent again.
int64_t LeastUsefulBudget(const RunState& state);

// Whether a run that has finished could do more with a larger budget.
bool CanGoOn(const RunState& state);

// Takes the budget of `options`, and goes back to the bookmark if there is one.
void RaiseBudget(RunState& state, const LearnOptions& options);

std::vector<uint8_t> EncodeCheckpoint(const RunState& state);
absl::StatusOr<RunState> DecodeCheckpoint(const std::string& bytes);

// The first option in which two runs differ, as its flag, or "".
std::string DifferingFlag(const LearnOptions& a, const LearnOptions& b);

}  // namespace nlq
