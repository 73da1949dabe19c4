"""Cost against plant steps for all four methods, each with its defaults."""

from concurrent.futures import Executor

import numpy as np
from matplotlib.figure import Figure
from served import Array, serve

PLANTS = ["paper3", "pendulum", "cartpole"]
METHODS = ["guided", "two-point", "paper", "lqr"]
MAX_STEPS = 10_000_000
FLOOR = 0.01  # Gaps below this, in per cent, are drawn at it.


def curves(name: str) -> list[Array]:
    """For each method, rows of plant steps and cost: some iterates, then the result."""
    found = []
    with serve(name, episodes=4000) as plant:
        for method in METHODS:
            run = plant.learn(method, "--max-steps", MAX_STEPS)
            shown = np.unique(np.geomspace(1, len(run.iterates), 30).round().astype(int)) - 1
            points = [(run.steps[m], plant.cost(run.iterates[m])) for m in shown]
            found.append(np.array([*points, (run.total_steps, plant.cost(run.result))]))
    return found


def plot(workers: Executor) -> Figure:
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    print("plant |", " | ".join(METHODS))
    panels = figure.subplots(1, len(PLANTS), sharey=True, squeeze=False)
    for name, runs, axes in zip(PLANTS, workers.map(curves, PLANTS), panels.flat, strict=True):
        best = min(points[:, 1].min() for points in runs)
        cells = [name]
        for method, points in zip(METHODS, runs, strict=True):
            steps, gaps = points[:, 0], 100 * (points[:, 1] / best - 1)
            cells.append(f"{gaps[-1]:.2f}% in {steps[-1]:,.0f}")
            axes.loglog(steps, gaps.clip(FLOOR), "o-", markevery=[-1], label=method)
        print(" | ".join(cells))
        axes.set(title=name, xlabel="plant steps")
    panels[0, 0].set_ylabel("gap to the best cost found, %")
    panels[0, -1].legend(loc="upper left", bbox_to_anchor=(1, 1))
    figure.suptitle("Raw iterates, ending in the policy that is returned (dot)")
    return figure
