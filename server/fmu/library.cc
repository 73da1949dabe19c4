#include "server/fmu/library.h"

#include <absl/strings/match.h>
#include <dlfcn.h>

#include <climits>
#include <cstdio>
#include <filesystem>

namespace nlq {
namespace {

// An FMU from PythonFMU expects its host to hold a Python interpreter.
absl::Status LoadPython() {
  // NOLINTNEXTLINE(bugprone-command-processor): the command is a constant.
  FILE* python = popen(
      "python3 -c 'from sysconfig import get_config_vars as v; "
      "print(\"%(LIBDIR)s/libpython%(LDVERSION)s.so.1.0\" % v(), end=\"\")'",
      "r");
  std::string path(PATH_MAX, '\0');
  path.resize(python ? fread(path.data(), 1, path.size(), python) : 0);
  if (python != nullptr) pclose(python);
  if (path.empty()) return BadInput("it runs Python, and PATH has no python3");
  if (dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL)) return absl::OkStatus();
  return BadInput("it runs Python, whose library can't be loaded: ", dlerror());
}

absl::StatusOr<void*> Open(const std::filesystem::path& path) {
  if (void* handle = dlopen(path.c_str(), RTLD_NOW)) return handle;
  std::string cause = dlerror();
  if (absl::StrContains(cause, "symbol: Py") ||
      absl::StrContains(cause, "symbol: _Py")) {
    NLQ_RETURN_IF_ERROR(LoadPython());
    if (void* handle = dlopen(path.c_str(), RTLD_NOW)) return handle;
    cause = dlerror();
  }
  return BadInput("its library can't be loaded on this machine: ", cause);
}

std::string TypeName(FmuType type, int version) {
  if (version == 2 && type == FmuType::kFloat64) return "Real";
  if (version == 2 && type == FmuType::kInt32) return "Integer";
  return kFmuTypeNames[static_cast<size_t>(type)];
}

}  // namespace

void FmuLibrary::Unload::operator()(void* handle) const { dlclose(handle); }

absl::StatusOr<std::shared_ptr<FmuLibrary>> FmuLibrary::Load(
    const FmuPlan& plan) {
  const int version = plan.interface.version;
  NLQ_ASSIGN_OR_RETURN(void* const handle, Open(plan.interface.library));
  auto library = std::make_shared<FmuLibrary>();
  library->handle.reset(handle);
  absl::Status status;
  const auto find = [&]<typename Pointer>(const std::string& name,
                                          Pointer& to) {
    const std::string symbol = absl::StrCat("fmi", version, name);
    to = reinterpret_cast<Pointer>(dlsym(handle, symbol.c_str()));
    if (!to) status.Update(BadInput("its library has no function ", symbol));
  };
  // Small FMUs leave these out, and can do without.
  const auto try_find = [&]<typename Pointer>(const char* symbol, Pointer& to) {
    to = reinterpret_cast<Pointer>(dlsym(handle, symbol));
  };
  const bool exchange = plan.interface.exchange;
  if (version == 2) {
    find("Instantiate", library->instantiate2);
    find("SetupExperiment", library->setup_experiment2);
    find("EnterInitializationMode", library->enter_initialization2);
    try_find("fmi2SetDebugLogging", library->set_logging2);
    if (exchange) {
      find("NewDiscreteStates", library->update_states2);
      find("CompletedIntegratorStep", library->complete_step2);
      find("GetDerivatives", library->get_rates);
    } else {
      find("DoStep", library->do_step2);
      try_find("fmi2GetBooleanStatus", library->get_boolean_status2);
    }
  } else {
    find("EnterInitializationMode", library->enter_initialization3);
    try_find("fmi3SetDebugLogging", library->set_logging3);
    if (exchange) {
      find("InstantiateModelExchange", library->instantiate_exchange3);
      find("GetNumberOfContinuousStates", library->count_states3);
      find("GetNumberOfEventIndicators", library->count_indicators3);
      find("UpdateDiscreteStates", library->update_states3);
      find("CompletedIntegratorStep", library->complete_step3);
      find("GetContinuousStateDerivatives", library->get_rates);
    } else {
      find("InstantiateCoSimulation", library->instantiate3);
      find("DoStep", library->do_step3);
    }
  }
  if (exchange) {
    find("SetTime", library->set_time);
    find("EnterEventMode", library->enter_event_mode);
    find("EnterContinuousTimeMode", library->enter_continuous_time);
    find("SetContinuousStates", library->set_states);
    find("GetContinuousStates", library->get_states);
    find("GetNominalsOfContinuousStates", library->get_nominals);
    find("GetEventIndicators", library->get_indicators);
  }
  find("ExitInitializationMode", library->exit_initialization);
  find("Terminate", library->terminate);
  find("FreeInstance", library->free_instance);
  for (const Selection* selection :
       {&plan.parameters, &plan.starts, &plan.resting_inputs, &plan.outputs}) {
    const bool read = selection == &plan.outputs;
    ByType& functions = read ? library->getters : library->setters;
    for (const FmuValue& variable : selection->variables) {
      find((read ? "Get" : "Set") + TypeName(variable.type, version),
           functions[static_cast<size_t>(variable.type)]);
    }
  }
  NLQ_RETURN_IF_ERROR(status);
  return library;
}

}  // namespace nlq
