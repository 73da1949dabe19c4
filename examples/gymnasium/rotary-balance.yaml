python: swing_ups:RotaryBalance-v0
