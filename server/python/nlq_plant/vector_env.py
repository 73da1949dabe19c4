"""What Gymnasium's VectorEnv allows beyond a plain vectorised class."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from .errors import PlantError

NEXT_STEP, SAME_STEP, DISABLED = "NextStep", "SameStep", "Disabled"


def is_vector_env(instance: Any) -> bool:
    gymnasium = sys.modules.get("gymnasium")
    return gymnasium is not None and isinstance(instance, gymnasium.vector.VectorEnv)


def is_gymnasiums(error: Exception) -> bool:
    return isinstance(error, sys.modules["gymnasium"].error.Error)


def autoreset_mode(instance: Any) -> str:
    metadata = getattr(instance, "metadata", None)
    mode = metadata.get("autoreset_mode", NEXT_STEP) if isinstance(metadata, Mapping) else NEXT_STEP
    return str(getattr(mode, "value", mode))


def final_observation(info: Any, episode: int) -> Any:
    """Of an episode that has ended and, under SAME_STEP, begun again."""
    if not isinstance(info, Mapping) or "final_obs" not in info:
        raise PlantError('with autoreset_mode SAME_STEP, expected info["final_obs"] at an ending')
    return _row(info["final_obs"], episode)


def _row(batch: Any, episode: int) -> Any:
    if isinstance(batch, Mapping):
        return {key: _row(value, episode) for key, value in batch.items()}
    return batch[episode]


def _batch_of(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _batch_of(item) for key, item in value.items()}
    return np.asarray(value)[np.newaxis]


class SingleEpisode:
    """A vector environment of one, as a plain one."""

    def __init__(self, env: Any) -> None:
        self.env = env

    def __getattr__(self, name: str) -> Any:
        return getattr(self.env, name)

    def reset(self, seed: int, options: dict[str, Any] | None = None) -> Any:
        if options and "state" in options:
            options["state"] = _batch_of(options["state"])
        return self.env.reset(seed=seed, **({"options": options} if options else {}))

    def step(self, action: Any) -> Any:
        observations, rewards, terminated, truncated, info = self.env.step(_batch_of(action))
        terminated, truncated = np.any(terminated), np.any(truncated)
        if (terminated or truncated) and autoreset_mode(self.env) == SAME_STEP:
            observations = final_observation(info, 0)
        return observations, rewards, terminated, truncated, info
