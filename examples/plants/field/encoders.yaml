# A pole on a cart, with two encoders and no speeds. The episode ends at the rail's end or when the
# pole falls.
actions: [force]
signals:
  jolt: {drift: 0.2, time: 0}
definitions:
  swing: 0.23*sin(angle)*(0.33*spin^2 - 9.81*cos(angle))
  push: (force + jolt - 0.8*speed + swing)/(0.9 + 0.23*sin(angle)^2)
derivatives:
  position: speed
  speed: push
  angle: spin
  spin: (9.81*sin(angle) - push*cos(angle))/0.33 - 0.05*spin
outputs: [position, angle]
resolution: [2e-4, 0.0015]
dt: 0.02
horizon: 200
action_limit: 10
state_limit: [0.8, null, 0.6, null]
initial_state: {box: [0.2, 0, 0.08, 0]}
Q: [10, 0, 30, 0]
R: 0.05
