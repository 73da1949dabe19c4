"""python-control's systems as the keys of a plant file."""

import sys
from typing import Any

import numpy as np

from .errors import InputError
from .function_plant import Function


def is_control_system(plant: Any) -> bool:
    kind = getattr(sys.modules.get("control"), "InputOutputSystem", None)
    return kind is not None and isinstance(plant, kind)


def add_system(system: Any, keys: dict[str, Any]) -> Function | None:
    """Adds what the system says to `keys`. A nonlinear one also returns its function."""
    control = sys.modules["control"]
    _add_time(system, keys)
    keys.setdefault("actions", _names(system.input_labels, "u"))
    if isinstance(system, control.TransferFunction):
        if system.issiso():
            keys |= {"num": system.num[0][0], "den": system.den[0][0]}
            return None
        system = control.ss(system)
    if not isinstance(system, control.NonlinearIOSystem):
        raise InputError(f"a {type(system).__name__} has no equations to simulate")
    states = keys.setdefault("states", _names(system.state_labels, "x"))
    if not isinstance(system, control.StateSpace):
        if system.outfcn is not None and "outputs" not in keys:
            raise InputError(
                "give this system's output function as outputs=, a list of states or a map "
                'such as {"y": "x0 + x1"}'
            )
        return lambda x, u, **parameters: system.dynamics(0, x, u, parameters or None)
    keys |= {"A": system.A, "B": system.B}
    if system.D.any() or not np.array_equal(system.C, np.eye(system.nstates)):
        keys |= {"C": system.C} | ({"D": system.D} if system.D.any() else {})
        own = ["y"] if system.noutputs == 1 else [f"y{i}" for i in range(system.noutputs)]
        labels = system.output_labels
        if all(label.isidentifier() and label not in [*states, *own] for label in labels):
            keys.setdefault("outputs", dict(zip(labels, own, strict=True)))
    return None


def _add_time(system: Any, keys: dict[str, Any]) -> None:
    if not system.isdtime(strict=True):
        if "dt" not in keys:
            raise InputError("this system is in continuous time, so give the sample time as dt=")
        keys["time"] = "continuous"
        return
    keys["time"] = "discrete"
    if system.dt is not True and keys.setdefault("dt", system.dt) != system.dt:
        raise InputError(f"dt={keys['dt']} differs from the system's sample time, {system.dt}")


def _names(labels: list[str], prefix: str) -> list[str]:
    """Its default labels, such as x[0], aren't names."""
    return [label if label.isidentifier() else f"{prefix}{i}" for i, label in enumerate(labels)]
