#include "server/fmu/instance.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>

#include <cstdlib>

#include "server/fmu/log.h"

namespace nlq {
namespace {

constexpr int kFmi2Terminated = 3;
constexpr Fmi2Callbacks kCallbacks = {LogFmi2, std::calloc, std::free};

std::string FileUri(const std::string& path) {
  std::string uri = "file://";
  for (const unsigned char byte : path) {
    uri += IsPlainInUri(byte) ? std::string(1, byte)
                              : absl::StrFormat("%%%02X", byte);
  }
  return uri;
}

}  // namespace

bool IsPlainInUri(unsigned char byte) {
  return absl::ascii_isalnum(byte) ||
         std::string_view("/-._~").find(static_cast<char>(byte)) !=
             std::string::npos;
}

FmuInstance::~FmuInstance() {
  if (needs_terminate_ && !corrupted()) {
    Check("Terminate", library_->terminate(handle_)).IgnoreError();
  }
  if (handle_ != nullptr && !corrupted()) library_->free_instance(handle_);
}

absl::Status FmuInstance::Check(const char* function, FmiStatus status) {
  if (status == FmiStatus::kOk || status == FmiStatus::kWarning) {
    return absl::OkStatus();
  }
  if (status != FmiStatus::kDiscard) needs_terminate_ = false;
  if (status == FmiStatus::kFatal) library_->corrupted = true;
  return Failure("the FMU's fmi", interface_.version, function, " returned ",
                 status == FmiStatus::kDiscard ? "Discard"
                 : status == FmiStatus::kFatal ? "Fatal"
                                               : "Error",
                 "; see the server's log");
}

absl::Status FmuInstance::Instantiate() {
  const char* token = interface_.token.c_str();
  if (interface_.version == 2) {
    resources_ = FileUri(interface_.resources);
    handle_ =
        library_->instantiate2("plant", /*kind=*/interface_.exchange ? 0 : 1,
                               token, resources_.c_str(), &kCallbacks,
                               /*visible=*/0, /*logging=*/1);
  } else if (resources_ = interface_.resources + "/"; interface_.exchange) {
    handle_ = library_->instantiate_exchange3(
        "plant", token, resources_.c_str(), /*visible=*/false,
        /*logging=*/true, nullptr, LogFmi3);
  } else {
    handle_ = library_->instantiate3(
        "plant", token, resources_.c_str(), /*visible=*/false,
        /*logging=*/true, /*event_mode=*/false, /*early_return=*/false, nullptr,
        0, nullptr, LogFmi3, nullptr);
  }
  if (handle_ == nullptr) {
    return Failure("the FMU can't be instantiated; see the server's log");
  }
  LogOnlyTrouble();
  return absl::OkStatus();
}

// With logging off an FMU may not even report an error, and with all of it on
// it may write a line for each call. If it refuses the choice, it logs more.
void FmuInstance::LogOnlyTrouble() {
  std::vector<const char*> names;
  for (const std::string& name : interface_.trouble_categories) {
    names.push_back(name.c_str());
  }
  if (names.empty()) return;
  if (library_->set_logging2 != nullptr) {
    library_->set_logging2(handle_, 1, names.size(), names.data());
  } else if (library_->set_logging3 != nullptr) {
    library_->set_logging3(handle_, true, names.size(), names.data());
  }
}

absl::Status FmuInstance::EnterInitialization() {
  const double tolerance = interface_.tolerance;
  const double start = interface_.start_time;
  if (interface_.version == 3) {
    return Check("EnterInitializationMode",
                 library_->enter_initialization3(handle_, tolerance > 0,
                                                 tolerance, start, false, 0));
  }
  NLQ_RETURN_IF_ERROR(Check(
      "SetupExperiment", library_->setup_experiment2(handle_, tolerance > 0,
                                                     tolerance, start, 0, 0)));
  return Check("EnterInitializationMode",
               library_->enter_initialization2(handle_));
}

absl::Status FmuInstance::ExitInitialization() {
  absl::Status status =
      Check("ExitInitializationMode", library_->exit_initialization(handle_));
  needs_terminate_ = status.ok();
  return status;
}

absl::StatusOr<Ending> FmuInstance::DoStep(double time, double size) {
  FmiStatus status = FmiStatus::kOk;
  bool stop = false;
  if (interface_.version == 2) {
    status = library_->do_step2(handle_, time, size, 1);
    int terminated = 0;
    stop = status == FmiStatus::kDiscard && library_->get_boolean_status2 &&
           library_->get_boolean_status2(handle_, kFmi2Terminated,
                                         &terminated) <= FmiStatus::kWarning &&
           terminated != 0;
  } else {
    bool event = false;
    bool returned_early = false;
    double reached = time;
    status = library_->do_step3(handle_, time, size, true, &event, &stop,
                                &returned_early, &reached);
  }
  if (stop && status <= FmiStatus::kDiscard) return Ending::kTerminated;
  NLQ_RETURN_IF_ERROR(Check("DoStep", status));
  return Ending::kRunning;
}

absl::Status FmuInstance::Access(const FmuLibrary::ByType& functions,
                                 Port& port, const char* name) {
  for (Port::Group& group : port.groups()) {
    void* function = functions[static_cast<size_t>(group.type)];
    const uint32_t* references = group.references.data();
    const size_t count = group.references.size();
    NLQ_RETURN_IF_ERROR(
        Check(name, interface_.version == 2
                        ? reinterpret_cast<Fmi2Access>(function)(
                              handle_, references, count, group.values.data())
                        : reinterpret_cast<Fmi3Access>(function)(
                              handle_, references, count, group.values.data(),
                              group.size)));
  }
  return absl::OkStatus();
}

}  // namespace nlq
