# A positioning stage with a dead zone in its drive and Stribeck friction.
states: [x, v]
actions: [u]
basis: ["tanh(20*x)", "tanh(20*v)"]
horizon: 100
initial_state:
  box: [1, 0.5]
Q: [5, 0.2]
R: 0.05
action_limit: 6
noise_std: [0, 0.005]
dt: 0.04
substeps: 4
derivatives:
  - "v"
  - "u - max(-0.8, min(0.8, u)) - (0.4 + 0.5*exp(-(v/0.15)^2))*tanh(30*v) - 0.2*v"
