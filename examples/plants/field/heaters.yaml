# Two coupled heaters, each seen through a slow sensor. The room's temperature is unknown.
actions: [Q1, Q2]
parameters:
  room: {uniform: [19, 25]}
  start1: {uniform: [41, 49]}
  start2: {uniform: [35, 43]}
signals:
  want1: {steps: [41, 49], every: 417}
  want2: {steps: [36, 42], every: 417}
definitions:
  loss1: 0.01*(heater1 - room) + 5.1e-11*((heater1 + 273.15)^4 - (room + 273.15)^4)
  loss2: 0.01*(heater2 - room) + 5.1e-11*((heater2 + 273.15)^4 - (room + 273.15)^4)
  across: 0.004*(heater1 - heater2)
derivatives:
  heater1: (0.012*Q1 - loss1 - across)/2
  heater2: (0.011*Q2 - loss2 + across)/2
  T1: (heater1 - T1)/18
  T2: (heater2 - T2)/18
outputs: [T1, T2, want1, want2]
measurement_noise_std: [0.05, 0.05, 0, 0]
resolution: [0.32, 0.32, 0, 0]
dt: 5
horizon: 180
setpoint: [45, 39, 45, 39]
trim: [32, 22]
action_limit: {min: 0, max: 100}
initial_state: {heater1: start1, heater2: start2, T1: start1, T2: start2}
cost: (T1 - want1)^2 + (T2 - want2)^2 + 0.01*(change(Q1)^2 + change(Q2)^2)
