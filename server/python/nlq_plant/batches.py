"""A batch of episodes: an instance for each, or one vectorised instance for all."""

import abc
from collections.abc import Callable
from typing import Any

import numpy as np

from .endings import FAILED, RUNNING, TERMINATED, TRUNCATED
from .errors import PlantError
from .plant import Plant
from .spaces import Floats
from .vector_env import DISABLED, SAME_STEP, autoreset_mode, final_observation


def _step(instance: Any, action: Any) -> Any:
    result = instance.step(action)
    if not isinstance(result, tuple | list) or len(result) != 5:
        raise PlantError(
            "expected step() to return (observation, reward, terminated, truncated, info)"
        )
    return result


class Batch(abc.ABC):
    def __init__(self, plant: Plant, episodes: int) -> None:
        self._plant = plant
        width = len(plant.outputs.names)
        # The arrays are views of the reply, which then needs no assembling.
        self._reply = bytearray(episodes * (8 * width + 9))
        numbers = np.frombuffer(self._reply, np.float64, episodes * (width + 1))
        self._outputs = numbers[:-episodes].reshape(episodes, width)
        self._costs = numbers[-episodes:]
        self._endings = np.frombuffer(self._reply, np.uint8, offset=numbers.nbytes)
        self._failure = ""

    @abc.abstractmethod
    def start(self, seeds: list[int], starts: Floats | None) -> None: ...

    @abc.abstractmethod
    def step(self, inputs: Floats) -> None: ...

    @abc.abstractmethod
    def stop(self, running: bytes) -> None:
        """Ends each episode whose byte is 0, unless it has ended."""

    def reply(self) -> bytes:
        return bytes(self._reply) + self._failure.encode()

    def _write_costs(self, rewards: Any, costs: Floats) -> None:
        if rewards is None or np.size(rewards) != len(costs):
            raise PlantError("expected a reward for each episode, as the file gives no Q and R")
        np.negative(np.ravel(rewards), out=costs, dtype=np.float64)


class ScalarBatch(Batch):
    def __init__(self, plant: Plant, episodes: int, report_progress: Callable[[], None]) -> None:
        super().__init__(plant, episodes)
        self._report_progress = report_progress
        self._rows = list(self._outputs[:, np.newaxis])
        self._instances: dict[int, Any] = {}  # Of the episodes that are running.

    def start(self, seeds: list[int], starts: Floats | None) -> None:
        plant = self._plant
        for e, seed in enumerate(seeds):
            call = "constructor"
            try:
                instance = self._instances[e] = plant.take()
                call = "reset()"
                observation = plant.reset(instance, [seed], None if starts is None else starts[e])
                plant.outputs.write(observation, self._rows[e])
            except Exception as error:
                self._fail(e, error, call)
            self._report_progress()

    def step(self, inputs: Floats) -> None:
        plant = self._plant
        actions = plant.inputs.for_each(inputs)
        for e, instance in list(self._instances.items()):
            try:
                observation, reward, terminated, truncated, _ = _step(instance, actions[e])
                plant.outputs.write(observation, self._rows[e])
                if isinstance(reward, float):
                    self._costs[e] = -reward
                elif plant.uses_rewards:
                    self._write_costs(reward, self._costs[e : e + 1])
                if terminated or truncated:
                    self._endings[e] = TERMINATED if terminated else TRUNCATED
                    plant.instances.give_back(self._instances.pop(e))
            except Exception as error:
                self._fail(e, error, "step()")
            self._report_progress()

    def stop(self, running: bytes) -> None:
        for e in [e for e in self._instances if not running[e]]:
            self._plant.instances.give_back(self._instances.pop(e))

    def _fail(self, episode: int, error: Exception, call: str) -> None:
        if episode in self._instances:
            self._plant.instances.give_back(self._instances.pop(episode), broken=True)
        self._endings[episode] = FAILED
        # One traceback will do for a batch, whose episodes tend to fail alike.
        self._failure = self._failure or self._plant.explain(error, call)


class VectorBatch(Batch):
    def __init__(self, plant: Plant, episodes: int) -> None:
        super().__init__(plant, episodes)
        self._instance: Any = None
        self._over = np.zeros(episodes, bool)
        self._autoreset = ""

    def start(self, seeds: list[int], starts: Floats | None) -> None:
        call = "constructor"
        try:
            self._instance = self._plant.take(len(seeds))
            self._autoreset = autoreset_mode(self._instance)
            call = "reset()"
            self._plant.outputs.write(
                self._plant.reset(self._instance, seeds, starts), self._outputs
            )
        except Exception as error:
            self._fail(error, call)

    def step(self, inputs: Floats) -> None:
        plant = self._plant
        if self._over.any():
            rest = np.clip(0, plant.inputs.low, plant.inputs.high)
            inputs = np.where(self._over[:, np.newaxis], rest, inputs.reshape(len(self._over), -1))
        call = "reset()"
        try:
            if self._autoreset == DISABLED and self._endings.any():
                plant.restart(self._instance, self._endings != RUNNING)
            call = "step()"
            actions = plant.inputs.for_batch(inputs)
            observations, rewards, terminated, truncated, info = _step(self._instance, actions)
            plant.outputs.write(observations, self._outputs)
            if plant.uses_rewards:
                self._write_costs(rewards, self._costs)
            self._endings[:] = np.where(
                terminated, TERMINATED, np.where(truncated, TRUNCATED, RUNNING)
            )
            if self._autoreset == SAME_STEP:
                for e in np.flatnonzero(self._endings).tolist():
                    plant.outputs.write(final_observation(info, e), self._outputs[e : e + 1])
        except Exception as error:
            self._fail(error, call)

    def stop(self, running: bytes) -> None:
        self._over = np.frombuffer(running, np.uint8) == 0
        if self._over.all():
            self._give_back(broken=False)

    def _give_back(self, *, broken: bool) -> None:
        instance, self._instance = self._instance, None
        if instance is not None:
            self._plant.instances.give_back(instance, broken=broken)

    def _fail(self, error: Exception, call: str) -> None:
        self._give_back(broken=True)
        self._endings[:] = FAILED
        self._failure = self._plant.explain(error, call)
