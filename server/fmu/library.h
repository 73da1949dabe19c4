// The part of the FMI 2.0 and 3.0 C interfaces that nlq needs.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "common/status.h"
#include "server/fmu/plan.h"

namespace nlq {

enum class FmiStatus : int { kOk, kWarning, kDiscard, kError, kFatal };

struct Fmi2Callbacks {
  void (*log)(void* environment, const char* instance, FmiStatus status,
              const char* category, const char* format, ...);
  void* (*allocate)(size_t count, size_t size);
  void (*free)(void* memory);
  void* step_finished;
  void* environment;
};
using Fmi3Log = void (*)(void* environment, FmiStatus status,
                         const char* category, const char* message);

struct Fmi2EventInfo {
  int again;
  int terminate;
  int nominals_changed;
  int values_changed;
  int has_next_event;
  double next_event;
};

// Reads or writes all of a model's states, their rates or its indicators.
using FmiVector = FmiStatus (*)(void* instance, double* values, size_t count);

// A getter or a setter. FMI 3.0's are also told the number of values.
using Fmi2Access = FmiStatus (*)(void* instance, const uint32_t* references,
                                 size_t count, void* values);
using Fmi3Access = FmiStatus (*)(void* instance, const uint32_t* references,
                                 size_t count, void* values, size_t size);

// An FMU's loaded code. Only its own version's and interface's functions are
// set.
struct FmuLibrary {
  struct Unload {
    void operator()(void* handle) const;
  };
  using ByType = std::array<void*, std::size(kFmuTypeNames)>;

  // An error names a function that the plan needs and the library lacks.
  static absl::StatusOr<std::shared_ptr<FmuLibrary>> Load(const FmuPlan& plan);

  std::unique_ptr<void, Unload> handle;
  // After a fatal error, no function may be called on any instance.
  bool corrupted = false;

  void* (*instantiate2)(const char* name, int kind, const char* guid,
                        const char* resource_uri, const Fmi2Callbacks*,
                        int visible, int logging) = nullptr;
  FmiStatus (*setup_experiment2)(void*, int has_tolerance, double tolerance,
                                 double start, int has_stop,
                                 double stop) = nullptr;
  FmiStatus (*enter_initialization2)(void*) = nullptr;
  FmiStatus (*do_step2)(void*, double time, double size,
                        int no_going_back) = nullptr;
  FmiStatus (*get_boolean_status2)(void*, int kind, int* value) = nullptr;

  void* (*instantiate3)(const char* name, const char* token,
                        const char* resource_path, bool visible, bool logging,
                        bool event_mode, bool early_return,
                        const uint32_t* intermediate, size_t count,
                        void* environment, Fmi3Log log,
                        void* intermediate_update) = nullptr;
  FmiStatus (*enter_initialization3)(void*, bool has_tolerance,
                                     double tolerance, double start,
                                     bool has_stop, double stop) = nullptr;
  FmiStatus (*do_step3)(void*, double time, double size, bool no_going_back,
                        bool* event, bool* terminate, bool* returned_early,
                        double* reached) = nullptr;

  void* (*instantiate_exchange3)(const char* name, const char* token,
                                 const char* resource_path, bool visible,
                                 bool logging, void* environment,
                                 Fmi3Log log) = nullptr;
  FmiStatus (*count_states3)(void*, size_t*) = nullptr;
  FmiStatus (*count_indicators3)(void*, size_t*) = nullptr;
  FmiStatus (*update_states2)(void*, Fmi2EventInfo*) = nullptr;
  FmiStatus (*update_states3)(void*, bool* again, bool* terminate,
                              bool* nominals_changed, bool* values_changed,
                              bool* has_next_event,
                              double* next_event) = nullptr;
  FmiStatus (*complete_step2)(void*, int no_going_back, int* event,
                              int* terminate) = nullptr;
  FmiStatus (*complete_step3)(void*, bool no_going_back, bool* event,
                              bool* terminate) = nullptr;
  FmiStatus (*set_time)(void*, double time) = nullptr;
  FmiStatus (*enter_event_mode)(void*) = nullptr;
  FmiStatus (*enter_continuous_time)(void*) = nullptr;
  FmiVector set_states = nullptr;
  FmiVector get_states = nullptr;
  FmiVector get_nominals = nullptr;
  FmiVector get_rates = nullptr;
  FmiVector get_indicators = nullptr;

  FmiStatus (*set_logging2)(void*, int on, size_t count,
                            const char* const* categories) = nullptr;
  FmiStatus (*set_logging3)(void*, bool on, size_t count,
                            const char* const* categories) = nullptr;
  FmiStatus (*exit_initialization)(void*) = nullptr;
  FmiStatus (*terminate)(void*) = nullptr;
  void (*free_instance)(void*) = nullptr;
  ByType getters = {};
  ByType setters = {};
};

}  // namespace nlq
