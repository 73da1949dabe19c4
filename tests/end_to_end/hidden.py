"""Serves the plants of hidden_plants.py, and runs controllers on them away from nlq."""

import json
import pathlib

import hidden_plants
import numpy as np
from exports import python_module
from python_plants import ENV

# Quick to learn, and a filter saves much of its cost.
NOISY_SENSOR = """{A: 1, B: 0.5, Q: 1, R: 0.1, horizon: 30, initial_state: {gaussian: 1},
                   noise_std: 0.1, measurement_noise_std: 0.5}"""
HORIZON = 50


class Hidden:
    """A class of hidden_plants.py with its parameters."""

    def __init__(self, kind, **parameters):
        self.kind, self.parameters = kind, parameters

    def make(self):
        return self.kind(None, **self.parameters)

    def served(self, serve):
        keys = {
            "python": f"{pathlib.Path(hidden_plants.__file__)}:{self.kind.__name__}",
            "parameters": self.parameters,
            "states": [f"y{i}" for i in range(self.make().reset([0])[0].shape[1])],
            "actions": ["u"],
            "horizon": HORIZON,
            "replayable": True,
            "max_episodes": 512,
        }
        return serve(json.dumps(keys), env=ENV)

    def run(self, control, episodes, steps=HORIZON):
        """The cost of each of some fixed episodes, and its last outputs."""
        plant = self.make()
        outputs, costs = plant.reset(range(episodes))[0], 0
        for _ in range(steps):
            outputs, rewards, *_ = plant.step(control(outputs))
            costs -= rewards
        return costs, outputs


def exported(out):
    """A run's exported Python as control(outputs), with a row for each episode."""
    module, loops = python_module(out / "policy.json"), {}

    def control(outputs):
        if "Controller" not in module:
            return np.array([module["control"](y) for y in outputs.tolist()])
        for e in range(len(loops), len(outputs)):
            loops[e] = module["Controller"]()
        return np.array([loops[e].control(y) for e, y in enumerate(outputs.tolist())])

    return control


def lqr(a, b, q, r):
    """K, as a column."""
    return hidden_plants.riccati(np.array(a), np.c_[b], np.diag(q), np.array([[r]]))[1].T


class Lqg:
    """The best controller of a Linear plant, from its true matrices."""

    def __init__(self, plant):
        self.plant, self.gain = plant, lqr(plant.a, plant.b, plant.q, plant.r)
        seen = plant.c @ plant.covariance
        self.kalman = np.linalg.solve(seen @ plant.c.T + plant.sensors**2, seen)
        self.expected = np.zeros((1, len(plant.b)))

    def __call__(self, outputs):
        estimate = self.expected + (outputs - self.expected @ self.plant.c.T) @ self.kalman
        action = -estimate @ self.gain
        self.expected = estimate @ self.plant.a.T + action * self.plant.b
        return action


def least_gap(costs, best):
    """The share by which `costs` exceed `best` on the same episodes, less 3 standard errors."""
    excess = (costs - best) / best.mean()
    return excess.mean() - 3 * excess.std() / np.sqrt(len(excess))
