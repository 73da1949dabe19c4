#pragma once

#include <memory>
#include <string>

#include "common/plant.h"
#include "server/workers/frames.h"

namespace nlq {

// What answers a simulation's frames: a worker process or, for a rollout that
// runs in a worker, that worker's own model.
class WorkerLink {
 public:
  struct PassOn {
    void operator()(WorkerLink* link) const { link->EndTurn(); }
  };
  // The right to Send and Receive.
  using Turn = std::unique_ptr<WorkerLink, PassOn>;

  virtual ~WorkerLink() = default;

  // Null if it was cancelled.
  virtual Turn AwaitTurn(const Cancelled& cancelled) = 0;
  virtual void Send(const Frame& frame) = 0;
  // False if the worker is broken, or now breaks: it dies, is silent for
  // `seconds`, or works on for a cancelled call that has it to itself.
  virtual bool Receive(Frame& frame, double seconds,
                       const Cancelled& cancelled) = 0;
  // Sends a frame that has no reply, after the present turn if there is one.
  virtual void Post(Frame frame) = 0;

  // The first cause is kept. Clients may read it.
  virtual void Break(const std::string& cause) = 0;
  virtual std::string cause() const = 0;
  virtual void MarkSpent() = 0;

 private:
  virtual void EndTurn() = 0;
};

// Some of a batch's episodes, and who runs them.
struct WorkerShare {
  std::shared_ptr<WorkerLink> worker;
  int episodes;
};

}  // namespace nlq
