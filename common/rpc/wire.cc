#include "common/rpc/wire.h"

#include <algorithm>
#include <type_traits>
#include <utility>

#include "common/text.h"

namespace nlq {
namespace {

using google::protobuf::RepeatedField;

template <typename Value>
std::span<const Value> View(const RepeatedField<Value>& field) {
  return {field.data(), static_cast<size_t>(field.size())};
}

template <typename Field>
auto ToVector(const Field& field) {
  return std::vector<typename Field::value_type>(field.begin(), field.end());
}

// Room for `size` values, left unset, which spares a pass over a large array.
template <typename Value>
Value* Allocate(RepeatedField<Value>& field, size_t size) {
  field.Clear();
  field.Reserve(static_cast<int>(size));
  return field.AddNAlreadyReserved(static_cast<int>(size));
}

template <typename Values, typename Value>
void Copy(const Values& values, RepeatedField<Value>* field) {
  Value* to = Allocate(*field, values.size());
  if constexpr (std::is_same_v<typename Values::value_type, Value>) {
    // GCC makes a memmove of a copy between pointers, but not from a span.
    std::copy_n(values.data(), values.size(), to);
  } else {
    std::ranges::transform(
        values, to, [](auto value) { return static_cast<Value>(value); });
  }
}

// It ends up in errors and checkpoints, so a long one is cut.
std::string ReadFailure(const std::string& text) {
  constexpr size_t kMostBytes = 2000;
  return Printable(text.substr(0, kMostBytes));
}

absl::StatusOr<Ending> ReadEnding(int value) {
  if (!v1::Ending_IsValid(value)) return BadInput("unknown ending ", value);
  return static_cast<Ending>(value);
}

absl::Status ReadEndings(const v1::StepResponse& message,
                         Observation& observation) {
  const size_t episodes = observation.endings.size();
  NLQ_RETURN_IF_ERROR(ExpectSize("endings", episodes, message.endings_size()));
  NLQ_RETURN_IF_ERROR(ExpectSize("steps", episodes, message.steps_size()));
  for (int e = 0; e < message.endings_size(); ++e) {
    if (observation.endings[e] != Ending::kRunning) continue;
    NLQ_ASSIGN_OR_RETURN(const Ending ending, ReadEnding(message.endings(e)));
    if (ending == Ending::kRunning) continue;
    if (std::cmp_not_equal(message.steps(e), observation.time)) {
      return BadInput("steps: expected ", observation.time,
                      " for an episode that has just ended, got ",
                      message.steps(e));
    }
    observation.endings[e] = ending;
    observation.steps[e] = observation.time;
    --observation.running;
  }
  return absl::OkStatus();
}

}  // namespace

grpc::Status ToWire(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()),
          std::string(status.message())};
}

absl::Status FromWire(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()),
          status.error_message()};
}

void ToWire(const Description& plant, v1::DescribeResponse& message) {
  message.set_protocol_version(kProtocolVersion);
  message.set_plant_id(plant.plant_id);
  message.set_name(plant.name);
  message.mutable_states()->Assign(plant.states.begin(), plant.states.end());
  message.mutable_actions()->Assign(plant.actions.begin(), plant.actions.end());
  message.mutable_basis()->Assign(plant.basis.begin(), plant.basis.end());
  message.set_horizon(plant.horizon);
  message.set_dt(plant.dt);
  Copy(plant.setpoint, message.mutable_setpoint());
  Copy(plant.trim, message.mutable_trim());
  Copy(plant.action_limit.min, message.mutable_action_min());
  Copy(plant.action_limit.max, message.mutable_action_max());
  Copy(plant.state_limit.min, message.mutable_state_min());
  Copy(plant.state_limit.max, message.mutable_state_max());
  message.set_replayable(plant.replayable);
  message.set_max_episodes(plant.max_episodes);
  message.set_accepts_starts(plant.accepts_starts);
  message.set_has_rollout(plant.has_rollout);
  message.set_has_memory(plant.has_memory);
  message.set_has_perturbation(plant.has_perturbation);
  Copy(plant.angles, message.mutable_angles());
}

absl::StatusOr<Description> FromWire(const v1::DescribeResponse& message) {
  if (message.protocol_version() != kProtocolVersion) {
    return BadInput("it speaks protocol version ", message.protocol_version(),
                    ", and this program speaks version ", kProtocolVersion);
  }
  Description plant{.plant_id = message.plant_id(),
                    .name = message.name(),
                    .states = ToVector(message.states()),
                    .actions = ToVector(message.actions()),
                    .basis = ToVector(message.basis()),
                    .horizon = static_cast<int>(message.horizon()),
                    .dt = message.dt(),
                    .setpoint = ToVector(message.setpoint()),
                    .trim = ToVector(message.trim()),
                    .action_limit = {ToVector(message.action_min()),
                                     ToVector(message.action_max())},
                    .state_limit = {ToVector(message.state_min()),
                                    ToVector(message.state_max())},
                    .replayable = message.replayable(),
                    .max_episodes = static_cast<int>(message.max_episodes()),
                    .accepts_starts = message.accepts_starts(),
                    .has_rollout = message.has_rollout(),
                    .has_memory = message.has_memory(),
                    .angles = ToVector(message.angles()),
                    .has_perturbation = message.has_perturbation()};
  NLQ_RETURN_IF_ERROR(Complete(plant));
  return plant;
}

void ToWire(const StartRequest& request, v1::Start& message) {
  Copy(request.seeds, message.mutable_seeds());
  message.set_horizon(request.horizon);
  Copy(request.starts, message.mutable_starts());
}

StartRequest FromWire(const v1::Start& message) {
  return {View(message.seeds()), static_cast<int>(message.horizon()),
          View(message.starts())};
}

