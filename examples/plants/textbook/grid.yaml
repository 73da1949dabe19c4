# Ten generators in a ring, each also tied to a stiff grid. Four have batteries.
states: [d0, d1, d2, d3, d4, d5, d6, d7, d8, d9, w0, w1, w2, w3, w4, w5, w6, w7, w8, w9]
actions: [p0, p3, p5, p8]
basis: ["sin(d0) - d0", "sin(d3) - d3", "sin(d5) - d5", "sin(d8) - d8"]
horizon: 100
initial_state: {box: 0.9}
Q: 1
R: 0.2
action_limit: 2
noise_std: [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0.02, 0.02, 0.02, 0.02, 0.02, 0.02, 0.02, 0.02, 0.02, 0.02]
dt: 0.12
derivatives:
  - "w0"
  - "w1"
  - "w2"
  - "w3"
  - "w4"
  - "w5"
  - "w6"
  - "w7"
  - "w8"
  - "w9"
  - "(p0 - 0.1*w0 - sin(d0) - 1.5*sin(d0 - d1) - 1.5*sin(d0 - d9))/1"
  - "(-0.1*w1 - sin(d1) - 1.5*sin(d1 - d2) - 1.5*sin(d1 - d0))/1.4"
  - "(-0.1*w2 - sin(d2) - 1.5*sin(d2 - d3) - 1.5*sin(d2 - d1))/0.8"
  - "(p3 - 0.1*w3 - sin(d3) - 1.5*sin(d3 - d4) - 1.5*sin(d3 - d2))/1.1"
  - "(-0.1*w4 - sin(d4) - 1.5*sin(d4 - d5) - 1.5*sin(d4 - d3))/0.9"
  - "(p5 - 0.1*w5 - sin(d5) - 1.5*sin(d5 - d6) - 1.5*sin(d5 - d4))/1.6"
  - "(-0.1*w6 - sin(d6) - 1.5*sin(d6 - d7) - 1.5*sin(d6 - d5))/1.2"
  - "(-0.1*w7 - sin(d7) - 1.5*sin(d7 - d8) - 1.5*sin(d7 - d6))/0.7"
  - "(p8 - 0.1*w8 - sin(d8) - 1.5*sin(d8 - d9) - 1.5*sin(d8 - d7))/1"
  - "(-0.1*w9 - sin(d9) - 1.5*sin(d9 - d0) - 1.5*sin(d9 - d8))/1.3"
