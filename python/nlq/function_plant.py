"""A function f(x, u) as a plant: the next state or, in continuous time, its rate of change."""

import contextlib
import copy
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np
from nlq_plant.errors import PlantError
from nlq_plant.spaces import Floats

from .errors import InputError

Function = Callable[..., Any]
Keys = dict[str, Any]


class FunctionPlant:
    accepts_starts = True

    def __init__(self, function: Function, keys: Keys, parameters: Keys) -> None:
        """Takes out of the plant file's `keys` those that it sees to itself."""
        for key in ("states", "actions"):
            if key not in keys:
                raise InputError(f"a function needs {key}=, as a number or a list of names")
        if "initial_state" not in keys and "signals" not in keys:
            raise InputError('a function needs initial_state=, such as {"box": 1}')
        if not callable(keys.get("cost")) and not keys.keys() & {"cost", "Q", "R"}:
            raise InputError("a function needs Q= and R=, or cost=")
        self._function = function
        self._parameters = parameters
        self._cost = keys.pop("cost") if callable(keys.get("cost")) else None
        if self._cost and keys.keys() & {"Q", "R", "N"}:
            raise InputError("give either cost= or Q= and R=")
        self._size = len(keys["states"])
        self._noise = _entries(keys.pop("noise_std", 0), self._size, "noise_std")
        self._is_noisy = bool(self._noise.any())
        self._duration = _duration(keys.pop("time", "discrete"), keys.get("dt"))
        self._setpoint = _entries(keys.get("setpoint", 0), self._size, "setpoint")
        self._trim = _entries(keys.get("trim", 0), len(keys["actions"]), "trim")
        self._action_limit = keys.get("action_limit")

    def another(self, _episodes: int) -> "FunctionPlant":
        return copy.copy(self)

    def response(self) -> bytes | None:
        """To a fixed state and action near the operating point. None unless it repeats."""
        x, u = (at + np.linspace(1e-3, 2e-3, len(at)) for at in (self._setpoint, self._trim))
        with contextlib.suppress(KeyError, TypeError):  # Unless the limit is given in numbers.
            limit: Any = self._action_limit
            u = np.minimum(u, limit["max"] if isinstance(limit, dict) else limit)
        first, second = (
            np.append(self._evaluate(x, u), self._reward(x, u) or 0).tobytes() for _ in range(2)
        )
        return first if first == second else None

    def reset(self, seed: int, options: dict[str, Floats] | None = None) -> tuple[Floats, None]:
        self._state = options["state"] if options else self._setpoint
        if self._is_noisy:
            self._random = np.random.default_rng(seed)
        return self._state, None

    def step(self, action: Floats) -> tuple[Floats, float | None, bool, bool, None]:
        try:
            reward = self._reward(self._state, action)
            self._state = self._advance(self._state, action)
        except OverflowError:  # Where NumPy would give infinity: the episode has diverged.
            reward, self._state = -np.inf, np.full(self._size, np.inf)
        if self._is_noisy:
            self._state += self._noise * self._random.standard_normal(self._size)
        return self._state, reward, False, False, None

    def _reward(self, x: Floats, u: Floats) -> float | None:
        return -np.asarray(self._cost(x.copy(), u.copy()), float).item() if self._cost else None

    def _evaluate(self, x: Floats, u: Floats) -> Floats:
        result = self._function(x.copy(), u.copy(), **self._parameters)
        try:
            values = np.array(result, float).ravel()
        except ValueError:  # Such as [x[1], -x[0] + u], where u is an array of one.
            values = np.concatenate(result, axis=None, dtype=float)
        if result is None or len(values) != self._size:
            got = "None" if result is None else len(values)
            raise PlantError(f"expected the function to return {self._size} numbers, got {got}")
        return values

    def _advance(self, x: Floats, u: Floats) -> Floats:
        if self._duration is None:
            return self._evaluate(x, u)
        from scipy.integrate import solve_ivp

        def rate(_: float, state: Floats) -> Floats:
            if not np.isfinite(values := self._evaluate(state, u)).all():
                raise OverflowError
            return values

        span = (0, self._duration)
        path = solve_ivp(rate, span, x, first_step=self._duration, rtol=1e-7, atol=1e-12)
        return np.array(path.y[:, -1]) if path.success else np.full(self._size, np.inf)


def _entries(value: Any, size: int, key: str) -> Floats:
    try:
        return np.broadcast_to(np.asarray(value, float).ravel(), size).copy()
    except (TypeError, ValueError):
        raise InputError(f"{key}: expected a number, or {size} of them, got {value!r}") from None


def _duration(time: str, dt: Any) -> float | None:
    """What to integrate over in a step, if anything."""
    if time == "discrete":
        return None
    if time != "continuous":
        raise InputError(f"time: expected 'discrete' or 'continuous', got {time!r}")
    if not isinstance(dt, numbers.Real):
        raise InputError("a plant in continuous time needs dt=, the sample time")
    return float(dt)
