"""Logs of plants whose equations are known, and what nlq identify says of them."""

import re

import numpy as np
from programs import nlq

POLES = (0.9, 0.6)
GAIN = 2.0
NOISE = 0.02


def steps(rows, seed, hold=5):
    """Random levels about 0, each held for a while."""
    return np.repeat(np.random.default_rng(seed).uniform(-1, 1, rows // hold + 1), hold)[:rows]


def two_lags(push, seed=0, delay=0, feedback=0.0, noise=NOISE):
    """The actions and the noisy output of two lags in series, about u = 40 and y = 20."""
    errors = noise * np.random.default_rng(seed).standard_normal(len(push))
    u, y = np.zeros((2, len(push)))
    first = second = 0.0
    for t in range(len(push)):
        y[t] = second + errors[t]
        u[t] = push[t] - feedback * y[t]
        acting = u[t - delay] if t >= delay else 0
        second += (1 - POLES[1]) * (first - second)
        first += (1 - POLES[0]) * (GAIN * acting - first)
    return 40 + u, 20 + y


def csv(u, y, dt=0.5):
    return "time,u,y\n" + "".join(
        f"{t * dt:.2f},{a:.5f},{b:.5f}\n" for t, (a, b) in enumerate(zip(u, y, strict=True))
    )


def identify(folder, *texts, flags=(), status=0):
    """The summary by its labels, or the error's text."""
    paths = [folder / f"log{k}.csv" for k in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text.encode())
    names = () if "--actions" in flags else ("--actions", "u", "--outputs", "y")
    out = ("--out", folder / "model.yaml", "--overwrite")
    done = nlq("identify", *paths, *names, *out, *flags, status=status)
    if status:
        return done.stderr
    return {line[:22].strip(): line[22:] for line in done.stdout.splitlines()}


def last_number(text):
    return float(re.findall(r"-?\d[\d.e+-]*", text)[-1])
