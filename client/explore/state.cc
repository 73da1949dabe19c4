#include "client/explore/state.h"

#include "client/learn/json_matrices.h"
#include "client/learn/json_types.h"

namespace nlq {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Scaling, centre, size)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Network, input, output, hidden, activation,
                                   weights)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Coordinates::Angle, first, second, per_unit)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Coordinates, plain, angles)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModelNetworks, members, ending)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ActorCritic, policy, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Evolution::Member, weights, cost)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Evolution, form, elite, steps, spent)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TrackRecord, length, costs, lost)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ExploreState, phase, rounds, data,
                                   charges_excess, coordinates, model, learner,
                                   linear, iterate, best, record, calm, misled,
                                   borne_out, has_lost, unskilled_cost,
                                   evolution)

nlohmann::json ToJson(const ExploreState& state) { return state; }

ExploreState ExploreStateFromJson(const nlohmann::json& stored) {
  return stored.get<ExploreState>();
}

}  // namespace nlq
