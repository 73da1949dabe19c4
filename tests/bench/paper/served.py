"""A plant behind the real server, to learn on with nlq and to cost gains on."""

import contextlib
import dataclasses
import importlib
import json
import pathlib
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.typing as npt

ROOT = pathlib.Path(__file__).resolve().parents[3]
sys.path.append(str(ROOT / "tests/end_to_end"))
calls, programs = map(importlib.import_module, ["calls", "programs"])

TRUNCATED = 2  # Higher endings are early ones.
Array = npt.NDArray[np.float64]


@dataclasses.dataclass
class Run:
    """What nlq learn left: its iterates, and the plant steps before each."""

    iterates: list[Array]
    steps: list[int]
    result: Array
    total_steps: int


def gains_of(policy: dict[str, Any]) -> Array:
    return np.hstack([policy["K1"], policy["K2"]])


class Served:
    def __init__(self, address: str, channel: Any, folder: pathlib.Path, episodes: int) -> None:
        self._address = address
        self._folder = folder
        self._rollout = calls.rollout(channel)
        self._public = programs.nlq_json("describe", address)
        # Every policy is costed on these seeds, which no run has learned from.
        start = calls.start(episodes, self._public["horizon"])
        # Joined messages merge, so this part is encoded only once.
        self._request = calls.encode("Rollout", start=start, basis=self._public["basis"])

    def cost(self, gains: Array) -> float:
        """Infinite if an episode ends early."""
        reply = self._rollout(self._request + calls.encode("Rollout", gains=gains.ravel().tolist()))
        if max(reply.endings) > TRUNCATED:
            return np.inf
        return float(sum(reply.costs) / len(reply.costs))

    def learn(self, method: str, *flags: object, start: Array | None = None) -> Run:
        out = pathlib.Path(tempfile.mkdtemp(dir=self._folder))
        if start is not None:
            k1, k2 = np.hsplit(start, [len(self._public["states"])])
            path = self._folder / "start.json"
            path.write_text(json.dumps({"K1": k1.tolist(), "K2": k2.tolist()}))
            flags += ("--start", path)
        # A run whose policy doesn't settle exits 1, and is a result all the same.
        done = programs.nlq(
            "learn", self._address, "--method", method, "--out", out, *flags, status=None
        )
        if not (out / "report.html").exists() or not (out / "policy.json").exists():
            raise RuntimeError(done.stderr)
        *lines, last = map(json.loads, (out / "history.jsonl").read_text().splitlines())
        return Run(
            iterates=[gains_of(line) for line in lines],
            steps=[line["plant_steps"] for line in lines],
            result=gains_of(last),
            total_steps=last["plant_steps"],
        )


@contextlib.contextmanager
def serve(plant: str, episodes: int) -> Iterator[Served]:
    """`plant` is an example's name, or the text of a plant file."""
    with (
        tempfile.TemporaryDirectory() as folder,
        programs.Server.of_plant(programs.plant_path(plant, folder)) as server,
        calls.channel(server) as channel,
    ):
        yield Served(server.address, channel, pathlib.Path(folder), episodes)
