# A radiating rod in twelve pieces, held at 900 K by three heaters that can't cool.
states: [T0, T1, T2, T3, T4, T5, T6, T7, T8, T9, T10, T11]
actions: [h1, h6, h10]
basis: ["1", "(T1 - 900)^2", "(T6 - 900)^2", "(T10 - 900)^2"]
horizon: 60
setpoint: 900
trim: 30
initial_state: {gaussian: 80}
Q: 1.0e-4
R: 2.0e-4
action_limit: {min: 0, max: 80}
noise_std: 1
parameters: {k: 0.4, glow: 1.2e-11}
dt: 0.6
derivatives:
  - "k*(T1 - T0) - glow*T0^4"
  - "k*(T0 + T2 - 2*T1) - glow*T1^4 + h1"
  - "k*(T1 + T3 - 2*T2) - glow*T2^4"
  - "k*(T2 + T4 - 2*T3) - glow*T3^4"
  - "k*(T3 + T5 - 2*T4) - glow*T4^4"
  - "k*(T4 + T6 - 2*T5) - glow*T5^4"
  - "k*(T5 + T7 - 2*T6) - glow*T6^4 + h6"
  - "k*(T6 + T8 - 2*T7) - glow*T7^4"
  - "k*(T7 + T9 - 2*T8) - glow*T8^4"
  - "k*(T8 + T10 - 2*T9) - glow*T9^4"
  - "k*(T9 + T11 - 2*T10) - glow*T10^4 + h10"
  - "k*(T10 - T11) - glow*T11^4"
