"""The time that nlq itself takes for each command, on small and large inputs.

Run it on an idle machine. CPU time is that of nlq alone, and wall time includes the server's.
"""

import argparse
import importlib
import json
import os
import pathlib
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import numpy.typing as npt

sys.path.append(str(pathlib.Path(__file__).resolve().parents[1] / "end_to_end"))
programs = importlib.import_module("programs")
os.environ.update(importlib.import_module("python_plants").ENV)
nlq = importlib.import_module("nlq")

Floats = npt.NDArray[np.float64]
Plant = dict[str, Any]


def matrices(
    random: np.random.Generator, states: int, actions: int, radius: float
) -> tuple[Floats, Floats]:
    a = random.standard_normal((states, states))
    b = random.standard_normal((states, actions)) / np.sqrt(states)
    return a * radius / abs(np.linalg.eigvals(a)).max(), b


def linear(seed: int, states: int, actions: int, kind: str = "", **more: object) -> Plant:
    """A random plant with noise, which is slightly unstable unless it is stiff."""
    random = np.random.default_rng(seed)
    a, b = matrices(random, states, actions, 1.02)
    x, u, q = np.ones(states), np.ones(actions), np.eye(states)
    if kind == "stiff":
        modes = np.linalg.qr(a)[0]
        a = modes * np.exp(-np.logspace(-3, 1.5, states)) @ modes.T
    elif kind == "scaled":
        x, u = 10 ** random.uniform(-4, 4, states), 10 ** random.uniform(-3, 3, actions)
    elif kind == "dense":
        q = np.cov(random.standard_normal((states, 2 * states)))
    return {
        "states": [f"x{i}" for i in range(states)],
        "A": (x[:, None] * a / x).tolist(),
        "B": (x[:, None] * b / u).tolist(),
        "Q": (q / np.outer(x, x)).tolist(),
        "R": (1 / u**2).tolist(),
        "horizon": 100,
        "initial_state": {"gaussian": x.tolist()},
        "noise_std": (0.05 * x).tolist(),
    } | more


def hidden(seed: int, states: int, actions: int, outputs: int, **more: object) -> Plant:
    """The same with noisy sensors on its first states, which alone have a cost."""
    return linear(
        seed,
        states,
        actions,
        outputs=[f"x{i}" for i in range(outputs)],
        Q=[int(i < outputs) for i in range(states)],
        R=0.1,
        measurement_noise_std=0.05,
    ) | dict(more)


def plants(seed: int) -> dict[str, Plant | pathlib.Path]:
    examples, data = programs.EXAMPLES, programs.ROOT / "tests/data"
    return {
        "5 states": linear(seed, 5, 2),
        "5 states, horizon 1000": linear(seed, 5, 2, horizon=1000),
        "50 states": linear(seed, 50, 10),
        "50 states, badly scaled": linear(seed, 50, 10, "scaled"),
        "50 states, stiff": linear(seed, 50, 10, "stiff"),
        "50 states, dense Q": linear(seed, 50, 10, "dense"),
        "50 states, action limits": linear(seed, 50, 10, action_limit=1),
        "50 states, rig": linear(seed, 50, 10, replayable=False),
        "50 states, horizon 1000": linear(seed, 50, 10, horizon=1000),
        "30 states, rig": linear(seed, 30, 5, replayable=False),
        "4 states, 1 sensor": hidden(seed, 4, 1, 1),
        "4 states, 1 sensor, rig": hidden(seed, 4, 1, 1, replayable=False),
        "4 states, 1 sensor, horizon 1000": hidden(seed, 4, 1, 1, horizon=1000),
        "40 states, 4 sensors": hidden(seed, 40, 3, 4),
        "12 states, 12 sensors": hidden(seed, 12, 3, 12),
        "30 states, 30 sensors": hidden(seed, 30, 5, 30),
        "cartpole": examples / "cartpole.yaml",
        "pendubot": examples / "textbook/pendubot.yaml",
        "rail": data / "verdicts/rail.yaml",
        "valve-table": data / "forms/valve-table.yaml",
    }


