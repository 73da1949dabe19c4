"""The cost around K^lin, as l grows until it stops being convex."""

import itertools
from concurrent.futures import Executor

import numpy as np
from draws import DRAWS, k_lin, plant_file
from matplotlib.figure import Figure
from served import Array, Served, serve

LIPSCHITZ = [0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4]
MAPPED = [1, 2, 3, 4]
OFFSETS = np.linspace(-0.3, 0.3, 31)
LEVELS = [0.4, 0.6, 0.8, 1.01, 1.05, 1.2, 1.5, 2, 3, 5]
EPISODES = 500


def hessian(plant: Served, gains: Array) -> Array:
    step = 1e-4
    centre = plant.cost(gains)

    def second_difference(move: Array) -> float:
        return (plant.cost(gains + move) + plant.cost(gains - move) - 2 * centre) / step**2

    moves = step * np.eye(gains.size).reshape(-1, *gains.shape)
    found = np.diag([second_difference(move) for move in moves])
    for i, j in itertools.combinations(range(gains.size), 2):
        both = second_difference(moves[i] + moves[j])
        found[i, j] = found[j, i] = (both - found[i, i] - found[j, j]) / 2
    return found


def least_curvature(draw: int, lipschitz: float) -> float:
    with serve(plant_file(draw, lipschitz), EPISODES) as plant:
        return float(np.linalg.eigvalsh(hessian(plant, k_lin(draw)))[0])


def map_plane() -> Array:
    """The first draw's directions of least and most curvature at the largest l."""
    start = k_lin(0)
    with serve(plant_file(0, MAPPED[-1]), EPISODES) as plant:
        vectors = np.linalg.eigh(hessian(plant, start))[1]
    return vectors.T[[0, -1]].reshape(2, *start.shape)


def cost_map(lipschitz: float, plane: Array) -> Array:
    """Of the first draw, relative to the cost of K^lin."""
    start = k_lin(0)
    across, up = plane
    with serve(plant_file(0, lipschitz), EPISODES) as plant:
        costs = [[plant.cost(start + a * across + b * up) for a in OFFSETS] for b in OFFSETS]
        return np.array(costs) / plant.cost(start)


def curves_down(costs: Array) -> Array:
    """1 at the inner points where the map is concave along a row, column or diagonal."""
    shifts = [(0, 1), (1, 0), (1, 1), (1, -1)]
    bends = [
        np.roll(costs, (i, j), (0, 1)) + np.roll(costs, (-i, -j), (0, 1)) - 2 * costs
        for i, j in shifts
    ]
    return np.array(np.min(bends, axis=0)[1:-1, 1:-1] < 0, dtype=float)


def plot(workers: Executor) -> Figure:
    figure = Figure(figsize=(9, 5.5), layout="constrained")
    maps, below = figure.subfigures(2, 1, squeeze=False).flat
    panels = maps.subplots(1, len(MAPPED), sharey=True, squeeze=False)
    grids = workers.map(cost_map, MAPPED, [map_plane()] * len(MAPPED))
    for lipschitz, costs, axes in zip(MAPPED, grids, panels.flat, strict=True):
        concave, inner = curves_down(costs), OFFSETS[1:-1]
        axes.contourf(inner, inner, concave, levels=[0.5, 1.5], colors="mistyrose")
        axes.clabel(
            axes.contour(OFFSETS, OFFSETS, costs, LEVELS, colors="C0", linewidths=1), fontsize=7
        )
        axes.plot(0, 0, "k+")
        axes.set(
            title=f"ℓ = {lipschitz}", xlabel="along the least curvature", xticks=[-0.2, 0, 0.2]
        )
    panels[0, 0].set_ylabel("along the most")
    maps.suptitle("Cost over that of K^lin (+), first draw; shaded where it isn't convex")

    axes = below.subplots()
    print("draw | first ℓ at which the cost isn't convex at K^lin")
    for draw in DRAWS:
        least = list(workers.map(least_curvature, [draw] * len(LIPSCHITZ), LIPSCHITZ))
        lost = (at for at, curvature in zip(LIPSCHITZ, least, strict=True) if curvature < 0)
        print(draw, "|", next(lost, f"none up to {LIPSCHITZ[-1]}"))
        axes.plot(LIPSCHITZ, least, ".-")
    axes.axhline(0, color="black", linewidth=0.5)
    axes.set_yscale("symlog", linthresh=1e-4)
    axes.set_yticks([-100, -1, -0.01, 0, 0.01, 1])
    axes.set(xlabel="ℓ", title="Least eigenvalue of the Hessian at K^lin, for each draw")
    return figure
