# A motor with one noisy sensor follows a moving reference, against an unknown load.
actions: [volts]
parameters: {load: {uniform: [-1, 1]}}
signals: {reference: {steps: [-1, 1], every: 10}}
derivatives: {angle: speed, speed: 10*(volts - load) - 2*speed}
outputs: [angle, reference]
measurement_noise_std: [0.005, 0]
action_limit: 12
dt: 0.02
horizon: 400
cost: (angle - reference)^2 + 0.01*volts^2
