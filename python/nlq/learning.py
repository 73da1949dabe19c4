"""nlq.learn: the command `nlq learn`, for any kind of plant."""

import contextlib
import difflib
import json
import numbers
import os
import pathlib
import re
import warnings
from collections.abc import Mapping
from typing import Any

from . import command
from .errors import InputError
from .host import Host
from .identification import as_list, log_path
from .plants import find_target
from .progress import ProgressBar, is_watched
from .result import POLICY_FILE, Result


def learn(
    plant: Any = None,
    *,
    out: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
    **keywords: Any,
) -> Result:
    """Learns a controller. A verdict of "fails" is a result too, and comes with a warning.

    plant: an address, a plant file or a map of its keys, what `identify` returns, a Gymnasium id
        or environment, a python-control system, a class, or a function f(x, u) of the next state.
    out: a folder in which to keep the run's files. By default none is left.
    progress: whether to show a progress bar. By default, in a terminal or a notebook.
    keywords: the plant file's keys, such as Q, R, dt and initial_state, and the flags of
        `nlq learn`, such as max_steps and seed. max_episodes is the flag, and episodes_at_once
        the key.
    """
    flags, keys = _sorted_keywords(plant, keywords)
    if flags.get("resume") and out is None:
        raise InputError("resume needs out=, the folder of the run")
    budget = flags.get("max_steps")
    bar = ProgressBar(
        is_watched() if progress is None else progress,
        float(budget) if isinstance(budget, numbers.Real) else None,
    )
    with command.scratch_folder() as folder, contextlib.ExitStack() as stack:
        target = find_target(plant, keys, folder)
        if target.source and flags.get("workers", 1) != 1:
            raise InputError("this plant runs in the calling process; workers needs a plant file")
        host = stack.enter_context(Host(target.source)) if target.source else None
        run = folder / "run" if out is None else pathlib.Path(out)
        options = target.flags | flags | _sources(flags, folder) | {"out": run}
        words = ["learn", *command.as_flags(options), "--", target.address]
        outcome = command.run(words, folder, host, bar)
        if not _ended_in_verdict_fails(outcome, run):
            _explain_keywords(outcome.error, keys)
            outcome.check()
        result = Result(run, outcome.output)
    outcome.warn(stacklevel=2)
    if result.verdict.status == "fails":
        warnings.warn(f"the policy fails: {result.verdict.reason}", RuntimeWarning, stacklevel=2)
    elif outcome.traceback:
        warnings.warn(f"some episodes failed:\n{outcome.traceback}", RuntimeWarning, stacklevel=2)
    return result


def _sorted_keywords(plant: Any, keywords: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The command's flags, and the plant's keys."""
    known = command.keywords_of("learn")
    flags = {name: value for name, value in keywords.items() if name in known and value is not None}
    keys = {name: value for name, value in keywords.items() if name not in known}
    if "episodes_at_once" in keys:
        keys["max_episodes"] = keys.pop("episodes_at_once")
    if "horizon" in flags and not isinstance(plant, str | os.PathLike):
        keys["horizon"] = flags.pop("horizon")
    if isinstance(flags.get("basis"), list | tuple):
        # In the paper's form the basis is part of the dynamics.
        if "C" in keys:
            keys["basis"] = flags.pop("basis")
        else:
            flags["basis"] = "; ".join(flags["basis"])
    if isinstance(loops := flags.get("loops"), Mapping):
        flags["loops"] = "; ".join(f"{output}:{action}" for output, action in loops.items())
    return flags, keys


def _explain_keywords(error: str, keys: dict[str, Any]) -> None:
    """Whatever isn't a flag went to the plant, whose error can't tell of flags."""
    has_no_keys = error.startswith("--set is for a plant file")
    for key in keys:
        if has_no_keys or re.search(f"unknown key '{re.escape(key)}'; expected", error):
            for flag in difflib.get_close_matches(key, command.keywords_of("learn"), 1, 0.8):
                raise InputError(f"unknown keyword '{key}'; did you mean '{flag}'?")
    if has_no_keys:
        raise InputError(f"a running server's plant can't be given {', '.join(keys)}")


def _sources(flags: dict[str, Any], folder: pathlib.Path) -> dict[str, Any]:
    """`start` and `data` as paths, whatever objects they were."""
    start = flags.get("start")
    if isinstance(start, Result | Mapping):
        policy = start.policy if isinstance(start, Result) else start
        start = folder / "start.json"
        start.write_text(json.dumps(policy, default=lambda array: array.tolist()))
    data = [
        item.save(folder / f"run{i}")
        if isinstance(item, Result)
        else log_path(item, folder / f"data{i}.csv")
        for i, item in enumerate(as_list(flags.get("data")))
    ]
    return {"start": start, "data": data}


def _ended_in_verdict_fails(outcome: command.Outcome, run: pathlib.Path) -> bool:
    """The command exits 1 then, though it has all of a result."""
    return (
        outcome.status == 1
        and outcome.output.split()[:2] == ["verdict", "fails:"]
        and (run / POLICY_FILE).exists()
        and not outcome.traceback
    )
