"""Each kind of plant that `learn` takes, as what the command takes."""

import dataclasses
import hashlib
import inspect
import json
import math
import numbers
import os
import pathlib
import re
import types
from collections.abc import Callable, Mapping
from typing import Any

from nlq_plant.errors import PlantError
from nlq_plant.instances import attribute
from nlq_plant.source import Source, class_source, make_registered
from nlq_plant.vector_env import is_vector_env

from .control_system import add_system, is_control_system
from .errors import InputError
from .function_plant import FunctionPlant
from .host import pass_on
from .identification import Identified

_GYMNASIUM_ID = re.compile(r"([\w.]+:)?([\w.-]+/)?[\w.-]+-v\d+")
_MANY_EPISODES = 2**20
_NO_TIMEOUT = 1e6  # Nobody could end a step in this process, which may be at a breakpoint.


@dataclasses.dataclass(frozen=True)
class Target:
    address: str  # Or a plant file.
    flags: dict[str, Any]
    source: Source | None = None  # Of a plant that runs in this process.


def find_target(plant: Any, keys: dict[str, Any], folder: pathlib.Path) -> Target:
    """`keys` are those of a plant file. Any such file is written in `folder`."""
    if isinstance(plant, Identified):
        return _file_or_address(plant.save(folder / "model.yaml"), keys)
    if isinstance(plant, os.PathLike):
        return _file_or_address(os.path.join(os.curdir, plant), keys)
    if isinstance(plant, str) and (os.path.exists(plant) or not _GYMNASIUM_ID.fullmatch(plant)):
        return _file_or_address(plant, keys)
    if isinstance(plant, Mapping):
        plant, keys = None, {**plant, **keys}
    keys = {key: value for key, value in keys.items() if value is not None}
    for key, prefix in (("states", "x"), ("actions", "u")):
        if isinstance(count := keys.get(key), numbers.Integral):
            keys[key] = [f"{prefix}{i}" for i in range(count)]
        elif isinstance(keys.get(key), str):
            keys[key] = [keys[key]]
    if is_control_system(plant):
        plant = add_system(plant, keys)
    source = None if plant is None else _hosted(plant, keys)
    path = folder / "plant.yaml"
    path.write_text(_yaml(_anchored(keys)), "utf-8")
    return Target(str(path), {"worker_timeout": _NO_TIMEOUT} if source else {}, source)


def _file_or_address(word: str | os.PathLike[str], keys: dict[str, Any]) -> Target:
    return Target(os.fspath(word), {"set": _yaml(_anchored(keys))[1:-1] or None})


def _anchored(keys: dict[str, Any]) -> dict[str, Any]:
    """With the paths in them taken from the working directory, not from the plant file's."""
    keys = dict(keys)
    for key in ("fmu", "python"):
        if re.search(r"\.(fmu$|py:)", str(keys.get(key))):
            keys[key] = os.path.abspath(keys[key])
    if isinstance(signals := keys.get("signals"), Mapping):
        keys["signals"] = {
            name: {**signal, "file": os.path.abspath(signal["file"])}
            if isinstance(signal, Mapping) and "file" in signal
            else signal
            for name, signal in signals.items()
        }
    return keys


def _yaml(value: Any) -> str:
    """JSON on one line, but with YAML's infinities."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_yaml(key)}: {_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_yaml, value)) + "]"
    if isinstance(value, float) and not math.isfinite(value):
        return str(value).replace("inf", ".inf").replace("nan", ".nan")
    if value is None or isinstance(value, str | int | float):
        return json.dumps(value, ensure_ascii=False)
    raise InputError(f"a plant's keys hold numbers, text, lists and maps, not {value!r}")


@dataclasses.dataclass(frozen=True)
class _HostedSource(Source):
    fingerprint: str = ""

    def digest(self, instance: Any) -> str:
        return hashlib.sha256(self.fingerprint.encode()).hexdigest()


class _Borrowed:
    """The caller's own instance, which is the caller's to close."""

    def __init__(self, env: Any) -> None:
        self.env = env

    def __getattr__(self, name: str) -> Any:
        return getattr(self.env, name)

    def close(self) -> None:
        pass


def _hosted(plant: Any, keys: dict[str, Any]) -> Source:
    """Completes `keys` for a plant that runs in this process."""
    parameters = dict(keys.pop("parameters", {}))
    kind = plant if inspect.isroutine(plant) or inspect.isclass(plant) else type(plant)
    name = plant if isinstance(plant, str) else kind.__name__
    try:
        source, identity = _source(plant, name, keys, parameters)
    except PlantError as error:
        raise InputError(str(error)) from None
    keys["python"] = name
    keys.setdefault("name", name)
    fingerprint = json.dumps([identity, parameters], default=_comparable, skipkeys=True)
    return _HostedSource(
        source.make, source.vectorised, source.registered, source.folder, pass_on, fingerprint
    )


def _source(
    plant: Any, name: str, keys: dict[str, Any], parameters: dict[str, Any]
) -> tuple[Source, Any]:
    """With whatever tells it from another plant of that name."""
    here = pathlib.Path()
    if isinstance(plant, str):
        return Source(lambda _: make_registered(plant, parameters), False, True, here), None
    if is_vector_env(plant):
        raise InputError(
            "nlq chooses the size of each batch, so give a vector environment as its class, or "
            "as a function of num_envs"
        )
    if not inspect.isclass(plant) and hasattr(plant, "step"):
        if parameters or keys.setdefault("max_episodes", 1) != 1:
            raise InputError("an instance takes no parameters, and runs one episode at a time")
        is_registered = attribute(plant, "spec") is not None
        inner = getattr(plant, "unwrapped", plant)
        arguments = getattr(getattr(inner, "spec", None), "kwargs", None)
        source = Source(lambda _: _Borrowed(plant), False, is_registered, here)
        return source, [type(inner), arguments]
    if not callable(plant):
        raise InputError(
            "expected an address, a plant file, a Gymnasium id or environment, a python-control "
            f"system, a function or a class, got {plant!r}"
        )
    if inspect.isclass(plant) or not _takes_state_and_action(plant, parameters):
        return class_source(plant, name, parameters, here), plant
    function = FunctionPlant(plant, keys, parameters)
    response = function.response()
    keys.setdefault("replayable", response is not None)
    keys.setdefault("max_episodes", _MANY_EPISODES)
    return Source(function.another, False, False, here), [plant, response]


def _takes_state_and_action(function: Callable[..., Any], parameters: dict[str, Any]) -> bool:
    """Or else it makes an environment, of `parameters` and perhaps num_envs."""
    signature = inspect.signature(function)
    wanted = [
        name
        for name, argument in signature.parameters.items()
        if argument.kind is not argument.VAR_KEYWORD
        and argument.default is argument.empty
        and name not in {*parameters, "num_envs"}
    ]
    if not wanted:
        return False
    try:
        signature.bind(0, 0, **parameters)
    except TypeError as error:
        raise InputError(f"expected a function f(x, u, **parameters): {error}") from None
    return True


def _comparable(value: Any) -> Any:
    """As much of a value as stays the same from one process to the next."""
    if inspect.isclass(value):
        return [member for member in vars(value).values() if inspect.isfunction(member)]
    if inspect.isfunction(value):
        return value.__code__
    if isinstance(value, types.CodeType):
        return [value.co_code, value.co_names, value.co_consts]
    if isinstance(value, bytes):
        return value.hex()
    return value.tolist() if hasattr(value, "tolist") else type(value).__name__
