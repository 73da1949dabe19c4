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

import grpc
import numpy as np
import numpy.typing as npt
from grpc_tools import protoc

ROOT = pathlib.Path(__file__).resolve().parents[3]
sys.path.append(str(ROOT / "tests/end_to_end"))
programs = importlib.import_module("programs")

with tempfile.TemporaryDirectory() as stubs:
    outputs = [f"--python_out={stubs}", f"--grpc_python_out={stubs}"]
    protoc.main(["", f"-I{ROOT / 'proto/nlq/v1'}", *outputs, "plant.proto"])
    sys.path.append(stubs)
    messages, services = map(importlib.import_module, ["plant_pb2", "plant_pb2_grpc"])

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
        self._plant = services.PlantStub(channel)
        self._public = self._plant.Describe(messages.DescribeRequest())
        # Every policy is costed on these seeds, which no run has learned from.
        start = messages.Start(seeds=range(episodes), horizon=self._public.horizon)
        self._request = messages.RolloutRequest(start=start, basis=self._public.basis)

    def cost(self, gains: Array) -> float:
        """Infinite if an episode ends early."""
        self._request.gains[:] = gains.ravel().tolist()
        reply = self._plant.Rollout(self._request)
        if max(reply.endings) > messages.ENDING_TRUNCATED:
            return np.inf
        return float(sum(reply.costs) / len(reply.costs))

    def learn(self, method: str, *flags: object, start: Array | None = None) -> Run:
        out = pathlib.Path(tempfile.mkdtemp(dir=self._folder))
        if start is not None:
            k1, k2 = np.hsplit(start, [len(self._public.states)])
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
        grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel,
    ):
        yield Served(server.address, channel, pathlib.Path(folder), episodes)
