# A motor with an encoder drives a load through a spring. The load's inertia varies by 30% between
# units.
actions: [volts]
parameters:
  inertia: {uniform: [0.0021, 0.0039]}
  torque: {uniform: [-0.02, 0.02]}
  start: {uniform: [-0.3, 0.3]}
signals:
  want: {steps: [-0.4, 0.4], every: 0.833}
definitions:
  twist: 2.5*(angle - load) + 0.004*(speed - load_speed)
derivatives:
  angle: speed
  speed: (0.04*volts - 0.006*speed - twist)/0.002
  load: load_speed
  load_speed: (twist - 0.001*load_speed - torque)/inertia
outputs: [angle, want]
resolution: [0.0031, 0]
dt: 0.01
horizon: 150
action_limit: 12
initial_state: {angle: start, load: start}
cost: 100*(load - want)^2 + 0.02*volts^2
