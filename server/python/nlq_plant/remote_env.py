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
from .client import Batch, Client, grpc_is_inherited
from .relay import RelayedClient
from .spaces import Floats

Info = dict[str, Any]


class _Remote:
    """What the single and the vector form share."""

    def _connect(self, address: str, horizon: int | None, connection: dict[str, Any]) -> None:
        connect = RelayedClient if grpc_is_inherited() else Client
        self._client = connect(address, ConnectOptions(**connection))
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
        raise ValueError(f"there is no option '{key}'; 'state' chooses the start")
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
            max_episode_steps=self.horizon,
            nondeterministic=not self.description.replayable,
            kwargs={"address": address, "horizon": horizon, **arguments},
        )
        self._batch = self._client.batch()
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
        self._states = np.zeros((num_envs, len(self.description.states)))

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Floats, Info]:
        """A list gives each env its seed or None, and one number s gives them s, s + 1 and so on.

        options={"reset_mask": mask} resets only the envs whose entry is true.
        """
        options = dict(options or {})
        envs = self._chosen(options.pop("reset_mask", None))
        starts = _starts(options)
        if len(envs) < self.num_envs and np.size(starts):
            starts = np.reshape(starts, self._states.shape)[envs]
        seeds = self._seeds(envs, seed)
        self._homes[envs] = None
        self._retire_batches()
        batch = self._start(envs, seeds, starts)
        batch.receive()
        self._states[envs] = batch.states
        return self._states.copy(), {}

    def step(self, actions: ArrayLike) -> tuple[Floats, Floats, NDArray[Any], NDArray[Any], Info]:
        self._expect_reset()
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
        for batch in [*self._members, *self._spare]:
            batch.close()
        self._members, self._spare = {}, []
        self._client.close()

    def _gather(
        self, fresh: Batch | None
    ) -> tuple[Floats, Floats, NDArray[Any], NDArray[Any], Info]:
        rewards = np.zeros(self.num_envs)
        ending = np.full(self.num_envs, endings.RUNNING)
        infos: Info = {}
        for batch, members in self._members.items():
            present = self._homes[members] == batch
            envs = members[present]
            self._states[envs] = batch.states[present]
            if batch is fresh:
                continue
            rewards[envs] = -batch.costs[present]
            ending[envs] = batch.endings[present]
            for env in envs[ending[envs] != endings.RUNNING]:
                infos = self._add_info(infos, _ending_info(ending[env], batch), env)
                self._homes[env] = None
        self._retire_batches()
        return self._states.copy(), rewards, _terminated(ending), _truncated(ending), infos

    def _retire_batches(self) -> None:
        """Sets aside those that no env is in any more."""
        for batch, members in list(self._members.items()):
            if not (self._homes[members] == batch).any():
                if (batch.endings == endings.RUNNING).any():
                    batch.close()
                del self._members[batch]
                self._spare.append(batch)

    def _chosen(self, mask: Any) -> NDArray[np.intp]:
        if mask is None:
            return np.arange(self.num_envs)
        mask = np.asarray(mask)
        if mask.dtype != bool or mask.shape != (self.num_envs,) or not mask.any():
            raise ValueError(f"reset_mask: expected {self.num_envs} booleans, not all false")
        if not mask.all():
            self._expect_reset()
        return np.flatnonzero(mask)

    def _expect_reset(self) -> None:
        if not self._members and not self._spare:
            raise gymnasium.error.ResetNeeded("no episode is running; call reset")

    def _seeds(self, envs: NDArray[np.intp], seed: int | Sequence[int | None] | None) -> list[int]:
        if seed is None:
            return self._next_seeds(envs)
        given = range(seed, seed + self.num_envs) if isinstance(seed, int | np.integer) else seed
        if len(given) != self.num_envs:
            raise ValueError(f"expected {self.num_envs} seeds, got {len(given)}")
        seeds = []
        for env in envs.tolist():
            if (own := given[env]) is not None:
                self._generators[env] = seeding.np_random(int(own))[0]
            seeds.append(_next_seed(self._generators[env]) if own is None else int(own))
        return seeds

    def _next_seeds(self, envs: NDArray[np.intp]) -> list[int]:
        return [_next_seed(self._generators[env]) for env in envs]

    def _start(self, envs: NDArray[np.intp], seeds: list[int], starts: ArrayLike) -> Batch:
        batch = self._spare.pop() if self._spare else self._client.batch()
        batch.start(seeds, self.horizon, starts)
        self._members[batch] = envs
        self._homes[envs] = batch
        return batch
