"""Any plant server as a Gymnasium environment."""

import os
import warnings
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils import seeding
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from . import endings
from .channel import ConnectOptions
from .client import Batch, Client
from .spaces import Floats

Info = dict[str, Any]


class _Remote:
    """What the single and the vector form share."""

    def _connect(self, address: str, horizon: int | None, connection: dict[str, Any]) -> None:
        self._client = Client(address, ConnectOptions(**connection))
        self.description = self._client.description  # DescribeResponse of plant.proto.
        self.horizon: int = self.description.horizon if horizon is None else horizon
        if self.horizon < 1:
            self._client.close()
            raise ValueError("expected horizon=STEPS, at least 1, unless the plant publishes one")

    @property
    def plant_steps(self) -> int:
        """Transitions and starts so far: the count that nlq and the server report."""
        return self._client.plant_steps

    def _spaces(self) -> tuple[gymnasium.spaces.Box, gymnasium.spaces.Box]:
        plant = self.description
        low = np.array(plant.action_min or [-np.inf] * len(plant.actions))
        high = np.array(plant.action_max or [np.inf] * len(plant.actions))
        # State limits don't bound observations: an episode's last one lies beyond them.
        states = gymnasium.spaces.Box(-np.inf, np.inf, (len(plant.states),), np.float64)
        return states, gymnasium.spaces.Box(low, high, dtype=np.float64)


def _starts(options: Info | None) -> Any:
    for key in (options or {}).keys() - {"state"}:
        raise ValueError(f"the only option is 'state', got '{key}'")
    return (options or {}).get("state", ())


def _next_seed(generator: np.random.Generator) -> int:
    return int(generator.integers(2**64, dtype=np.uint64))


def _checked(actions: ArrayLike, shape: tuple[int, ...] | None) -> Floats:
    values = np.asarray(actions, np.float64)
    assert shape is not None
    if values.squeeze().shape != tuple(size for size in shape if size != 1):
        raise ValueError(f"expected actions of shape {shape}, got {values.shape}")
    return values.reshape(shape)


def _terminated(ending: Any) -> Any:
    return (ending == endings.TERMINATED) | (ending == endings.DIVERGED)


def _truncated(ending: Any) -> Any:
    return (ending != endings.RUNNING) & ~_terminated(ending)


def _ending_info(ending: int, batch: Batch) -> Info:
    if ending == endings.RUNNING:
        return {}
    if ending != endings.FAILED:
        return {"ending": endings.NAMES[ending]}
    warnings.warn(f"an episode failed: {batch.failure!r}", RuntimeWarning, stacklevel=3)
    return {"ending": endings.NAMES[ending], "failure": batch.failure}


class RemoteEnv(_Remote, gymnasium.Env[Floats, Floats]):
    """The plant at `address`. The reward is minus its cost.

    reset(seed=s) runs the plant's episode s, and options={"state": x} chooses the start where
    the plant allows it. `connection` takes the fields of ConnectOptions.
    """

    def __init__(self, address: str, *, horizon: int | None = None, **connection: Any) -> None:
        self._connect(address, horizon, connection)
        self.observation_space, self.action_space = self._spaces()
        arguments = {
            key: os.fspath(value) if isinstance(value, os.PathLike) else value
            for key, value in connection.items()
        }
        self.spec = EnvSpec(
            "nlq/Remote-v0",
            "nlq_plant:RemoteEnv",
            nondeterministic=not self.description.replayable,
            kwargs={"address": address, "horizon": horizon, **arguments},
        )
        self._batch = Batch(self._client)
        self._in_episode = False

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        super().reset(seed=seed)
        seed = _next_seed(self.np_random) if seed is None else seed
        self._batch.start([seed], self.horizon, _starts(options))
        self._batch.receive()
        self._in_episode = True
        return self._batch.states[0].copy(), {}

    def step(self, action: ArrayLike) -> tuple[Floats, float, bool, bool, Info]:
        if not self._in_episode:
            raise gymnasium.error.ResetNeeded("no episode is running; call reset")
        batch = self._batch
        # One that ended as it started can only say so here.
        if batch.endings[0] == endings.RUNNING:
            batch.step(_checked(action, self.action_space.shape))
            batch.receive()
        ending = batch.endings[0]
        self._in_episode = ending == endings.RUNNING
        return (
            batch.states[0].copy(),
            -float(batch.costs[0]),
            bool(_terminated(ending)),
            bool(_truncated(ending)),
            _ending_info(ending, batch),
        )

    def close(self) -> None:
        self._batch.close()
        self._client.close()


