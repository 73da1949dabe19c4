# A tumbling satellite: Euler's equations, with Rodrigues parameters for the attitude.
states: [a1, a2, a3, w1, w2, w3]
actions: [t1, t2, t3]
basis: ["w2*w3", "w3*w1", "w1*w2"]
horizon: 120
initial_state:
  box: [0.4, 0.4, 0.4, 0.1, 0.1, 0.1]
Q: [1, 1, 1, 10, 10, 10]
R: 0.001
action_limit: 25
noise_std: [0, 0, 0, 0.0002, 0.0002, 0.0002]
parameters: {J1: 400, J2: 250, J3: 180}
dt: 0.5
derivatives:
  - "(w1 + a2*w3 - a3*w2 + a1*(a1*w1 + a2*w2 + a3*w3))/2"
  - "(w2 + a3*w1 - a1*w3 + a2*(a1*w1 + a2*w2 + a3*w3))/2"
  - "(w3 + a1*w2 - a2*w1 + a3*(a1*w1 + a2*w2 + a3*w3))/2"
  - "((J2 - J3)*w2*w3 + t1)/J1"
  - "((J3 - J1)*w3*w1 + t2)/J2"
  - "((J1 - J2)*w1*w2 + t3)/J3"
