# An F-8 near the stall, after Garrard and Jordan. The tail's effect is not linear.
states: [attack, pitch, rate]
actions: [tail]
basis: ["attack^2", "attack^3", "attack*pitch"]
horizon: 200
initial_state:
  box: [0.35, 0.2, 0.2]
Q: 0.25
R: 1
action_limit: 0.3
dt: 0.05
derivatives:
  - "-0.877*attack + rate - 0.088*attack*rate + 0.47*attack^2 - 0.019*pitch^2 - attack^2*rate + 3.846*attack^3 - 0.215*tail + 0.28*attack^2*tail + 0.47*attack*tail^2 + 0.63*tail^3"
  - "rate"
  - "-4.208*attack - 0.396*rate - 0.47*attack^2 - 3.564*attack^3 - 20.967*tail + 6.265*attack^2*tail + 46*attack*tail^2 + 61.4*tail^3"
