# An exothermic stirred tank, held at its unstable steady state by a cooling jacket.
states: [concentration, temperature]
actions: [coolant]
basis: ["(temperature - 350)^2", "(temperature - 350)*(concentration - 0.5)"]
horizon: 100
setpoint: [0.5, 350]
trim: [300]
initial_state:
  box: [0.1, 6]
Q: [100, 0.05]
R: 0.005
action_limit: {min: 250, max: 350}
noise_std: [0.001, 0.1]
parameters: {k0: 7.2e+10, activation: 8750, heat: 209.2, cooling: 2.092}
dt: 0.04
derivatives:
  - "1 - concentration - k0*exp(-activation/temperature)*concentration"
  - "350 - temperature + heat*k0*exp(-activation/temperature)*concentration + cooling*(coolant - temperature)"
