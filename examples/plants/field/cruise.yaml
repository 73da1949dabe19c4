# A car holds 25 m/s on a slope that it can't see, with a lagging engine and an unknown load.
actions: [throttle]
parameters:
  mass: {uniform: [1200, 1800]}
signals:
  slope: {steps: [-0.025, 0.025], every: 16.7}
derivatives:
  speed: (2200*engine - 0.9*speed^2 - 200)/mass - 9.81*slope
  engine: (throttle - engine)/0.6
outputs: [speed]
measurement_noise_std: 0.02
dt: 0.2
horizon: 200
setpoint: [25, 0.35]
trim: 0.35
action_limit: {min: 0, max: 1}
initial_state: {gaussian: [0.5, 0]}
cost: (speed - 25)^2 + 30*change(throttle)^2
