"""What a run leaves, held in memory."""

import dataclasses
import functools
import json
import math
import os
import pathlib
from typing import Any, Literal, NamedTuple

import numpy as np
from nlq_plant.spaces import Floats
from numpy.typing import NDArray

from . import command
from .controller import Controller
from .display import inline_page
from .errors import Error, InputError

POLICY_FILE = "policy.json"
_FILES = (POLICY_FILE, "history.jsonl", "checkpoint", "report.html", "model.yaml")


@dataclasses.dataclass(frozen=True)
class Verdict:
    status: Literal["converged", "works", "untried", "fails"]
    reason: str
    gap_bound: float | None  # The share of the cost that might still be saved, if known.


@dataclasses.dataclass(frozen=True, eq=False)
class Iterate:
    """A line of the history."""

    iteration: int
    plant_steps: int
    cost: float | None  # The latest estimate, if there was one.
    standard_error: float | None
    K1: Floats
    K2: Floats


class Model(NamedTuple):
    """The fitted model, linearised and in discrete time. `control.ss(*model)` takes it."""

    A: Floats
    B: Floats
    C: Floats
    D: Floats
    dt: float  # 1 for a plant that states none.


@dataclasses.dataclass(frozen=True, eq=False)
class Margins:
    """Of the loop on the fitted model, the worst over the actuators. No limit is infinity."""

    stable: bool  # At the setpoint. If not, there are no margins, and each is NaN.
    gain_margin_db: float
    phase_margin_deg: float
    delay_margin: float
    disk_margin: float
    peak_sensitivity: float
    poles: NDArray[np.complex128]  # Of the closed loop.


class Result:
    """A learned policy, u = trim - K1 (y - setpoint) - K2 phi(y, z), with the record of its run."""

    def __init__(self, folder: str | os.PathLike[str], summary: str = "") -> None:
        """Reads the folder of a run, which isn't needed after that."""
        folder = pathlib.Path(folder)
        self._files = {
            name: (folder / name).read_bytes() for name in _FILES if (folder / name).exists()
        }
        if POLICY_FILE not in self._files:
            raise InputError(f"{folder} holds no run with a policy")
        self.policy: dict[str, Any] = json.loads(self._files[POLICY_FILE])
        policy = self.policy
        self.K1: Floats = np.array(policy["K1"], float)
        self.K2: Floats = np.array(policy["K2"], float)
        self.basis: list[str] = policy["basis"]
        self.states: list[str] = policy["states"]  # The plant's outputs.
        self.actions: list[str] = policy["actions"]
        self.setpoint: Floats = np.array(policy["setpoint"], float)
        self.trim: Floats = np.array(policy["trim"], float)
        self.dt: float | None = policy["dt"]
        self.plant_steps: int = policy["plant_steps"]
        verdict = policy.get("verdict", {"status": "untried", "reason": "it has no verdict"})
        self.verdict = Verdict(verdict["status"], verdict["reason"], verdict.get("gap_bound"))
        self.summary = command.without_paths(summary, folder)

    @functools.cached_property
    def history(self) -> list[Iterate]:
        """The start, each iterate, and last the result."""
        lines = map(json.loads, self._files.get("history.jsonl", b"").splitlines())
        return [
            Iterate(
                line["iteration"],
                line["plant_steps"],
                line["cost"],
                line["standard_error"],
                np.array(line["K1"], float),
                np.array(line["K2"], float),
            )
            for line in lines
        ]

    @property
    def cost(self) -> float | None:
        """The mean cost of an episode on the plant, unless the run was cut short."""
        return self.history[-1].cost if self.history else None

    @property
    def report(self) -> str:
        """The report's HTML."""
        return self._files.get("report.html", b"").decode()

    @functools.cached_property
    def analysis(self) -> dict[str, Any]:
        """All that `nlq analyze --json` prints. It raises Error for a run with no model."""
        with command.scratch_folder() as folder:
            outcome = command.run(["analyze", "--json", self.save(folder / "run")], folder)
        return dict(json.loads(outcome.check()))

    @property
    def margins(self) -> Margins:
        found = self.analysis
        names = [field.name for field in dataclasses.fields(Margins) if field.type is float]
        values = {name: math.inf if found[name] is None else found[name] for name in names}
        return Margins(
            stable=found["stable"],
            **(values if found["stable"] else dict.fromkeys(names, math.nan)),
            poles=np.array([complex(*pole) for pole in found["poles"]]),
        )

    @property
    def model(self) -> Model:
        if (model := self.analysis.get("model")) is None:
            raise Error("this run has fitted no model")
        a, b, c, d = (np.array(model[name], float) for name in "ABCD")
        return Model(a, b, c, d, model["dt"] or 1.0)

    def controller(self, force: bool = False) -> Controller:
        """A new one, with a memory of its own. A policy that fails takes `force`."""
        return Controller(self._export({"to": "python", "force": force}))

    def export(self, to: str = "c", **flags: Any) -> str:
        """What `nlq export` prints with these flags, such as precision="single"."""
        return self._export({"to": to, **flags})

    def save(self, folder: str | os.PathLike[str]) -> pathlib.Path:
        """Writes the run's files to a folder that holds no run, and returns its path."""
        folder = pathlib.Path(folder)
        if any((folder / name).exists() for name in _FILES):
            raise InputError(f"{folder} holds an earlier run")
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in self._files.items():
            (folder / name).write_bytes(content)
        return folder

    def _export(self, flags: dict[str, Any]) -> str:
        with command.scratch_folder() as folder:
            policy = self.save(folder / "run") / POLICY_FILE
            outcome = command.run(["export", *command.as_flags(flags), "--", policy], folder)
        outcome.warn(stacklevel=3)
        return outcome.check()

    def __repr__(self) -> str:
        return self.summary or f"{self.verdict.status}: {self.verdict.reason}"

    def _repr_html_(self) -> str | None:
        return inline_page(self.report) if self.report else None