void ToWire(const Memory& memory, v1::Memory& message) {
  message.mutable_names()->Assign(memory.names.begin(), memory.names.end());
  message.mutable_terms()->Assign(memory.terms.begin(), memory.terms.end());
  Copy(memory.update, message.mutable_update());
  Copy(memory.start, message.mutable_start());
}

void ToWire(const RolloutRequest& request, v1::RolloutRequest& message) {
  ToWire(request.start, *message.mutable_start());
  message.mutable_basis()->Assign(request.basis.begin(), request.basis.end());
  Copy(request.gains, message.mutable_gains());
  Copy(request.excitation, message.mutable_excitation());
  message.set_record(request.record);
  message.set_perturbation(request.perturbation);
  if (request.HasMemory()) ToWire(*request.memory, *message.mutable_memory());
}

RolloutRequest FromWire(const v1::RolloutRequest& message, Policy& structure) {
  const v1::Memory& memory = message.memory();
  structure.basis = ToVector(message.basis());
  structure.memory = {ToVector(memory.names()), ToVector(memory.terms()),
                      ToVector(memory.update()), ToVector(memory.start())};
  return {FromWire(message.start()),  structure.basis,  View(message.gains()),
          View(message.excitation()), message.record(), &structure.memory,
          message.perturbation()};
}

void ToWire(const Tiles& tiles, RepeatedField<double>& field) {
  const size_t size = static_cast<size_t>(tiles.rows()) * tiles.episodes();
  tiles.Write({Allocate(field, size), size});
}

absl::Status FromWire(const char* what, const RepeatedField<double>& field,
                      Tiles& tiles) {
  NLQ_RETURN_IF_ERROR(
      ExpectSize(what, static_cast<size_t>(tiles.rows()) * tiles.episodes(),
                 field.size()));
  tiles.Read(View(field));
  return absl::OkStatus();
}

void ToWire(const Observation& observation, v1::StepResponse& message) {
  message.Clear();
  ToWire(observation.states, *message.mutable_states());
  if (observation.time > 0) ToWire(observation.costs, *message.mutable_costs());
  const int episodes = observation.states.episodes();
  if (observation.running == episodes) return;
  Copy(observation.endings, message.mutable_endings());
  Copy(observation.steps, message.mutable_steps());
  for (int e = 0; e < episodes; ++e) {
    if (observation.endings[e] == Ending::kRunning) {
      message.set_steps(e, observation.time);
    }
  }
  message.set_failure(observation.failure);
}

absl::Status FromWire(const v1::StepResponse& message, int horizon,
                      Observation& observation) {
  NLQ_RETURN_IF_ERROR(FromWire("states", message.states(), observation.states));
  if (observation.time > 0) {
    NLQ_RETURN_IF_ERROR(FromWire("costs", message.costs(), observation.costs));
  }
  if (!message.endings().empty()) {
    NLQ_RETURN_IF_ERROR(ReadEndings(message, observation));
  }
  if (!message.failure().empty())
    observation.failure = ReadFailure(message.failure());
  if (observation.time >= horizon && observation.running > 0) {
    return BadInput("endings: ", observation.running,
                    " episodes go on past the horizon of ", horizon);
  }
  return absl::OkStatus();
}

void ToWire(const RolloutResult& result, v1::RolloutResponse& message,
            bool brief) {
  Copy(result.costs, message.mutable_costs());
  if (!brief || std::ranges::count(result.endings, Ending::kHorizon) <
                    result.episodes()) {
    Copy(result.endings, message.mutable_endings());
    Copy(result.steps, message.mutable_steps());
  }
  Copy(result.states, message.mutable_states());
  Copy(result.actions, message.mutable_actions());
  Copy(result.step_costs, message.mutable_step_costs());
  message.set_failure(result.failure);
}

absl::StatusOr<RolloutResult> FromWire(const v1::RolloutResponse& message,
                                       const RolloutRequest& request,
                                       const Description& plant, bool brief) {
  const size_t episodes = request.start.seeds.size();
  const size_t listed = brief && message.endings().empty() ? 0 : episodes;
  const size_t recorded = request.record ? episodes : 0;
  const size_t steps = recorded * request.start.horizon;
  for (const absl::Status& status :
       {ExpectSize("costs", episodes, message.costs_size()),
        ExpectSize("endings", listed, message.endings_size()),
        ExpectSize("steps", listed, message.steps_size()),
        ExpectSize("states", (steps + recorded) * plant.n(),
                   message.states_size()),
        ExpectSize("actions", steps * plant.p(), message.actions_size()),
        ExpectSize("step_costs", steps, message.step_costs_size())}) {
    NLQ_RETURN_IF_ERROR(status);
  }
  RolloutResult result{.costs = ToVector(message.costs()),
                       .endings = std::vector(episodes, Ending::kHorizon),
                       .steps = std::vector(episodes, request.start.horizon),
                       .states = ToVector(message.states()),
                       .actions = ToVector(message.actions()),
                       .step_costs = ToVector(message.step_costs()),
                       .failure = ReadFailure(message.failure())};
  for (int e = 0; e < message.endings_size(); ++e) {
    const int ending = message.endings(e);
    if (ending <= v1::ENDING_RUNNING || ending > v1::Ending_MAX ||
        std::cmp_greater(message.steps(e), request.start.horizon)) {
      return BadInput("episode ", e, " reports ending ", ending, " after ",
                      message.steps(e), " of ", request.start.horizon,
                      " steps");
    }
    result.endings[e] = static_cast<Ending>(ending);
    result.steps[e] = static_cast<int>(message.steps(e));
  }
  return result;
}

}  // namespace nlq
