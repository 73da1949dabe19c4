"""A learner of one's own, against any plant server: random search over linear gains."""

import sys

import numpy as np
from nlq_plant import RemoteVectorEnv, episode_seeds
from numpy.typing import NDArray

envs = RemoteVectorEnv(sys.argv[1], num_envs=64)
plant = envs.description
setpoint, trim = np.array(plant.setpoint or 0), np.array(plant.trim or 0)


def mean_cost(gains: NDArray[np.float64]) -> float:
    states, _ = envs.reset(seed=episode_seeds(0, envs.num_envs))
    total = 0.0
    for _ in range(envs.horizon):
        states, rewards, terminated, _, _ = envs.step(trim - (states - setpoint) @ gains.T)
        if terminated.any():
            return np.inf
        total -= rewards.mean()
    return total


generator = np.random.default_rng(0)
best = np.zeros((len(plant.actions), len(plant.states)))
least = mean_cost(best)
print(f"cost {least:.4g} at the start")
for _ in range(20):
    trial = best + generator.normal(0, 3, best.shape)
    if (cost := mean_cost(trial)) < least:
        best, least = trial, cost
print(f"cost {least:.4g} after {envs.plant_steps} plant steps")
envs.close()
