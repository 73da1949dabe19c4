"""The journal version's experiment: Algorithm 1 from K^lin, as l grows."""

import dataclasses
from concurrent.futures import Executor

import numpy as np
from draws import DRAWS, is_stable, k_lin, plant_file
from matplotlib.figure import Figure
from served import Array, serve

LIPSCHITZ = range(1, 7)
ITERATIONS = 200
SETTINGS = ["--rollouts", 300, "--radius", 0.6, "--step-size", 1e-4, "--iterations", ITERATIONS]
SHOWN = [*range(0, 50, 2), *range(50, ITERATIONS + 1, 10)]


@dataclasses.dataclass
class Outcome:
    gaps: Array  # At the iterations SHOWN; infinite once a run has diverged.
    stable_start: bool
    stable_end: bool


def run(draw: int, lipschitz: int) -> Outcome:
    start = k_lin(draw)
    with serve(plant_file(draw, lipschitz), episodes=2000) as plant:
        iterates = plant.learn("paper", *SETTINGS, start=start).iterates
        costs = np.array([plant.cost(iterates[m]) if m < len(iterates) else np.inf for m in SHOWN])
        best = min(costs.min(), plant.cost(plant.learn("two-point", start=iterates[-1]).result))
    return Outcome(
        costs / best - 1,
        is_stable(draw, lipschitz, start),
        is_stable(draw, lipschitz, iterates[-1]),
    )


def summary(lipschitz: int, outcomes: list[Outcome]) -> str:
    gaps = np.array([outcome.gaps for outcome in outcomes])
    cells = [str(lipschitz)]
    for m in 0, 50, ITERATIONS:
        low, middle, high = 100 * np.percentile(gaps[:, SHOWN.index(m)], [0, 50, 100])
        cells.append(f"{middle:.1f} ({low:.1f} to {high:.1f})")
    cells.append(str(sum(outcome.stable_start for outcome in outcomes)))
    cells.append(str(sum(outcome.stable_end for outcome in outcomes)))
    return " | ".join(cells)


def plot(workers: Executor) -> Figure:
    figure = Figure(figsize=(9, 5), layout="constrained")
    print("ℓ | gap at K^lin, % | after 50 | after 200 | stable at K^lin | stable after 200")
    panels = figure.subplots(2, 3, sharex=True, sharey=True, squeeze=False)
    for lipschitz, axes in zip(LIPSCHITZ, panels.flat, strict=True):
        outcomes = list(workers.map(run, DRAWS, [lipschitz] * len(DRAWS)))
        print(summary(lipschitz, outcomes))
        for outcome in outcomes:
            axes.plot(SHOWN, 100 * outcome.gaps.clip(1e-4), "-" if outcome.stable_end else "--")
        axes.set(title=f"ℓ = {lipschitz}", yscale="log", ylim=(0.01, 2000))
    figure.suptitle("Algorithm 1, a colour for each draw; dashed if the last iterate is unstable")
    figure.supxlabel("iteration")
    figure.supylabel("gap to the best cost found, %")
    return figure
