python: swing_ups:CartPoleSwingUp-v0
