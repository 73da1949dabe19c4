"""Between a plant's observations and actions, and flat vectors.

Spaces are read by their attributes, so that Gymnasium needn't be installed.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import PlantError

Floats = NDArray[np.float64]


def _names(sizes: Mapping[str, int]) -> list[str]:
    return [
        str(key) if size == 1 else f"{key}[{i}]" for key, size in sizes.items() for i in range(size)
    ]


def _numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{i}" for i in range(count)]


def _entries(space: Any) -> Mapping[str, Any] | None:
    """The spaces within a Dict."""
    entries = getattr(space, "spaces", None)
    return entries if isinstance(entries, Mapping) else None


def _observed_size(space: Any) -> int:
    if getattr(space, "shape", None) is None:
        raise PlantError(f"observation_space: expected a Box or a Dict of them, got {space}")
    return math.prod(space.shape)


class Outputs:
    """The numbers in an observation, which is an array or a dictionary of them."""

    def __init__(self, names: list[str], keys: list[str]) -> None:
        self.names = names
        self._keys = keys

    @classmethod
    def of_space(cls, space: Any) -> "Outputs":
        if (entries := _entries(space)) is None:
            return cls(_numbered("x", _observed_size(space)), [])
        return cls(_names({key: _observed_size(one) for key, one in entries.items()}), [*entries])

    @classmethod
    def of_sample(cls, observation: Any) -> "Outputs":
        if not isinstance(observation, Mapping):
            return cls(_numbered("x", np.size(observation)), [])
        sizes = {key: int(np.size(value)) for key, value in observation.items()}
        return cls(_names(sizes), [*sizes])

    def write(self, observation: Any, rows: Floats) -> None:
        """Fills `rows`, which has a row for each episode that `observation` covers."""
        if type(observation) is not np.ndarray and isinstance(observation, Mapping):
            observation = self._joined(observation, len(rows))
        values = np.asarray(observation)
        if values.size != rows.size or (len(rows) > 1 and len(values) != len(rows)):
            expected = rows.shape if len(rows) > 1 else rows.shape[1:]
            raise PlantError(f"expected an observation of shape {expected}, got {values.shape}")
        rows[:] = values.reshape(rows.shape)

    def _joined(self, observation: Mapping[str, Any], episodes: int) -> Floats:
        for key in self._keys:
            if key not in observation:
                raise PlantError("an observation lacks a key that the plant file names")
        if not self._keys:
            raise PlantError("expected an array as the observation, got a dictionary")
        return np.hstack([np.reshape(observation[key], (episodes, -1)) for key in self._keys])


class Inputs:
    """The numbers in an action, and their limits."""

    def __init__(self, space: Any, names_in_file: list[str]) -> None:
        self._boxes = _entries(space)
        if space is None:
            if not names_in_file:
                raise PlantError("the class has no action_space, so the file must list `actions`")
            self.names = names_in_file
            self._shape: tuple[int, ...] = (len(self.names),)
            self._dtype: Any = np.float64
            self.low = np.full(self._shape, -np.inf)
            self.high = -self.low
            return
        boxes = [space] if self._boxes is None else list(self._boxes.values())
        for box in boxes:
            if not hasattr(box, "low") or np.dtype(getattr(box, "dtype", float)).kind != "f":
                raise PlantError(
                    f"the action space {box} is discrete, or no Box of real numbers; nlq learns "
                    "a continuous action, u = -K1 x - K2 phi(x), along the gradient of the cost"
                )
        self.low = np.concatenate([np.ravel(box.low) for box in boxes], dtype=np.float64)
        self.high = np.concatenate([np.ravel(box.high) for box in boxes], dtype=np.float64)
        if self._boxes is None:
            self.names = _numbered("u", len(self.low))
            self._shape = np.shape(space.low)
            self._dtype = getattr(space, "dtype", np.float64)
        else:
            self.names = _names({key: int(np.size(box.low)) for key, box in self._boxes.items()})

    def for_batch(self, values: Floats) -> Any:
        """A fresh copy of `values`, shaped as a vector environment takes them."""
        if self._boxes is None:
            return values.astype(self._dtype).reshape(-1, *self._shape)
        actions = {}
        first = 0
        rows = values.reshape(-1, len(self.names))
        for key, box in self._boxes.items():
            last = first + np.size(box.low)
            actions[key] = rows[:, first:last].astype(box.dtype).reshape(-1, *box.shape)
            first = last
        return actions

    def for_each(self, values: Floats) -> Any:
        """The same, as a sequence with an action for each episode."""
        actions = self.for_batch(values)
        if self._boxes is None:
            return actions
        return [dict(zip(actions, row, strict=True)) for row in zip(*actions.values(), strict=True)]
