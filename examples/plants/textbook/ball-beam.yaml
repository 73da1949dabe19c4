# A ball rolling on a beam that a torque tilts.
states: [r, v, angle, rate]
actions: [torque]
basis: ["r*rate^2", "r^2*rate", "sin(angle) - angle"]
horizon: 150
initial_state:
  box: [0.5, 0.3, 0.15, 0.3]
Q: [10, 1, 1, 0.1]
R: 0.5
parameters: {m: 0.3, J: 0.1, g: 9.81}
dt: 0.03
derivatives:
  - "v"
  - "5/7*(r*rate^2 - g*sin(angle))"
  - "rate"
  - "(torque - 2*m*r*v*rate - m*g*r*cos(angle))/(m*r^2 + J)"
