"""A policy that can be called."""

from typing import Any

import numpy as np
from nlq_plant.spaces import Floats
from numpy.typing import ArrayLike


class Controller:
    """u = controller(y), once for each sample. It runs the source that `nlq export` prints."""

    def __init__(self, source: str) -> None:
        self.source = source
        module: dict[str, Any] = {}
        exec(compile(source, "<nlq export>", "exec"), module)
        self._loop = module["Controller"]()

    def __call__(self, outputs: ArrayLike) -> Floats:
        return np.array(self._loop.control(np.ravel(outputs).tolist()))

    def reset(self) -> None:
        """Makes the next call a first step, which sets any memory anew."""
        self._loop.reset()

    def __getstate__(self) -> tuple[str, list[float] | None]:
        return self.source, self._loop.memory

    def __setstate__(self, state: tuple[str, list[float] | None]) -> None:
        Controller.__init__(self, state[0])
        self._loop.memory = state[1]
