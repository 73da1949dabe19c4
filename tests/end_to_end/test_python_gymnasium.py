"""Gymnasium's vector environments as plants, and YAML's spellings in their parameters."""

import numpy as np
import pytest
import yaml
from python_plants import ENV, connect, start, step, write_plant

# isort: split
from nlq_plant.endings import RUNNING, TERMINATED

# Each adds its action to a seeded start below 1, and ends past 10.
SUM = """
import gymnasium
from gymnasium.spaces import Box

class Sum(gymnasium.Env):
    observation_space = action_space = Box(-99, 99, (1,), np.float64)
    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.random(1)
        return self.x, {}
    def step(self, action):
        self.x = self.x + action
        return self.x, -self.x[0], self.x[0] > 10, False, {}

def Plant(num_envs, mode):
    return gymnasium.vector.SyncVectorEnv([Sum] * num_envs, autoreset_mode=mode)
"""

ONE_SEED = """
import gymnasium
from gymnasium.spaces import Box

class Plant(gymnasium.vector.VectorEnv):
    metadata = {"autoreset_mode": gymnasium.vector.AutoresetMode.SAME_STEP}
    single_observation_space = single_action_space = Box(-99, 99, (1,), np.float64)
    def __init__(self, num_envs):
        self.num_envs = num_envs
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.random((self.num_envs, 1))
        return self.x, {}
    def step(self, actions):
        last = self.x + actions
        ended = last[:, 0] > 10
        self.x = np.where(last > 10, 0, last)
        return self.x, -last[:, 0], ended, np.zeros_like(ended), {"final_obs": last}
"""


@pytest.mark.parametrize(
    ("code", "keys"),
    [
        *((SUM, f"parameters: {{mode: {mode}}}") for mode in ("NextStep", "SameStep", "Disabled")),
        (ONE_SEED, "replayable: false"),
        (ONE_SEED, "replayable: true"),
    ],
    ids=["next-step", "same-step", "disabled", "one-seed", "one-seed-replayable"],
)
def test_an_ending_keeps_its_last_state_and_the_others_go_on(serve, tmp_path, code, keys):
    pytest.importorskip("gymnasium")
    client = connect(serve(write_plant(tmp_path, code, f"max_episodes: 3\n{keys}"), env=ENV))
    batch = start(client, [5, 6, 5])
    first = batch.states[:, 0]
    assert (first[0] == first[2]) == (keys != "replayable: false") and first[0] != first[1]
    assert step(batch, 20, 1, 2).endings.tolist() == [TERMINATED, RUNNING, RUNNING]
    assert step(batch, 0, 30, 2).endings.tolist() == [TERMINATED, TERMINATED, RUNNING]
    step(batch, 0, 0, 2)
    np.testing.assert_allclose(batch.states[:, 0] - first, [20, 31, 6])
    np.testing.assert_allclose(batch.costs, [0, 0, first[2] + 6])


def test_parameters_are_read_as_yaml_libraries_read_them(serve, tmp_path):
    keys = """
    parameters:
      base: &base {mass: 1, wind: no, axis: y}
      heavy: &heavy {<<: *base, mass: 2, lamp: On}
      mixed: {size: 3, <<: [*heavy, {mass: 4, size: 5, word: "no"}]}
      <<: {base: 0, extra: YES}
    actions: u
    """
    code = f"""
    class Plant:
        def __init__(self, **given):
            assert given == {yaml.safe_load(keys)["parameters"]}, given
        def reset(self, seed): return [7], {{}}
        step = reset
    """
    assert start(connect(serve(write_plant(tmp_path, code, keys), env=ENV))).states == [[7]]
