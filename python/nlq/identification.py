"""nlq.identify: the command `nlq identify`, for files and data frames."""

import dataclasses
import os
import pathlib
from collections.abc import Sequence
from typing import Any

from . import command
from .display import inline_page
from .errors import InputError


@dataclasses.dataclass(frozen=True, repr=False)
class Identified:
    """A model that was fitted to logs. `learn` takes it as a plant."""

    plant_file: str  # Its text.
    summary: str
    report: str  # A page that draws measured against simulated outputs.

    def save(self, path: str | os.PathLike[str]) -> pathlib.Path:
        """Writes the plant file, and returns its path."""
        path = pathlib.Path(path)
        path.write_text(self.plant_file, "utf-8")
        return path

    def __repr__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        return inline_page(self.report)


def identify(
    logs: Any,
    *,
    actions: str | Sequence[str],
    outputs: str | Sequence[str],
    dt: float | None = None,
    validate: Any = None,
) -> Identified:
    """Fits a model to logs: a CSV file's path or a pandas data frame, or a list of them.

    actions, outputs: the columns that were set, and those that were measured.
    dt: the sample time in seconds. By default a time column gives it, or a frame's index.
    validate: logs to test the model on. By default it is the last quarter.
    """
    with command.scratch_folder() as folder:
        model = folder / "model.yaml"
        fitted, kept_aside = (
            [log_path(log, folder / f"{use}{i}.csv") for i, log in enumerate(as_list(given))]
            for use, given in (("log", logs), ("validation", validate))
        )
        flags = {
            "actions": ",".join(as_list(actions)),
            "outputs": ",".join(as_list(outputs)),
            "validate": kept_aside,
            "dt": dt,
            "out": model,
        }
        summary = command.run(["identify", *command.as_flags(flags), "--", *fitted], folder).check()
        return Identified(
            model.read_text("utf-8"),
            command.without_paths(summary, folder),
            model.with_suffix(".html").read_text("utf-8"),
        )


def as_list(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def log_path(log: Any, spare: pathlib.Path) -> str | os.PathLike[str]:
    """A data frame is written to `spare`."""
    if isinstance(log, str | os.PathLike):
        return log
    if not hasattr(log, "to_csv"):
        raise InputError(f"expected a log as a path or a data frame, got {type(log).__name__}")
    if log.index.dtype.kind in "mM":
        log = log.drop(columns="time", errors="ignore").rename_axis("time").reset_index()
    elif any(name is not None and name not in log.columns for name in log.index.names):
        log = log.reset_index()
    log = log.copy()
    for name, kind in log.dtypes.items():
        if kind.kind == "b":
            log[name] = log[name].astype(float)
        elif kind.kind in "mM":
            log[name] = (log[name] - log[name].min()).dt.total_seconds()
    log.to_csv(spare, index=False)
    return spare
