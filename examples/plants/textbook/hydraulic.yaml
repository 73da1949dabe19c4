# A valve driving a cylinder against a spring and dry friction: millimetres beside megapascals.
states: [position, speed, pressure]
actions: [valve]
basis: ["tanh(100*speed)"]
horizon: 150
initial_state:
  box: [0.005, 0.05, 3.0e+6]
Q: [1.0e+5, 10, 1.0e-14]
R: 2.0e+4
action_limit: 0.01
noise_std: [0, 0, 1.0e+4]
parameters: {mass: 400, area: 5.0e-4, spring: 2.0e+4, viscous: 800, dry: 150, stiffness: 3.0e+12, flow: 2.0e-6, supply: 1.6e+7, leak: 2.0e-12}
dt: 0.004
derivatives:
  - "speed"
  - "(area*pressure - spring*position - viscous*speed - dry*tanh(100*speed))/mass"
  - "stiffness*(flow*valve*sqrt(abs(supply - pressure*tanh(2000*valve))) - area*speed - leak*pressure)"
