#include "server/plant_spec.h"

namespace nlq {

Description PlantSpec::Published() const {
  Description plant = description;
  plant.states = sensors.names;
  plant.setpoint = sensors.setpoint;
  plant.angles = sensors.angles;
  plant.basis = sensors.basis;
  plant.state_limit = Bounds::Unlimited(plant.n());
  for (int i = 0; i < plant.n(); ++i) {
    const std::optional<int> state = sensors.states[i];
    if (!state) continue;
    plant.state_limit.min[i] = description.state_limit.min[*state];
    plant.state_limit.max[i] = description.state_limit.max[*state];
  }
  // A client's start gives the outputs, which must then be the states.
  if (sensors.outputs) plant.accepts_starts = false;
  return plant;
}

}  // namespace nlq