# Rows, states, and as many outputs as actions.
LOGS = {
    "3,000 rows, order 2": (3000, 2, 1),
    "30,000 rows, order 2": (30_000, 2, 1),
    "300,000 rows, order 2": (300_000, 2, 1),
    "3,000 rows, order 20, 3 by 3": (3000, 20, 3),
    "30,000 rows, order 20, 3 by 3": (30_000, 20, 3),
}
EVALUATED = ("5 states", "50 states", "50 states, horizon 1000", "40 states, 4 sensors")


def write_log(path: pathlib.Path, seed: int, rows: int, states: int, width: int) -> list[str]:
    """Returns the flags that name its columns."""
    random = np.random.default_rng(seed)
    a, b = matrices(random, states, width, 0.95)
    actions = random.standard_normal((rows, width))
    pushes = actions @ b.T + 0.02 * random.standard_normal((rows, states))
    path_of_states = np.zeros((rows, states))
    for t in range(1, rows):
        path_of_states[t] = a @ path_of_states[t - 1] + pushes[t - 1]
    outputs = path_of_states[:, :width] + 0.05 * random.standard_normal((rows, width))
    u, y = (",".join(f"{letter}{i}" for i in range(width)) for letter in "uy")
    np.savetxt(path, np.hstack([actions, outputs]), "%.5f", ",", header=f"{u},{y}", comments="")
    return ["--actions", u, "--outputs", y, "--dt", "1"]


def measure(name: str, limit: float, command: str, *arguments: object) -> bool:
    """Prints a row, and returns whether the command succeeded."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    start = time.perf_counter()
    try:
        done = programs.nlq(command, *arguments, status=None, timeout=limit)
        found = re.findall(r"(?m)^(?:verdict|order|plant steps) +([\w,]+)", done.stdout)
        outcome, succeeded = ", ".join(found) or f"exit {done.returncode}", done.returncode == 0
    except subprocess.TimeoutExpired:
        outcome, succeeded = "cut off", False
    wall = time.perf_counter() - start
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"| `{command}` | {name} | {wall:.1f} | {cpu:.1f} | {outcome} |", flush=True)
    return succeeded


def measure_call(name: str, function: Callable[..., object], path: object, **keys: object) -> None:
    start = time.perf_counter()
    function(path, **keys)
    print(f"| `nlq.{function.__name__}` | {name} | {time.perf_counter() - start:.1f} | | |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a pattern that picks the inputs")
    parser.add_argument("--seed", type=int, default=1, help="of the inputs")
    parser.add_argument("--limit", type=float, default=60, help="seconds for one command")
    parser.add_argument("--keep", type=pathlib.Path, help="a folder for the inputs and results")
    options = parser.parse_args()
    print("| command | input | wall s | CPU s | verdict and steps, or order |")
    print("| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or pathlib.Path(scratch)
        for name, plant in plants(options.seed).items():
            if not re.search(options.only, name):
                continue
            run = folder / re.sub(r"\W+", "-", name)
            path = plant if isinstance(plant, pathlib.Path) else run.with_suffix(".yaml")
            if isinstance(plant, dict):
                path.write_text(json.dumps(plant))
            with programs.Server.of_plant(path) as server:
                flags = ["--out", run, "--overwrite"]
                learned = measure(name, options.limit, "learn", server.address, *flags)
                if learned and name in EVALUATED:
                    flags = [run / "policy.json", "--episodes", 10_000]
                    measure(name, options.limit, "evaluate", server.address, *flags)
                    measure(name, options.limit, "analyze", run)
                    measure_call(name, nlq.learn, path)
        for name, sizes in LOGS.items():
            if not re.search(options.only, name):
                continue
            log = folder / (re.sub(r"\W+", "-", name) + ".csv")
            flags = [*write_log(log, options.seed, *sizes), "--out", log.with_suffix(".yaml")]
            measure(name, options.limit, "identify", log, *flags, "--overwrite")
            measure_call(
                name,
                nlq.identify,
                log,
                actions=flags[1].split(","),
                outputs=flags[3].split(","),
                dt=1,
            )


if __name__ == "__main__":
    main()