class RemoteVectorEnv(_Remote, gymnasium.vector.VectorEnv[Floats, Floats, NDArray[Any]]):
    """What SyncVectorEnv would make of `num_envs` RemoteEnvs, in one call a step.

    The protocol starts a batch's episodes together, so those that end before the others start
    again as a batch of their own, and each such batch adds a call.
    """

    def __init__(
        self, address: str, num_envs: int, *, horizon: int | None = None, **connection: Any
    ) -> None:
        self._connect(address, horizon, connection)
        self.metadata = {"autoreset_mode": gymnasium.vector.AutoresetMode.NEXT_STEP}
        self.num_envs = num_envs
        self.single_observation_space, self.single_action_space = self._spaces()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._generators = [seeding.np_random()[0] for _ in range(num_envs)]
        self._members: dict[Batch, NDArray[np.intp]] = {}  # The envs that each batch began with.
        self._spare: list[Batch] = []
        # For each env, the batch that it is in, or None if it must start again.
        self._homes = np.full(num_envs, None)

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: Info | None = None
    ) -> tuple[Floats, Info]:
        """A list gives each env its seed, and one number s gives them s, s + 1 and so on."""
        envs = np.arange(self.num_envs)
        if seed is None:
            seeds = self._next_seeds(envs)
        else:
            counted = range(seed, seed + self.num_envs) if isinstance(seed, int) else seed
            seeds = [int(each) for each in counted]
            if len(seeds) != self.num_envs:
                raise ValueError(f"expected {self.num_envs} seeds, got {len(seeds)}")
            self._generators = [seeding.np_random(each)[0] for each in seeds]
        self._close_batches()
        batch = self._start(envs, seeds, _starts(options))
        batch.receive()
        return batch.states.copy(), {}

    def step(self, actions: ArrayLike) -> tuple[Floats, Floats, NDArray[Any], NDArray[Any], Info]:
        if not self._members and not self._spare:
            raise gymnasium.error.ResetNeeded("no episode is running; call reset")
        actions = _checked(actions, self.action_space.shape)
        asked = [batch for batch in self._members if (batch.endings == endings.RUNNING).any()]
        for batch in asked:
            batch.step(actions[self._members[batch]])
        fresh = None
        if (ended := np.flatnonzero(~self._homes.astype(bool))).size:
            fresh = self._start(ended, self._next_seeds(ended), ())
            asked.append(fresh)
        for batch in asked:
            batch.receive()
        return self._gather(fresh)

    def close_extras(self, **_: Any) -> None:
        self._close_batches()
        self._client.close()

    def _gather(
        self, fresh: Batch | None
    ) -> tuple[Floats, Floats, NDArray[Any], NDArray[Any], Info]:
        states = np.empty((self.num_envs, len(self.description.states)))
        rewards = np.zeros(self.num_envs)
        ending = np.full(self.num_envs, endings.RUNNING)
        infos: Info = {}
        for batch, members in list(self._members.items()):
            present = self._homes[members] == batch
            envs = members[present]
            states[envs] = batch.states[present]
            if batch is fresh:
                continue
            rewards[envs] = -batch.costs[present]
            ending[envs] = batch.endings[present]
            for env in envs[ending[envs] != endings.RUNNING]:
                infos = self._add_info(infos, _ending_info(ending[env], batch), env)
                self._homes[env] = None
            if (batch.endings != endings.RUNNING).all():
                del self._members[batch]
                self._spare.append(batch)
        return states, rewards, _terminated(ending), _truncated(ending), infos

    def _next_seeds(self, envs: NDArray[np.intp]) -> list[int]:
        return [_next_seed(self._generators[env]) for env in envs]

    def _start(self, envs: NDArray[np.intp], seeds: list[int], starts: ArrayLike) -> Batch:
        batch = self._spare.pop() if self._spare else Batch(self._client)
        batch.start(seeds, self.horizon, starts)
        self._members[batch] = envs
        self._homes[envs] = batch
        return batch

    def _close_batches(self) -> None:
        for batch in [*self._members, *self._spare]:
            batch.close()
        self._members, self._spare = {}, []
