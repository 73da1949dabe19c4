#include "server/fmu/plan.h"

#include <nlohmann/json.hpp>

namespace nlq {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FmuValue, reference, type, numbers, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Selection::Place, variable, element)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Selection, variables, places)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FmuInterface, version, library, resources,
                                   token, one_instance, start_time, tolerance,
                                   trouble_categories, exchange, states,
                                   indicators)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Stretch, begin, end, rows)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FmuPlan, interface, dt, stretches, substeps,
                                   parameters, starts, start_states,
                                   resting_inputs, inputs, outputs)

// CBOR, unlike JSON, carries infinities and paths that aren't UTF-8.
std::string Serialise(const FmuPlan& plan) {
  std::string bytes;
  nlohmann::json::to_cbor(plan, bytes);
  return bytes;
}

FmuPlan DeserialiseFmuPlan(const std::string& bytes) {
  return nlohmann::json::from_cbor(bytes).get<FmuPlan>();
}

}  // namespace nlq
