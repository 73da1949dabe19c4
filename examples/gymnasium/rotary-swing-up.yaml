python: swing_ups:RotarySwingUp-v0
