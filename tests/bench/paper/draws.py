"""The plants of the journal version's experiment, with matrices drawn here."""

import json

import numpy as np
from served import Array

DRAWS = range(6)
# The spectral norms of A, B and C, whose entries are Gaussian before scaling.
NORMS = (0.7, 0.7, 0.5)


def matrices(draw: int) -> list[Array]:
    entries = np.random.RandomState(draw).normal(size=(3, 3, 3))
    return [norm * m / np.linalg.norm(m, 2) for m, norm in zip(entries, NORMS, strict=True)]


def plant_file(draw: int, lipschitz: float) -> str:
    return json.dumps(
        {name: m.tolist() for name, m in zip("ABC", matrices(draw), strict=True)}
        | {"basis": [f"{lipschitz}*sin(x{i})" for i in range(3)], "Q": 1, "R": 1}
        | {"horizon": 11, "initial_state": {"sphere": 1}}  # T = 10.
    )


def k_lin(draw: int) -> Array:
    """From the true matrices, as nlq learn would leave a K^lin that is unstable."""
    a, b, c = matrices(draw)
    p = np.eye(3)
    for _ in range(200):
        reach = np.linalg.solve(np.eye(3) + b.T @ p @ b, b.T @ p)
        p = np.eye(3) + a.T @ p @ (a - b @ reach @ a)
    return np.hstack([reach @ a, reach @ c])


def is_stable(draw: int, lipschitz: float, gains: Array) -> bool:
    """Whether the origin attracts the states near it."""
    a, b, c = matrices(draw)
    k1, k2 = np.hsplit(gains, 2)
    return bool(max(abs(np.linalg.eigvals(a - b @ k1 + lipschitz * (c - b @ k2)))) < 1)
