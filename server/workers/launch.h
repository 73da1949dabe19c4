#pragma once

#include <memory>
#include <string>
#include <vector>

namespace nlq {

// How to start a worker: a program that answers the frames of frames.h.
struct WorkerLaunch {
  std::vector<std::string> command;  // The program is looked up on PATH.
  std::string configuration;         // Its first frame. Opaque to the pool.
  // How many episodes one process can hold at once; 0 for no limit.
  int episodes_per_process = 0;
  bool runs_rollouts = false;  // Whether it answers kRollout.
  int output = 2;              // The descriptor that it prints to.
  // Kept until the last worker has ended, such as a folder that they read.
  std::vector<std::shared_ptr<const void>> keep;
};

}  // namespace nlq
