"""A heater on a bench, as a plant that nlq drives in real time."""

import math
import random
from collections.abc import Sequence
from typing import Any

DT = 5.0  # Seconds.
ROOM = 21.0  # Degrees Celsius.


class Board:
    """Stands in for the hardware, and doesn't wait. Replace it with your driver."""

    def __init__(self) -> None:
        self._noise = random.Random(0)
        self._power = 0.0
        self._element = self._sensor = ROOM

    def set_power(self, percent: float) -> None:
        self._power = percent

    def read_temperature(self) -> float:
        return round(self._sensor + self._noise.gauss(0, 0.05), 2)

    def wait(self, seconds: float) -> None:
        steady = ROOM + 0.6 * self._power
        self._sensor += (self._element - self._sensor) * -math.expm1(-seconds / 20)
        self._element += (steady - self._element) * -math.expm1(-seconds / 120)


class Heater:
    dt = DT

    def __init__(self) -> None:
        self.board = Board()

    def reset(self, seed: int) -> tuple[list[float], dict[str, Any]]:
        """Warms up to somewhere near the setpoint."""
        self.board.set_power(random.Random(seed).uniform(30, 50))
        for _ in range(60):
            self.board.wait(DT)
        return [self.board.read_temperature()], {}

    def step(self, action: Sequence[float]) -> tuple[list[float], None, bool, bool, dict[str, Any]]:
        self.board.set_power(float(action[0]))
        self.board.wait(DT)
        return [self.board.read_temperature()], None, False, False, {}

    def stop(self) -> None:
        self.board.set_power(0)
