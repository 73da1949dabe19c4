"""Swing-up and balancing tasks, registered with Gymnasium.

Each angle is 0 upright, and is observed as its cosine and sine.
"""

from abc import ABC, abstractmethod
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
GRAVITY = 9.81


class Mechanism(gymnasium.Env[NDArray[np.float32], NDArray[np.float32]], ABC):
    """Two degrees of freedom and one actuator, which is asked for a value from -1 to 1."""

    dt = 0.05
    angles: tuple[bool, bool]  # Which of the two positions are angles.
    start: tuple[float, float]

    def __init__(self, spread: float = 0.05) -> None:
        self.spread = spread
        self.state = np.zeros(4)
        self.action_space = gymnasium.spaces.Box(-1, 1, (1,))
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, self.observe().shape)

    @abstractmethod
    def accelerations(self, state: Floats, action: float) -> Floats: ...

    @abstractmethod
    def reward(self, action: float) -> float: ...

    def has_crashed(self) -> bool:
        return False

    def observe(self) -> NDArray[np.float32]:
        positions = [
            [np.cos(position), np.sin(position)] if is_angle else [position]
            for position, is_angle in zip(self.state[:2], self.angles, strict=True)
        ]
        return np.concatenate([*positions, self.state[2:]], dtype=np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.float32], dict[str, Any]]:
        super().reset(seed=seed, options=options)
        self.state = self.np_random.uniform(-self.spread, self.spread, 4)
        self.state[:2] += self.start
        return self.observe(), {}

    def step(
        self, action: NDArray[np.float32]
    ) -> tuple[NDArray[np.float32], float, bool, bool, dict[str, Any]]:
        applied = float(np.clip(action[0], -1, 1))
        substeps = 5
        for _ in range(substeps):
            self.state[2:] += self.accelerations(self.state, applied) * self.dt / substeps
            self.state[:2] += self.state[2:] * self.dt / substeps
        return self.observe(), self.reward(applied), self.has_crashed(), False, {}


class CartPole(Mechanism):
    """A 1 kg cart with 10 N, and 0.1 kg at the end of a 0.6 m pole, on a rail of 4.8 m."""

    angles = (False, True)
    start = (0, np.pi)

    def accelerations(self, state: Floats, action: float) -> Floats:
        _, angle, speed, rate = state
        sin, cos = np.sin(angle), np.cos(angle)
        force = 10 * action - 0.1 * speed + 0.1 * sin * (0.6 * rate**2 - GRAVITY * cos)
        cart = force / (1 + 0.1 * sin**2)
        return np.array([cart, (GRAVITY * sin - cart * cos) / 0.6])

    def reward(self, action: float) -> float:
        place, angle = self.state[:2]
        return float((1 + np.cos(angle)) / 2 - 0.01 * place**2 - 0.01 * action**2)

    def has_crashed(self) -> bool:
        return bool(abs(self.state[0]) > 2.4)


class RotaryPendulum(Mechanism):
    """Furuta's pendulum: a motor turns an arm, from whose end the pendulum hangs."""

    dt = 0.025
    angles = (True, True)
    start = (0, np.pi)

    def accelerations(self, state: Floats, action: float) -> Floats:
        _, angle, arm_rate, rate = state
        sin, cos = np.sin(angle), np.cos(angle)
        arm, pendulum, coupling, weight = 4e-3, 2e-3, 1.5e-3, 0.01 * GRAVITY
        inertia = [[arm + pendulum * sin**2, coupling * cos], [coupling * cos, pendulum]]
        torques = [
            0.1 * action
            - 5e-3 * arm_rate
            + sin * rate * (coupling * rate - 2 * pendulum * cos * arm_rate),
            sin * (weight + pendulum * cos * arm_rate**2) - 2e-4 * rate,
        ]
        return np.asarray(np.linalg.solve(inertia, torques), dtype=np.float64)

    def reward(self, action: float) -> float:
        arm, angle = self.state[:2]
        return float((1 + np.cos(angle)) / 2 - 0.05 * (1 - np.cos(arm)) - 0.01 * action**2)


class Acrobot(Mechanism):
    """Two links of 1 kg and 1 m, with 4 Nm at the elbow alone. The tip should be high."""

    angles = (True, True)
    start = (np.pi, 0)

    def accelerations(self, state: Floats, action: float) -> Floats:
        shoulder, elbow, shoulder_rate, elbow_rate = state
        lower, coupling = 1 / 3, np.cos(elbow) / 2
        inertia = [[5 / 3 + 2 * coupling, lower + coupling], [lower + coupling, lower]]
        weight = GRAVITY / 2 * np.sin(shoulder + elbow)
        torques = [
            np.sin(elbow) / 2 * elbow_rate * (2 * shoulder_rate + elbow_rate)
            + 1.5 * GRAVITY * np.sin(shoulder)
            + weight,
            4 * action - np.sin(elbow) / 2 * shoulder_rate**2 + weight,
        ]
        return np.asarray(np.linalg.solve(inertia, torques - 0.1 * state[2:]), dtype=np.float64)

    def reward(self, action: float) -> float:
        shoulder, elbow = self.state[:2]
        return float((2 + np.cos(shoulder) + np.cos(shoulder + elbow)) / 4 - 0.01 * action**2)


class RotaryBalance(RotaryPendulum):
    """It starts upright, earns 1 a step, and ends when the pendulum leans by 0.3."""

    start = (0, 0)

    def reward(self, action: float) -> float:
        return 1.0

    def has_crashed(self) -> bool:
        return bool(abs(self.state[1]) > 0.3)


gymnasium.register("CartPoleSwingUp-v0", f"{__name__}:CartPole", max_episode_steps=200)
gymnasium.register("RotarySwingUp-v0", f"{__name__}:RotaryPendulum", max_episode_steps=300)
gymnasium.register("AcrobotSwingUp-v0", f"{__name__}:Acrobot", max_episode_steps=400)
gymnasium.register("RotaryBalance-v0", f"{__name__}:RotaryBalance", max_episode_steps=500)
