# A cart with an upright pole, from an FMU. build.sh makes cartpole.fmu.
fmu: cartpole.fmu
states: {pos: cart.s, vel: cart.v, theta: pole.phi, omega: pole.w}
actions: {force: cart.f}
parameters: {pole.m: 0.3}
dt: 0.04
horizon: 150
basis:
  - "sin(theta) - theta"
  - "omega^2*sin(theta)"
  - "omega*(cos(theta) - 1)"
initial_state:
  box: [1, 0.5, 0.7, 0.5]
Q: [1, 0.1, 5, 0.1]
R: 0.05
