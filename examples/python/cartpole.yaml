# The cart and pole as a Python class. The cost is minus its reward.
python: cartpole.py:CartPole
parameters: {cart_mass: 1.0, pole_mass: 0.3, length: 0.6}
states: [pos, vel, theta, omega]
actions: [force]
basis: ["sin(theta) - theta", "omega^2*sin(theta)", "omega*(cos(theta) - 1)"]
horizon: 150
# It is a simulation, not a rig: many may run at once, and a seed repeats an episode.
max_episodes: 4096
replayable: true
