"""A user's class or a Gymnasium environment, loaded and ready for episodes."""

import copy
import math
import numbers
import zlib
from collections.abc import Mapping
from typing import Any

from numpy import bool_
from numpy.typing import NDArray

from .errors import PlantError
from .instances import Instances, attribute
from .settings import Settings
from .source import Source
from .spaces import Floats, Inputs, Outputs
from .vector_env import SingleEpisode, is_gymnasiums, is_vector_env


class Plant:
    def __init__(
        self, settings: Settings, source: Source, instances: Instances, recovering: bool
    ) -> None:
        """`recovering`: the last worker broke, and may not have stopped its rig."""
        self.instances = instances
        self.vectorised = source.vectorised
        self.uses_rewards = settings.uses_rewards
        self._reset_options = settings.reset_options
        self._make = source.make
        self._one_seed = False  # For a whole batch.
        self.explain = source.explain
        instance = self.take()
        for method in ("reset", "step"):
            if not callable(getattr(instance, method, None)):
                raise PlantError(f"{type(instance).__name__} has no method {method}()")
        self.inputs = Inputs(self._space(instance, "action"), settings.inputs)
        must_stop = recovering
        if self.vectorised and is_vector_env(instance):
            self._choose_seeding(instance)
            must_stop = True
        if (space := self._space(instance, "observation")) is not None:
            self.outputs = Outputs.of_space(space)
        elif settings.outputs:
            self.outputs = Outputs(settings.outputs, settings.outputs)
        else:
            self.outputs = Outputs.of_sample(self.reset(instance, [0], None))
            must_stop = True
        self.greeting = self._describe(instance, source)
        instances.give_back(instance, stop=must_stop)
        if self._one_seed and settings.replayable:
            # Episodes that share a generator depend on each other, so each gets an instance.
            instances.close()
            self._make = lambda _: SingleEpisode(source.make(1))
            self.vectorised = False

    def take(self, episodes: int = 1) -> Any:
        """An instance, to be given back to `instances`."""
        return self.instances.take(self._make, episodes)

    def reset(self, instance: Any, seeds: list[int], starts: Floats | None) -> Any:
        """Starts the instance's episodes, and returns its observation."""
        # NumPy's and others' older generators take only 32 bits.
        seeds = [s if s < 2**32 else zlib.crc32(s.to_bytes(8, "little")) for s in seeds]
        options = copy.deepcopy(self._reset_options) if self._reset_options else {}
        if starts is not None:
            options["state"] = starts.copy()
        seed = seeds if self.vectorised and not self._one_seed else seeds[0]
        result = (
            instance.reset(seed=seed, options=options) if options else instance.reset(seed=seed)
        )
        if isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], Mapping | None):
            return result[0]
        raise PlantError("expected reset() to return (observation, info)")

    def restart(self, instance: Any, ended: NDArray[bool_]) -> None:
        """For a vector environment that refuses to step episodes that have ended."""
        instance.reset(options=copy.deepcopy(self._reset_options) | {"reset_mask": ended})

    def _choose_seeding(self, instance: Any) -> None:
        """VectorEnv.reset takes one number, though many subclasses also take a list."""
        try:
            self.reset(instance, [0], None)
        except Exception as with_list:
            self._one_seed = True
            try:
                self.reset(instance, [0], None)
            except Exception:
                # It may want a start too. An episode will show any other fault.
                self._one_seed = is_gymnasiums(with_list)

    def _space(self, instance: Any, of: str) -> Any:
        return getattr(instance, f"single_{of}_space" if self.vectorised else f"{of}_space", None)

    def _describe(self, instance: Any, source: Source) -> dict[str, Any]:
        """What python_keys.cc reads."""
        dt = attribute(instance, "dt")
        return {
            "outputs": self.outputs.names,
            "inputs": self.inputs.names,
            "low": [x if math.isfinite(x) else None for x in self.inputs.low.tolist()],
            "high": [x if math.isfinite(x) else None for x in self.inputs.high.tolist()],
            "dt": float(dt) if isinstance(dt, numbers.Real) and 0 < float(dt) < math.inf else 0,
            "horizon": int(getattr(getattr(instance, "spec", None), "max_episode_steps", 0) or 0),
            "accepts_starts": attribute(instance, "accepts_starts") is True,
            "may_be_hardware": not source.registered or callable(attribute(instance, "stop")),
            "code": source.digest(instance),
        }
