# The cart and pole as a vectorised class, with the starts and the cost given here.
python: cartpole_vectorised.py:CartPoles
parameters: {cart_mass: 1.0, pole_mass: 0.3, length: 0.6}
states: [pos, vel, theta, omega]
actions: [force]
initial_state: {box: [1, 0.5, 0.7, 0.5]}
Q: [1, 0.1, 5, 0.1]
R: 0.05
basis: ["sin(theta) - theta", "omega^2*sin(theta)", "omega*(cos(theta) - 1)"]
horizon: 150
max_episodes: 65536
replayable: true
