python: swing_ups:AcrobotSwingUp-v0
