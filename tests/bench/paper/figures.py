"""Draws the paper's figures, and prints the tables of docs/paper.md."""

import argparse
import multiprocessing
import os
import pathlib
from concurrent.futures import ProcessPoolExecutor

import journal
import landscape
import methods
from served import ROOT

FIGURES = {"journal": journal.plot, "landscape": landscape.plot, "methods": methods.plot}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=FIGURES, help="draw just this figure")
    parser.add_argument("--out", type=pathlib.Path, default=ROOT / "docs/images")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    # gRPC doesn't survive a fork.
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(min(len(os.sched_getaffinity(0)), 6), context) as workers:
        for name in [arguments.only] if arguments.only else FIGURES:
            path = arguments.out / f"paper-{name}.png"
            FIGURES[name](workers).savefig(path, dpi=90)
            print(f"drew {path}\n", flush=True)


if __name__ == "__main__":
    main()
