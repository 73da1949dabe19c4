# A chemostat whose growth is inhibited by its own feed, kept from washing out.
states: [biomass, substrate]
actions: [dilution]
basis: ["(substrate - 1.5)^2", "(biomass - 1)*(substrate - 1.5)"]
horizon: 100
setpoint: [1.0, 1.5]
trim: [0.3008]
initial_state:
  box: [0.4, 1.0]
Q: [4, 1]
R: 30
action_limit: {min: 0, max: 0.6}
noise_std: [0.003, 0.01]
parameters: {rate: 0.53, km: 0.12, k1: 0.4545, feed: 4, conversion: 0.4}
dt: 0.2
derivatives:
  - "(rate*substrate/(km + substrate + k1*substrate^2) - dilution)*biomass"
  - "dilution*(feed - substrate) - rate*substrate/(km + substrate + k1*substrate^2)*biomass/conversion"
