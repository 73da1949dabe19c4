// Lets nlohmann::json hold the types that every method's state is made of.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "client/learn/method.h"

// An empty optional is null.
template <typename Value>
struct nlohmann::adl_serializer<std::optional<Value>> {
  static void to_json(json& stored, const std::optional<Value>& value) {
    stored = value ? json(*value) : json();
  }
  static void from_json(const json& stored, std::optional<Value>& value) {
    value.reset();
    if (!stored.is_null()) value = stored.get<Value>();
  }
};

namespace nlq {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Memory, names, terms, update, start)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Policy, basis, gains, memory)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Estimate, mean, standard_error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RolloutResult, costs, endings, steps, states,
                                   actions, step_costs, failure)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Recording, policy, horizon, seeds, episodes)

}  // namespace nlq
