"""Many carts with poles, stepped together. The argument num_envs makes a class vectorised."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


class CartPoles:
    dt = 0.04
    accepts_starts = True  # The server draws them from the file's initial_state.

    def __init__(self, num_envs: int, cart_mass: float, pole_mass: float, length: float) -> None:
        self.cart_mass, self.pole_mass, self.length = cart_mass, pole_mass, length
        self.states = np.zeros((4, num_envs))

    def reset(self, seed: list[int], options: dict[str, Floats]) -> tuple[Floats, dict[str, Any]]:
        self.states = options["state"].T.copy()
        return self.states.T, {}

    def step(self, actions: Floats) -> tuple[Floats, None, bool, bool, dict[str, Any]]:
        force = actions[:, 0]
        k1 = self.slopes(self.states, force)
        k2 = self.slopes(self.states + self.dt / 2 * k1, force)
        k3 = self.slopes(self.states + self.dt / 2 * k2, force)
        k4 = self.slopes(self.states + self.dt * k3, force)
        self.states += self.dt / 6 * (k1 + 2 * (k2 + k3) + k4)
        return self.states.T, None, False, False, {}  # No reward: the file has Q and R.

    def slopes(self, states: Floats, force: Floats) -> Floats:
        vel, theta, omega = states[1:]
        sin, cos = np.sin(theta), np.cos(theta)
        push = force + self.pole_mass * sin * (self.length * omega**2 - 9.81 * cos)
        acceleration = push / (self.cart_mass + self.pole_mass * sin**2)
        return np.array([vel, acceleration, omega, (9.81 * sin - acceleration * cos) / self.length])
