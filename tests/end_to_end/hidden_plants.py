"""Vectorised plants that report only part of their state."""

import numpy as np


class Draws:
    """Standard normals for each episode, from its seed alone."""

    def __init__(self, seeds, size):
        self._generators = [np.random.default_rng(seed) for seed in seeds]
        self._size = size
        self._ahead = []

    def next(self):
        if not self._ahead:
            block = [generator.normal(size=(64, self._size)) for generator in self._generators]
            self._ahead = list(np.stack(block, axis=1))
        return self._ahead.pop()


def riccati(a, b, q, r):
    """The value P and the gain K of the regulator, by iteration."""
    value = q
    for _ in range(500):
        gain = np.linalg.solve(r + b.T @ value @ b, b.T @ value @ a)
        value = q + gain.T @ r @ gain + (a - b @ gain).T @ value @ (a - b @ gain)
    return value, gain


class Linear:
    """x' = A x + b u + noise and y = C x + noise, at a cost of x' diag(q) x + r u^2.

    The first x has the covariance of a Kalman filter's error, so the best filter never varies.
    """

    def __init__(self, num_envs, a, b, c, q, r, noise, sensors):
        self.a, self.b, self.c, self.q = (np.array(m, float) for m in (a, b, c, q))
        self.r, self.noise, self.sensors = r, np.diag(noise), np.diag(sensors)
        self.covariance = riccati(self.a.T, self.c.T, self.noise**2, self.sensors**2)[0]

    def reset(self, seed):
        self.draws = Draws(seed, len(self.b) + len(self.c))
        self.x = np.zeros((len(seed), len(self.b)))
        variances, axes = np.linalg.eigh(self.covariance)
        return self.disturb(axes * np.sqrt(variances.clip(0))), {}

    def disturb(self, root):
        process, sensors = np.split(self.draws.next(), [len(self.b)], axis=1)
        self.x = self.x + process @ root.T
        return self.x @ self.c.T + sensors @ self.sensors

    def step(self, action):
        cost = self.x**2 @ self.q + self.r * action[:, 0] ** 2
        self.x = self.x @ self.a.T + action * self.b
        return self.disturb(self.noise), -cost, False, False, {}


class Tank:
    """A level under an unknown constant load, and a reference that steps.

    Only moving the valve costs, so the best level has no lasting error. The second step comes long
    after the horizon, since a reference that is expected to move is best not followed exactly.
    """

    def __init__(self, num_envs, load=0, jump=0):
        self.load_size, self.jump_size = load, jump

    def reset(self, seed):
        draws = np.array([np.random.default_rng(s).uniform(-1, 1, 5) for s in seed]).T
        self.level, self.load = draws[0], self.load_size * draws[1]
        self.reference, self.later = self.jump_size * draws[2:4]
        self.until_jump = np.floor(500 + 15 * draws[4])
        self.valve = np.zeros(len(seed))
        return self.outputs(), {}

    def outputs(self):
        return np.stack([self.level, self.reference][: 2 if self.jump_size else 1], axis=1)

    def step(self, action):
        cost = (self.level - self.reference) ** 2 + 0.1 * (action[:, 0] - self.valve) ** 2
        self.valve = action[:, 0].copy()
        self.level = 0.9 * self.level + 0.2 * (self.valve - self.load)
        self.until_jump -= 1
        self.reference = np.where(self.until_jump > 0, self.reference, self.later)
        return self.outputs(), -cost, False, False, {}


class Cart:
    """An unstable cart, each of whose flaws is off by default."""

    def __init__(self, num_envs, spread=0, resolution=0, wild_share=0, rate_limit=np.inf):
        self.spread, self.resolution = spread, resolution
        self.wild_share, self.rate_limit = wild_share, rate_limit

    def reset(self, seed):
        self.draws = Draws(seed, 3)
        first = np.tanh(self.draws.next())
        self.x, self.strength = first[:, :2], (1 + self.spread) ** first[:, 2]
        self.force = np.zeros(len(seed))
        return self.outputs(), {}

    def outputs(self):
        draws = self.draws.next()
        # The square of a pair of normals is exponential.
        wild = np.exp(-(draws[:, 0] ** 2 + draws[:, 1] ** 2) / 2) < self.wild_share
        y = self.x + np.outer(wild * draws[:, 2], [3, 0])
        return self.resolution * np.round(y / self.resolution) if self.resolution else y

    def step(self, action):
        position, speed = self.x.T
        cost = position**2 + 0.1 * speed**2 + 0.1 * action[:, 0] ** 2
        self.force += np.clip(action[:, 0] - self.force, -self.rate_limit, self.rate_limit)
        rates = np.stack([speed, 0.3 * position + self.strength * self.force], axis=1)
        self.x = self.x + 0.1 * rates
        return self.outputs(), -cost, False, False, {}
