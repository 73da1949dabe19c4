"""Learns the cart-pole's swing-up, and draws one episode for the manual."""

import importlib
import pathlib
import sys
import tempfile

import gymnasium
import numpy as np
from matplotlib.figure import Figure

ROOT = pathlib.Path(__file__).resolve().parents[3]
sys.path.append(str(ROOT / "tests/end_to_end"))
tasks = importlib.import_module("gymnasium_tasks")

TASK, DT, POLE = "swing_ups:CartPoleSwingUp-v0", 0.05, 0.6


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        tasks.learn(TASK, folder, "--max-steps", 5000, timeout=600)
        seen, actions, _ = tasks.episode(gymnasium.make(TASK), tasks.controller(folder), seed=0)
    place, cos, sin = seen[:80, :3].T
    time = DT * np.arange(len(place))

    figure = Figure(figsize=(8, 3.6), layout="constrained")
    poses, traces = figure.subplots(2, height_ratios=[1.1, 1])
    for k, step in enumerate(range(0, 48, 4)):
        x = 0.9 * k
        poses.plot([x, x + POLE * sin[step]], [0, POLE * cos[step]], "C0-o", markevery=[1])
        poses.plot(x, 0, "ks", markersize=9)
        poses.text(x, -0.95, f"{time[step]:.1f} s", ha="center")
    poses.set(aspect="equal", ylim=(-1, 0.75))
    poses.axis("off")
    traces.plot(time, cos, label="pole's height / length")
    traces.step(time, actions[: len(time)], where="post", lw=1, label="action")
    traces.plot(time, place, label="cart's position (m)")
    traces.set(xlabel="time (s)", xlim=(0, time[-1]))
    traces.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    figure.savefig(ROOT / "docs/images/swing-up.png", dpi=100)


if __name__ == "__main__":
    main()
