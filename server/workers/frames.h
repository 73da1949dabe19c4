// What the server and a worker say to each other, on a socket that the worker
// inherits. A step takes a round trip, and this one is several times cheaper
// than gRPC's.
// server/python/nlq_plant/frames.py is the same for Python.
#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace nlq {

inline constexpr int kWorkerSocket = 3;
// Goes up when frames, or what Python's hold, change.
inline constexpr int kFramesVersion = 1;

// With the body of each, for E episodes. Arrays are episode-major doubles,
// unless said otherwise.
enum class FrameKind : uint32_t {
  // From the server.
  kLoad,   // The configuration. `flag`: the worker before this one broke.
  kStart,  // E uint64 seeds, then E x (any feeds, and n starts or none).
  kStep,   // E x inputs. Those of episodes that have stopped mean nothing.
  // E bytes, 0 for each episode that is over, whoever ended it. It comes before
  // any further step, and has no reply. All 0 ends the batch.
  kStop,
  // From the worker.
  kLoaded,   // The greeting.
  kRefused,  // Why the plant can't be loaded.
  kWorking,  // Nothing. Sent between episodes, so that slow isn't hung.
  // E x outputs, E costs, E bytes that are each an Ending, and the cause of any
  // failure. `flag`: this worker should be replaced.
  kResult,

  // Only for a worker that runs rollouts by itself. From the server:
  kPlant,    // A WiredPlant, before any kRollout. It has no reply.
  kRollout,  // A RolloutRequest message. Starts its episodes.
  kResume,   // Nothing. Asks for a few milliseconds of steps.
  kAbandon,  // Nothing. It has no reply.
  // From the worker, with `flag` as in kResult. It may also send kRefused.
  kPaused,     // Nothing.
  kRolledOut,  // A RolloutResponse message.
};

struct FrameHeader {
  FrameKind kind = FrameKind::kWorking;
  uint32_t batch = 0;  // A worker holds several at once.
  uint32_t episodes = 0;
  uint32_t outputs = 0;  // For each episode.
  uint32_t flag = 0;
  uint32_t body_bytes = 0;  // Set by WriteFrame.
};

struct Frame {
  FrameHeader header;
  std::string body;

  template <typename Values>
  void Append(const Values& values) {
    const auto bytes = std::as_bytes(std::span(values));
    body.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }
};

// Fills `values` from the front of `bytes`, which must hold that many.
template <typename Values>
void TakeValues(std::string_view& bytes, Values& values) {
  const auto to = std::as_writable_bytes(std::span(values));
  bytes.remove_prefix(
      bytes.copy(reinterpret_cast<char*>(to.data()), to.size()));
}

// Asked each time that the socket's timeout passes. False gives up.
using KeepWaiting = absl::FunctionRef<bool()>;

// Each gives false if the peer is gone, or the wait was given up.
bool WriteFrame(int socket, const Frame& frame, KeepWaiting keep_waiting);
bool ReadFrame(int socket, Frame& frame, KeepWaiting keep_waiting);

}  // namespace nlq
