#pragma once

namespace nlq {

inline constexpr int kMaxWorkers = 256;

// How a server runs the worker processes of a Python or FMU plant.
struct WorkerOptions {
  int workers = 1;
  // How long one step of one episode may take before its worker counts as hung.
  double step_seconds = 20;

  // The same for loading the plant, and for starting an episode.
  double start_seconds() const { return 3 * step_seconds; }
};

}  // namespace nlq
