"""The table of docs/results.md on four plants with hidden states, against their true LQG control.

Each is given in continuous time, and sampled here.
"""

import argparse
import dataclasses
import importlib
import json
import os
import pathlib
import statistics
import sys
import tempfile
from typing import Any

import numpy as np
import numpy.typing as npt

sys.path.append(str(pathlib.Path(__file__).resolve().parents[2] / "end_to_end"))
programs, runs = map(importlib.import_module, ["programs", "runs"])

Floats = npt.NDArray[np.float64]
Rows = list[list[float]]


@dataclasses.dataclass
class Plant:
    """dx/dt = A x + b u, with the action `delay` steps late, at a cost of (e x)^2 + r u^2."""

    a: Rows
    b: list[float]
    c: Rows
    e: list[float]
    r: float
    dt: float
    starts: list[float]  # This and the next two are standard deviations.
    noise: list[float]
    sensors: list[float]
    limit: float
    delay: int = 0

    def sampled(self) -> tuple[Floats, Floats]:
        n = len(self.b)
        rates = np.zeros((n + 1, n + 1))
        rates[:n] = np.column_stack([self.a, self.b])
        step = np.linalg.matrix_power(np.eye(n + 1) + rates * self.dt / 2**24, 2**24)
        whole = np.eye(n + self.delay, n + self.delay + 1, k=1)
        whole[:n] = np.pad(step[:n], [(0, 0), (0, self.delay)])
        return whole[:, :-1], whole[:, -1:]

    def padded(self, values: Rows | list[float]) -> Floats:
        return np.pad(np.atleast_2d(np.array(values, float)), [(0, 0), (0, self.delay)])


PLANTS = {
    # Heading, yaw rate, a wave's two states, and the wind. The compass feels the wave.
    "ship": Plant(
        a=[[0, 1, 0, 0, 0], [0, -0.1, 0, 0, 0.02], [0, 0, 0, 1, 0], [0, 0, -0.64, -0.16, 0],
           [0, 0, 0, 0, -0.005]],
        b=[0, 0.02, 0, 0, 0], c=[[1, 0, 1, 0, 0]], e=[1, 0, 0, 0, 0], r=0.05, dt=0.5,
        starts=[3, 0.1, 0.5, 0.4, 2], noise=[0, 0, 0, 0.15, 0.15], sensors=[0.1], limit=35,
    ),
    # The weight of a sheet, a valve's lag and the pulp's drift, seen six steps downstream.
    "paper machine": Plant(
        a=[[-0.05, 0.05, 0.05], [0, -0.2, 0], [0, 0, -0.002]],
        b=[0, 0.2, 0], c=[[1, 0, 0]], e=[1, 0, 0], r=0.02, dt=4,
        starts=[1, 0, 1], noise=[0.02, 0, 0.12], sensors=[0.15], limit=10, delay=6,
    ),
    # A trolley and its swinging load, of which only the trolley and the rope's angle are measured.
    "crane": Plant(
        a=[[0, 1, 0, 0], [0, -1, 2, 0], [0, 0, 0, 1], [0, 0.2, -2.4, -0.01]],
        b=[0, 1, 0, -0.2], c=[[1, 0, 0, 0], [0, 0, 1, 0]], e=[1, 0, 5, 0], r=0.1, dt=0.1,
        starts=[1, 0, 0.05, 0], noise=[0, 0, 0, 0.003], sensors=[0.005, 0.002], limit=8,
    ),
    # A room, its walls, a radiator, and the weather and the thermostat, which are both measured.
    "building": Plant(
        a=[[-2.2, 1.5, 0.5, 0.2, 0], [0.15, -0.2, 0, 0.05, 0], [2, 0, -2, 0, 0],
           [0, 0, 0, -0.05, 0], [0, 0, 0, 0, -0.1]],
        b=[0, 0, 4, 0, 0], c=[[1, 0, 0, 0, 0], [0, 0, 0, 1, 0], [0, 0, 0, 0, 1]],
        e=[1, 0, 0, 0, -1], r=0.02, dt=0.1,
        starts=[1, 1, 1, 3, 1], noise=[0.02, 0, 0, 0.3, 0.14], sensors=[0.05, 0.1, 0.001], limit=12,
    ),
}  # fmt: skip


