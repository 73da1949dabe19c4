# A steel ball held 10 mm under a magnet, through the lag of its coil.
states: [gap, speed, current]
actions: [volts]
basis: ["(gap - 0.01)^2", "(gap - 0.01)*(current - 0.8)"]
horizon: 150
setpoint: [0.01, 0, 0.8]
trim: [8]
initial_state:
  box: [0.002, 0.02, 0.05]
Q: [1.0e+6, 100, 1]
R: 0.01
action_limit: {min: 0, max: 24}
noise_std: [0, 0.0002, 0]
parameters: {g: 9.81, R_coil: 10, L: 0.08}
dt: 0.002
derivatives:
  - "speed"
  - "g - g*(current/0.8)^2*(0.01/gap)^2"
  - "(volts - R_coil*current)/L"
