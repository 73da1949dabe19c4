# A car at 12 to 28 m/s follows a bending lane. Steering acts three steps late, and sideslip isn't
# measured.
actions: [steer]
parameters:
  speed: {uniform: [12, 28]}
signals:
  curvature: {drift: 0.002, time: 5}
  gust: {drift: 0.3, time: 0}
definitions:
  front: 8e4*(steer - (slip + 1.1*yaw_rate)/speed)
  rear: 9e4*(1.6*yaw_rate - slip)/speed
derivatives:
  offset: slip + speed*heading
  slip: (front + rear)/1570 - speed*yaw_rate + gust
  heading: yaw_rate - speed*curvature
  yaw_rate: (1.1*front - 1.6*rear)/2870
outputs: [offset, heading, yaw_rate, curvature, speed]
measurement_noise_std: [0.01, 0.001, 0.002, 0, 0]
dt: 0.05
delay: 0.15
horizon: 150
action_limit: 0.3
initial_state: {gaussian: [0.3, 0, 0.015, 0]}
cost: offset^2 + 5*heading^2 + 300*change(steer)^2
