# A carriage whose position and speed are both measured, and whose motor acts ten steps late.
states: [height, speed]
actions: [volts]
A: [[0, 1], [0, -3/0.35]]
B: [0, 1/0.35]
time: continuous
dt: 0.005
delay: 0.05
horizon: 150
action_limit: 12
initial_state: {box: [0.1, 0.2]}
Q: [2500, 6]
R: 0.1
