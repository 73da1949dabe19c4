#include "server/fmu/trials.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include <deque>

#include "server/workers/worker.h"

namespace nlq {
namespace {

constexpr int kTrialEpisodes = 8;
// Every other one takes a single step, since a fast state's error soon decays,
// while one that isn't reported may take a few steps to show.
constexpr int kTrialSteps = 4;
constexpr int kMostSubsteps = 4096;
// An FMU's own solver may leave a nudge as small as the equations' in its
// noise.
constexpr double kNudge = 0.01;

constexpr size_t kWorkerBytes = 512 << 20;
constexpr size_t kNegligibleBytes = 64 << 10;

// One at a time, which every FMU can do. An episode that ends gives NaN.
Tiles RunEpisodes(const PlantSpec& spec, const StepProbe& probe, int steps,
                  Simulator& simulator) {
  Tiles last = probe.states;
  for (int e = 0; e < last.episodes(); ++e) {
    TrialRun run(probe.Episode(e), spec.initial_state.has_value());
    absl::Status status = run.Start(simulator);
    const int length = e % 2 == 0 ? steps : std::min(steps, 1);
    for (int k = 0; k < length && status.ok(); ++k) status = run.Step();
    for (int i = 0; i < last.rows(); ++i) {
      last.at(i, e) = status.ok() ? run.states().at(i, 0) : NAN;
    }
  }
  return last;
}

}  // namespace

void ChooseFmuSubsteps(const PlantSpec& spec, FmuLauncher& launcher) {
  const StepProbe probe(spec, kTrialEpisodes, kNudge);
  const double tolerance = launcher.plan.interface.tolerance;
  StepCheck check{.rest = spec.description.setpoint,
                  .noise = 10 * (tolerance > 0 ? tolerance : 1e-6),
                  .most = kMostSubsteps};
  FmuLauncher finer = launcher;
  const auto step = [&](int substeps) -> absl::StatusOr<Tiles> {
    finer.plan.substeps = substeps;
    NLQ_ASSIGN_OR_RETURN(const auto trial, finer.Trial(spec.description));
    if (substeps == 1 && !spec.initial_state) {
      const Tiles starts = RunEpisodes(spec, probe, 0, *trial.simulator);
      for (int i = 0; i < starts.rows(); ++i) check.rest[i] = starts.at(i, 0);
    }
    return RunEpisodes(spec, probe, kTrialSteps, *trial.simulator);
  };
  const absl::StatusOr<int> chosen = ChooseSubsteps(spec, check, step);
  if (!chosen.ok()) {
    spdlog::warn(
        "no number of substeps makes the FMU's results settle, so it takes one "
        "call for each step. Write 'substeps: 1' if it is a discrete-time "
        "model, and otherwise shorten dt");
  } else if (*chosen > 1) {
    spdlog::info(
        "the FMU's results depend on its step, so it takes {} substeps",
        *chosen);
    launcher.plan.substeps = *chosen;
  }
}

int MeasureRoom(const PlantSpec& spec, const FmuLauncher::Running& trial) {
  // Enough that the allocator's own granularity doesn't count.
  constexpr size_t kMostInstances = 128;
  constexpr size_t kEnoughBytes = 64 << 20;
  constexpr auto kEnoughTime = std::chrono::seconds(2);
  const auto shares = trial.pool->Assign(1, NeverCancelled);
  if (!shares.ok() || shares->empty()) return 0;
  const Process& worker = shares->front().worker->process();
  const StepProbe probe(spec, 1, 0);
  const auto deadline = std::chrono::steady_clock::now() + kEnoughTime;
  std::deque<TrialRun> runs;
  size_t first = 0, grown = 0, count = 0;
  while (count < kMostInstances && grown < kEnoughBytes &&
         (count < 2 || std::chrono::steady_clock::now() < deadline)) {
    TrialRun& run = runs.emplace_back(probe, spec.initial_state.has_value());
    if (!run.Start(*trial.simulator).ok() || !run.Step().ok()) break;
    // The first also pays for what all of them share.
    const size_t bytes = worker.ResidentBytes();
    if (runs.size() == 1) first = bytes;
    grown = bytes - std::min(bytes, first);
    count = runs.size() - 1;
  }
  if (grown <= kNegligibleBytes * count) return 0;
  // A power of two, so that each start of a server is likely to find the same.
  return static_cast<int>(
      std::bit_floor(std::max<size_t>(kWorkerBytes * count / grown, 1)));
}

}  // namespace nlq
