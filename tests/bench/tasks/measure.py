"""The return that nlq learns on Gymnasium tasks, from their ids alone."""

import argparse
import importlib
import pathlib
import re
import statistics
import sys
import tempfile
import time

import ars

sys.path.append(str(pathlib.Path(__file__).resolve().parents[2] / "end_to_end"))
tasks = importlib.import_module("gymnasium_tasks")
runs = importlib.import_module("runs")

# The budgets in steps, and the episodes that a policy is judged on.
TASKS = {
    "InvertedPendulum-v5": ([1000], 20),
    "InvertedDoublePendulum-v5": ([1000], 20),
    "Pendulum-v1": ([1500], 100),
    "Reacher-v5": ([6000], 100),
    "MountainCarContinuous-v0": ([5000], 20),
    "Swimmer-v5": ([48_000], 5),
    "swing_ups:CartPoleSwingUp-v0": ([5000], 20),
    "swing_ups:RotaryBalance-v0": ([1000], 20),
    "swing_ups:RotarySwingUp-v0": ([8000], 20),
    "swing_ups:AcrobotSwingUp-v0": ([10_000], 20),
    "LunarLanderContinuous-v3": ([20_000, 100_000], 20),
    "Hopper-v5": ([20_000, 100_000], 10),
    "HalfCheetah-v5": ([20_000, 100_000], 5),
}


def run_once(task: str, budget: int, seed: int, episodes: int) -> tuple[float, int, float, str]:
    """The mean return, the steps used, the seconds and the verdict."""
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--seed", seed] + (["--max-steps", budget] if budget else [])
        start = time.perf_counter()
        tasks.learn(task, folder, *flags, status=None, timeout=1800)
        seconds = time.perf_counter() - start
        run = pathlib.Path(folder, "run")
        earned = tasks.mean_return(task, tasks.controller(folder), episodes)
        return earned, runs.policy(run)["plant_steps"], seconds, runs.verdict(run)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a pattern that picks the tasks")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--no-budget", action="store_true", help="let each run stop by itself")
    parser.add_argument("--ars", action="store_true", help="run augmented random search instead")
    options = parser.parse_args()
    for task, (budgets, episodes) in TASKS.items():
        if not re.search(options.only, task):
            continue
        if options.ars:
            for budget, (earned, settings) in ars.tuned(task, budgets, episodes).items():
                print(f"| {task} | {budget:,} | {earned:.4g} | {settings} |", flush=True)
            continue
        for budget in [0] if options.no_budget else budgets:
            rows = [run_once(task, budget, seed, episodes) for seed in options.seeds]
            returns, steps, seconds, verdicts = zip(*rows, strict=True)
            print(
                f"| {task} | {budget:,} | {', '.join(f'{r:.4g}' for r in returns)} "
                f"| {statistics.median(steps):,.0f} steps | {statistics.median(seconds):.0f} s "
                f"| {', '.join(verdicts)} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
