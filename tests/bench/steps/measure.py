"""The tables of docs/results.md: plant steps that nlq learn needs, against tuned peers.

Each plant is an example with a file of best known gains in best/. peers.json has the steps of the
best peer, for those plants on which the peers were tuned.
"""

import argparse
import dataclasses
import importlib
import json
import math
import pathlib
import resource
import statistics
import sys
import tempfile
from typing import Any

HERE = pathlib.Path(__file__).resolve().parent
sys.path.append(str(HERE.parents[1] / "end_to_end"))
programs, runs = map(importlib.import_module, ["programs", "runs"])

TARGET = 1e-3
EPISODES = 16_000


@dataclasses.dataclass
class Outcome:
    needed: float  # Plant steps until an iterate was within the target.
    used: float
    gap: float
    seconds: float


class Bench:
    def __init__(self, server: Any, name: str, folder: pathlib.Path) -> None:
        self._server = server
        self._folder = folder
        self._best = self._cost(json.loads((HERE / "best" / f"{name}.json").read_text()))

    def _cost(self, policy: dict[str, Any]) -> float:
        """On episodes that no run has learned from. Infinite if any ends early."""
        path = self._folder / "candidate.json"
        path.write_text(
            json.dumps({k: policy[k] for k in ("K1", "K2", "basis", "memory") if k in policy})
        )
        flags = ["--episodes", EPISODES, "--seed", 77]
        found = programs.nlq_json("evaluate", self._server.address, path, *flags, status=None)
        return float(found["mean_cost"]) if found["horizon"] == EPISODES else math.inf

    def gap(self, policy: dict[str, Any]) -> float:
        return self._cost(policy) / self._best - 1

    def linear_gap(self) -> float:
        out = self._folder / "lqr"
        runs.learn(self._server, out, "--method", "lqr", status=None)
        return self.gap(runs.policy(out)) if (out / "policy.json").exists() else math.inf

    def guided(self, seed: int) -> Outcome:
        out = self._folder / str(seed)
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        runs.learn(self._server, out, "--seed", seed)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        lines = runs.history(out)
        near = (line["plant_steps"] for line in lines if self.gap(line) <= TARGET)
        return Outcome(
            needed=next(near, math.inf),
            used=lines[-1]["plant_steps"],
            gap=self.gap(lines[-1]),
            seconds=after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime,
        )


def measure(name: str, seeds: list[int], peer: int | None) -> Outcome:
    """Prints the plant's row, and returns its medians."""
    path = programs.benchmark_plant(name)
    with tempfile.TemporaryDirectory() as folder, programs.Server.of_plant(path) as server:
        bench = Bench(server, name, pathlib.Path(folder))
        outcomes = [bench.guided(seed) for seed in seeds]
        linear_gap = bench.linear_gap()
    columns = zip(*map(dataclasses.astuple, outcomes), strict=True)
    median = Outcome(*map(statistics.median, columns))
    cells = [
        f"`{name}`",
        f"{median.used:,.0f}",
        f"{median.gap:.3%}",
        f"{max(outcome.gap for outcome in outcomes):.3%}",
        f"{linear_gap:.1%}" if linear_gap < 100 else "fails",
        f"{median.seconds:.1f}",
        f"{median.needed:,.0f}",
    ]
    if peer:
        cells += [f"{peer:,}", f"{peer / median.needed:,.0f}"]
    print("|", " | ".join(cells), "|", flush=True)
    return median


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    every = sorted(path.stem for path in (HERE / "best").glob("*.json"))
    parser.add_argument("plants", nargs="*", default=every)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    arguments = parser.parse_args()
    peers = json.loads((HERE / "peers.json").read_text())
    columns = "| plant | steps used | gap | worst gap | K^lin | CPU s | steps to 0.1% |"
    if compared := [name for name in peers if name in arguments.plants]:
        print(f"{columns} best peer | ratio |\n|" + " --- |" * 9)
        used, ratios = [], []
        for name in compared:
            median = measure(name, arguments.seeds, peers[name]["steps"])
            used.append(median.used)
            ratios.append(peers[name]["steps"] / median.needed)
        ratio = statistics.geometric_mean(ratios) if all(ratios) else 0
        print(
            f"\nThe geometric mean of the steps used is {statistics.geometric_mean(used):,.0f}, "
            f"and that of the ratios is {ratio:,.0f}.\n"
        )
    if others := [name for name in arguments.plants if name not in peers]:
        print(f"{columns}\n|" + " --- |" * 7)
        for name in others:
            measure(name, arguments.seeds, None)


if __name__ == "__main__":
    main()
