# A two-link arm under gravity, with a trim that falls short of holding it.
states: [q1, q2, w1, w2]
actions: [shoulder, elbow]
basis: ["1", "cos(q1)", "cos(q1 + q2)", "w1^2*sin(q2)"]
horizon: 80
setpoint: [0.6, 0.9, 0, 0]
trim: [7, 0]
initial_state:
  box: [0.7, 0.7, 1, 1]
Q: [20, 20, 0.5, 0.5]
R: [0.02, 0.05]
action_limit: [35, 15]
parameters: {a: 0.75, b: 0.25, c: 0.25, g1: 9.81, g2: 4.905}
dt: 0.025
derivatives:
  - "w1"
  - "w2"
  - "(c*(shoulder + b*sin(q2)*w2*(2*w1 + w2) - g1*cos(q1) - g2*cos(q1 + q2)) - (c + b*cos(q2))*(elbow - b*sin(q2)*w1^2 - g2*cos(q1 + q2)))/(c*(a - c) - (b*cos(q2))^2)"
  - "((a + 2*b*cos(q2))*(elbow - b*sin(q2)*w1^2 - g2*cos(q1 + q2)) - (c + b*cos(q2))*(shoulder + b*sin(q2)*w2*(2*w1 + w2) - g1*cos(q1) - g2*cos(q1 + q2)))/(c*(a - c) - (b*cos(q2))^2)"
