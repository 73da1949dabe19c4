# A self-excited oscillator with a weak actuator, in strong noise.
states: [x, v]
actions: [force]
basis: ["x^2*v", "x^3"]
horizon: 120
initial_state: {gaussian: [1, 1]}
Q: [1, 0.5]
R: 0.3
action_limit: 3
noise_std: [0, 0.1]
parameters: {mu: 1}
dt: 0.08
derivatives: ["v", "mu*(1 - x^2)*v - x + force"]
