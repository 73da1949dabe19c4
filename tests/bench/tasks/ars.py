"""Augmented random search V2-t (Mania, Guy and Recht, arXiv 1803.07055), as a peer."""

import importlib
import itertools
from collections.abc import Callable, Iterator, Sequence

import gymnasium
import numpy as np
import numpy.typing as npt

Floats = npt.NDArray[np.float64]
Control = Callable[[Sequence[float]], Floats]
DIRECTIONS = 8
# Step sizes and radii.
SETTINGS = [(0.02, 0.03), (0.1, 0.1)]


def linear(gains: Floats, mean: Floats, spread: Floats) -> Control:
    return lambda observation: gains @ ((observation - mean) / spread)


def search(task: str, step_size: float, radius: float) -> Iterator[tuple[int, Control]]:
    """The steps so far and the policy, before each update."""
    play = importlib.import_module("gymnasium_tasks").episode
    environment, random = gymnasium.make(task), np.random.default_rng(1)
    gains = np.zeros(environment.action_space.shape + environment.observation_space.shape)
    # The count, sum and sum of squares of the observations.
    moments = np.zeros((3, gains.shape[1]))
    mean, spread, steps = moments[1].copy(), np.ones(gains.shape[1]), 0
    while True:
        yield steps, linear(gains, mean, spread)
        directions = random.standard_normal((DIRECTIONS, *gains.shape))
        returns = np.zeros((DIRECTIONS, 2))
        for k, side in itertools.product(range(DIRECTIONS), range(2)):
            control = linear(gains + (-1) ** side * radius * directions[k], mean, spread)
            seen, _, rewards = play(environment, control, int(random.integers(1000, 2**31)))
            returns[k, side], steps = rewards.sum(), steps + len(rewards) + 1
            moments += [(seen**power).sum(axis=0) for power in range(3)]
        best = np.argsort(-returns.max(axis=1))[: DIRECTIONS // 2]
        slope = np.tensordot(returns[best, 0] - returns[best, 1], directions[best], 1)
        gains = gains + step_size * slope / (len(best) * returns[best].std() + 1e-12)
        mean = moments[1] / moments[0]
        variance = moments[2] / moments[0] - mean**2
        spread = np.sqrt(np.where(variance > 1e-12, variance, np.inf))


def tuned(
    task: str, budgets: Sequence[int], episodes: int
) -> dict[int, tuple[float, tuple[float, float]]]:
    """For each budget, the return and the settings of the search that did best in hindsight."""
    judge = importlib.import_module("gymnasium_tasks").mean_return
    results: dict[int, list[tuple[float, tuple[float, float]]]] = {b: [] for b in budgets}
    for settings in SETTINGS:
        updates = itertools.pairwise(search(task, *settings))
        for budget in budgets:
            control = next(now[1] for now, following in updates if following[0] > budget)
            results[budget].append((judge(task, control, episodes), settings))
    return {budget: max(rows) for budget, rows in results.items()}
