"""Learns a Gymnasium task from its id, and plays the exported controller in Gymnasium itself."""

import pathlib
import shutil
import sys

import numpy as np
from exports import python_module
from programs import ROOT, nlq
from python_plants import ENV

EXAMPLES = ROOT / "examples/gymnasium"
sys.path.append(str(EXAMPLES))


def learn(task, folder, *flags, **options):
    """The run goes to folder/run."""
    plant = pathlib.Path(folder) / "task.yaml"
    plant.write_text(f"python: {task}\n")
    shutil.copy(EXAMPLES / "swing_ups.py", folder)
    return nlq("learn", plant, "--out", plant.with_name("run"), *flags, env=ENV, **options)


def episode(environment, control, seed):
    """Its observations, actions and rewards."""
    space = environment.action_space
    observation, steps, ended = environment.reset(seed=seed)[0], [], False
    while not ended:
        action = np.clip(control(observation.tolist()), space.low, space.high).astype(space.dtype)
        following, reward, terminated, truncated, _ = environment.step(action)
        steps.append((observation, action, reward))
        observation, ended = following, terminated or truncated
    return [np.array(column) for column in zip(*steps, strict=True)]


def mean_return(task, control, episodes):
    import gymnasium

    environment = gymnasium.make(task)
    return np.mean([episode(environment, control, seed)[2].sum() for seed in range(episodes)])


def controller(folder):
    return python_module(pathlib.Path(folder) / "run/policy.json", "--force")["control"]
