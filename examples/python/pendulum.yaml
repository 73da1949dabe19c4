# Gymnasium's pendulum, started near the top. Limits, horizon and cost are its own.
python: Pendulum-v1
reset_options: {x_init: 0.3, y_init: 0.3}
observations: [c, s, rate]
states: {theta: "atan2(s, c)", omega: rate}
actions: [torque]
basis: ["sin(theta) - theta"]
