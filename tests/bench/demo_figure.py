"""Draws the README's picture: one episode of the controller that `./run demo` has learned."""

import argparse
import importlib
import pathlib
import sys

import numpy as np
from matplotlib.figure import Figure

sys.path.append(str(pathlib.Path(__file__).resolve().parents[1] / "end_to_end"))
programs = importlib.import_module("programs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", type=pathlib.Path, default=programs.ROOT / "runs/demo")
    parser.add_argument("--out", type=pathlib.Path, default=programs.ROOT / "docs/images/motor.png")
    arguments = parser.parse_args()
    plant, policy = programs.EXAMPLES / "motor.yaml", arguments.run / "policy.json"
    # The reference steps several times in this episode.
    flags = ["--seed", 5, "--horizon", 400]
    rows = programs.nlq("simulate", plant, policy, *flags).stdout.splitlines()
    episode = np.genfromtxt(rows, delimiter=",", names=True)

    figure = Figure(figsize=(8, 2.9), layout="constrained")
    above, below = figure.subplots(2, sharex=True, height_ratios=[2, 1])
    above.step(episode["time"], episode["reference"], "k--", where="post", lw=1, label="reference")
    above.plot(episode["time"], episode["angle"], label="measured")
    above.set_ylabel("angle (rad)")
    above.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    below.step(episode["time"], episode["volts"], "C1", where="post", lw=1)
    below.set(xlabel="time (s)", ylabel="volts", xlim=(0, episode["time"][-1]))
    figure.savefig(arguments.out, dpi=100)


if __name__ == "__main__":
    main()
