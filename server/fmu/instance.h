#pragma once

#include <memory>

#include "common/episodes.h"
#include "server/fmu/library.h"
#include "server/fmu/port.h"

namespace nlq {

bool IsPlainInUri(unsigned char byte);

// One instance of an FMU, with the differences between the versions hidden.
// Errors are fit for clients: they name a function, and nothing of the model.
class FmuInstance {
 public:
  // The interface must outlive the instance.
  FmuInstance(const FmuInterface& interface,
              std::shared_ptr<FmuLibrary> library)
      : interface_(interface), library_(std::move(library)) {}
  FmuInstance(const FmuInstance&) = delete;
  FmuInstance& operator=(const FmuInstance&) = delete;
  // Makes only the calls that the standard still allows.
  ~FmuInstance();

  absl::Status Instantiate();
  absl::Status EnterInitialization();
  absl::Status ExitInitialization();
  // Gives kTerminated if the FMU asks to stop, and otherwise kRunning.
  absl::StatusOr<Ending> DoStep(double time, double size);
  absl::Status Set(Port& port) {
    return Access(library_->setters, port, "Set");
  }
  absl::Status Get(Port& port) {
    return Access(library_->getters, port, "Get");
  }

  // Model exchange.
  struct Sizes {
    size_t states;
    size_t indicators;
  };
  struct Update {
    bool again = false;  // Whether it needs an event, or one more round of it.
    bool terminate = false;
    double next_event = 0;
  };
  absl::StatusOr<Sizes> GetSizes();
  absl::Status GetStates(std::span<double> states, std::span<double> nominals);
  absl::Status Place(double time, std::span<double> states);
  absl::Status GetRates(std::span<double> rates);
  absl::Status GetIndicators(std::span<double> indicators);
  absl::StatusOr<Update> CompleteStep();
  absl::Status EnterEventMode();
  absl::StatusOr<Update> UpdateDiscreteStates();
  absl::Status EnterContinuousTime();

  const FmuInterface& interface() const { return interface_; }
  bool corrupted() const { return library_->corrupted; }
  // Whether it is initialised, and has had nothing worse than a discard.
  bool usable() const { return needs_terminate_; }

 private:
  absl::Status Access(const FmuLibrary::ByType& functions, Port& port,
                      const char* name);
  absl::Status Transfer(const char* name, FmiVector function,
                        std::span<double> values);
  void LogOnlyTrouble();
  absl::Status Check(const char* function, FmiStatus status);

  const FmuInterface& interface_;
  std::shared_ptr<FmuLibrary> library_;
  std::string resources_;  // Lives this long since some FMUs keep the pointer.
  void* handle_ = nullptr;
  bool needs_terminate_ = false;
};

}  // namespace nlq
