# An unstable stirred tank, of which only the temperature is measured. The feed's strength is unknown.
actions: [coolant]
parameters:
  feed: {uniform: [0.96, 1.04]}
signals:
  feed_heat: {drift: 2, time: 0}
definitions:
  reaction: 7.2e10*exp(-8750/clip(temperature, 250, 400))*strength
derivatives:
  strength: feed - strength - reaction
  temperature: 350 + feed_heat - temperature + 209.2*reaction + 2.092*(jacket - temperature)
  jacket: (coolant - jacket)/0.06
outputs: [temperature]
measurement_noise_std: 0.05
dt: 0.04
horizon: 150
setpoint: [0.5, 350, 300]
trim: 300
action_limit: {min: 275, max: 325}
state_limit: {min: [null, 325, null], max: [null, 375, null]}
initial_state: {box: [0.03, 2, 0]}
Q: [0, 1, 0]
R: 0.03
