# Four tanks with two pumps, valved so that a zero lies in the right half-plane. Only the lower
# levels are measured.
actions: [pump1, pump2]
signals:
  want1: {steps: [11.4, 13.4], every: 667}
  want2: {steps: [12.2, 14.2], every: 667}
  splash3: {drift: 0.1, time: 0}
  splash4: {drift: 0.1, time: 0}
definitions:
  out1: 0.071*sqrt(1962*max(level1, 1e-3))
  out2: 0.057*sqrt(1962*max(level2, 1e-3))
  out3: 0.071*sqrt(1962*max(level3, 1e-3))
  out4: 0.057*sqrt(1962*max(level4, 1e-3))
derivatives:
  level1: (out3 - out1 + 1.35*pump1)/28
  level2: (out4 - out2 + 1.119*pump2)/32
  level3: (2.171*pump2 - out3 + splash3)/28
  level4: (1.79*pump1 - out4 + splash4)/32
outputs: [level1, level2, want1, want2]
measurement_noise_std: [0.03, 0.03, 0, 0]
dt: 8
horizon: 200
setpoint: [12.4, 13.2, 4.7, 5]
trim: 3.15
action_limit: {min: 0, max: 10}
initial_state: {box: [1, 1, 0, 0]}
cost: (level1 - want1)^2 + (level2 - want2)^2 + 0.1*((pump1 - 3.15)^2 + (pump2 - 3.15)^2)