def riccati(a: Floats, b: Floats, q: Floats, r: Floats) -> Floats:
    value = q
    for _ in range(20_000):
        gain = np.linalg.solve(r + b.T @ value @ b, b.T @ value @ a)
        value = q + gain.T @ r @ gain + (a - b @ gain).T @ value @ (a - b @ gain)
    return value


def plant_file(plant: Plant, rig: bool) -> dict[str, Any]:
    a, b = plant.sampled()
    error = plant.padded(plant.e)
    return {
        "A": a.tolist(),
        "B": b.tolist(),
        "C": plant.padded(plant.c).tolist(),
        "Q": (error.T @ error).tolist(),
        "R": plant.r,
        "horizon": 200,
        "action_limit": plant.limit,
        "initial_state": {"gaussian": plant.padded(plant.starts)[0].tolist()},
        "noise_std": plant.padded(plant.noise)[0].tolist(),
        "measurement_noise_std": plant.sensors,
        "replayable": not rig,
    }


def lqg_policy(plant: Plant) -> dict[str, Any]:
    """With the steady Kalman filter, whose memory the first measurement sets."""
    a, b = plant.sampled()
    c, error = plant.padded(plant.c), plant.padded(plant.e)
    sensors = np.diag(np.square(plant.sensors))
    value = riccati(a, b, error.T @ error, np.array([[plant.r]]))
    gain = np.linalg.solve(plant.r + b.T @ value @ b, b.T @ value @ a)

    def filter_gain(covariance: Floats) -> Floats:
        return np.asarray(covariance @ c.T @ np.linalg.inv(c @ covariance @ c.T + sensors))

    steady = filter_gain(riccati(a.T, c.T, np.diag(plant.padded(plant.noise)[0] ** 2), sensors))
    first = filter_gain(np.diag(plant.padded(plant.starts)[0] ** 2))
    keep = np.eye(len(a)) - steady @ c
    names = [f"z{i}" for i in range(len(a))]
    memory = {
        "names": names,
        "update": np.hstack([a @ steady, a @ keep, b]).tolist(),
        "start": np.pad(first, [(0, 0), (0, 1)]).tolist(),
    }
    gains = {"K1": (gain @ steady).tolist(), "K2": (gain @ keep).tolist()}
    return {"format": 2, **gains, "basis": names, "memory": memory}


def measure(plant: Plant, rig: bool, seeds: list[int], folder: pathlib.Path) -> str:
    for kind in (False, True):
        (folder / f"{kind}.yaml").write_text(json.dumps(plant_file(plant, kind)))
    (folder / "lqg.json").write_text(json.dumps(lqg_policy(plant)))
    with (
        programs.Server.of_plant(folder / "False.yaml") as judge,
        programs.Server.of_plant(folder / f"{rig}.yaml") as server,
    ):

        def cost(path: pathlib.Path) -> float:
            found = programs.nlq_json("evaluate", judge.address, path, "--episodes", 16_000)
            return float(found["mean_cost"])

        gaps, steps, seconds = [], [], []
        for seed in seeds:
            before = os.times()
            runs.learn(server, folder / "run", "--seed", seed, "--overwrite", status=None)
            after = os.times()
            seconds.append(after.children_user - before.children_user)
            seconds[-1] += after.children_system - before.children_system
            gaps.append(cost(folder / "run/policy.json") / cost(folder / "lqg.json") - 1)
            steps.append(runs.policy(folder / "run")["plant_steps"])
    gap, used, time = map(statistics.median, (gaps, steps, seconds))
    return f"{used:,.0f} | {gap:.1%} | {max(gaps):.1%} | {time:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    seeds = parser.parse_args().seeds
    columns = "steps used | gap | worst | CPU s"
    print(f"| plant | {columns} | as a rig: {columns} |\n|" + " --- |" * 9)
    for name, plant in PLANTS.items():
        with tempfile.TemporaryDirectory() as folder:
            cells = [measure(plant, rig, seeds, pathlib.Path(folder)) for rig in (False, True)]
        print("|", " | ".join([name, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
