"""A cart with an upright pole, as a class with Gymnasium's reset and step."""

import math
import random
from collections.abc import Sequence
from typing import Any

START = (1, 0.5, 0.7, 0.5)  # Half-widths of the box that episodes start in.


class CartPole:
    dt = 0.04

    def __init__(self, cart_mass: float, pole_mass: float, length: float) -> None:
        self.cart_mass, self.pole_mass, self.length = cart_mass, pole_mass, length
        self.state = [0.0] * 4

    def reset(self, seed: int) -> tuple[list[float], dict[str, Any]]:
        generator = random.Random(seed)
        self.state = [generator.uniform(-width, width) for width in START]
        return self.state, {}

    def step(
        self, action: Sequence[float]
    ) -> tuple[list[float], float, bool, bool, dict[str, Any]]:
        force = float(action[0])
        pos, vel, theta, omega = self.state
        cost = pos**2 + 0.1 * vel**2 + 5 * theta**2 + 0.1 * omega**2 + 0.05 * force**2
        # One step of the classical Runge-Kutta method.
        k1 = self.slope(self.state, force)
        k2 = self.slope(self.ahead(k1, self.dt / 2), force)
        k3 = self.slope(self.ahead(k2, self.dt / 2), force)
        k4 = self.slope(self.ahead(k3, self.dt), force)
        mean = [(a + 2 * b + 2 * c + d) / 6 for a, b, c, d in zip(k1, k2, k3, k4, strict=True)]
        self.state = self.ahead(mean, self.dt)
        return self.state, -cost, False, False, {}

    def ahead(self, slope: list[float], time: float) -> list[float]:
        return [x + time * rate for x, rate in zip(self.state, slope, strict=True)]

    def slope(self, state: list[float], force: float) -> list[float]:
        _, vel, theta, omega = state
        sin, cos = math.sin(theta), math.cos(theta)
        push = force + self.pole_mass * sin * (self.length * omega * omega - 9.81 * cos)
        acceleration = push / (self.cart_mass + self.pole_mass * sin * sin)
        return [vel, acceleration, omega, (9.81 * sin - acceleration * cos) / self.length]
