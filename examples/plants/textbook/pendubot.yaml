# Two links balanced upright by a motor at the shoulder alone, with noisy speed sensors.
states: [q1, q2, w1, w2]
actions: [torque]
basis: ["sin(q1) - q1"]
horizon: 150
initial_state:
  gaussian: [0.04, 0.025, 0.05, 0.05]
Q: [10, 10, 0.1, 0.1]
R: 0.5
measurement_noise_std: [0, 0, 0.01, 0.01]
parameters: {a: 0.09, b: 0.025, c: 0.03, g1: 2.8, g2: 1.0}
dt: 0.015
derivatives:
  - "w1"
  - "w2"
  - "(c*(torque - b*sin(q1 - q2)*w2^2 + g1*sin(q1)) - b*cos(q1 - q2)*(b*sin(q1 - q2)*w1^2 + g2*sin(q2)))/(a*c - (b*cos(q1 - q2))^2)"
  - "(a*(b*sin(q1 - q2)*w1^2 + g2*sin(q2)) - b*cos(q1 - q2)*(torque - b*sin(q1 - q2)*w2^2 + g1*sin(q1)))/(a*c - (b*cos(q1 - q2))^2)"
