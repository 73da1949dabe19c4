// FmuInstance's calls for model exchange.
#include <cmath>

#include "server/fmu/instance.h"

namespace nlq {

absl::StatusOr<FmuInstance::Sizes> FmuInstance::GetSizes() {
  Sizes sizes{interface_.states, interface_.indicators};
  if (interface_.version == 2) return sizes;
  NLQ_RETURN_IF_ERROR(Check("GetNumberOfContinuousStates",
                            library_->count_states3(handle_, &sizes.states)));
  NLQ_RETURN_IF_ERROR(
      Check("GetNumberOfEventIndicators",
            library_->count_indicators3(handle_, &sizes.indicators)));
  return sizes;
}

absl::Status FmuInstance::Transfer(const char* name, FmiVector function,
                                   std::span<double> values) {
  if (values.empty()) return absl::OkStatus();
  return Check(name, function(handle_, values.data(), values.size()));
}

absl::Status FmuInstance::GetStates(std::span<double> states,
                                    std::span<double> nominals) {
  NLQ_RETURN_IF_ERROR(
      Transfer("GetContinuousStates", library_->get_states, states));
  return Transfer("GetNominalsOfContinuousStates", library_->get_nominals,
                  nominals);
}

absl::Status FmuInstance::Place(double time, std::span<double> states) {
  NLQ_RETURN_IF_ERROR(Check("SetTime", library_->set_time(handle_, time)));
  return Transfer("SetContinuousStates", library_->set_states, states);
}

absl::Status FmuInstance::GetRates(std::span<double> rates) {
  return Transfer(interface_.version == 2 ? "GetDerivatives"
                                          : "GetContinuousStateDerivatives",
                  library_->get_rates, rates);
}

absl::Status FmuInstance::GetIndicators(std::span<double> indicators) {
  return Transfer("GetEventIndicators", library_->get_indicators, indicators);
}

absl::Status FmuInstance::EnterEventMode() {
  return Check("EnterEventMode", library_->enter_event_mode(handle_));
}

absl::Status FmuInstance::EnterContinuousTime() {
  return Check("EnterContinuousTimeMode",
               library_->enter_continuous_time(handle_));
}

absl::StatusOr<FmuInstance::Update> FmuInstance::UpdateDiscreteStates() {
  if (interface_.version == 2) {
    Fmi2EventInfo info = {};
    NLQ_RETURN_IF_ERROR(
        Check("NewDiscreteStates", library_->update_states2(handle_, &info)));
    return Update{info.again != 0, info.terminate != 0,
                  info.has_next_event != 0 ? info.next_event : HUGE_VAL};
  }
  Update update;
  bool nominals_changed = false, values_changed = false, has_next_event = false;
  NLQ_RETURN_IF_ERROR(
      Check("UpdateDiscreteStates",
            library_->update_states3(handle_, &update.again, &update.terminate,
                                     &nominals_changed, &values_changed,
                                     &has_next_event, &update.next_event)));
  if (!has_next_event) update.next_event = HUGE_VAL;
  return update;
}

absl::StatusOr<FmuInstance::Update> FmuInstance::CompleteStep() {
  Update update;
  int event = 0, terminate = 0;
  NLQ_RETURN_IF_ERROR(
      Check("CompletedIntegratorStep",
            interface_.version == 2
                ? library_->complete_step2(handle_, 1, &event, &terminate)
                : library_->complete_step3(handle_, true, &update.again,
                                           &update.terminate)));
  update.again |= event != 0;
  update.terminate |= terminate != 0;
  return update;
}

}  // namespace nlq
