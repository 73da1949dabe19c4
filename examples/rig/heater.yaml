python: heater.py:Heater
states: [temperature]
actions: [power]
setpoint: 45
trim: 40
action_limit: {min: 0, max: 100}
state_limit: {min: 10, max: 70}
horizon: 100
Q: 1
R: 0.002
