"""Finds the code that a plant file names."""

import dataclasses
import difflib
import hashlib
import importlib.machinery
import importlib.util
import inspect
import pathlib
import sys
from collections.abc import Callable, Iterable
from typing import Any

from .errors import PlantError, explain
from .settings import Settings


@dataclasses.dataclass(frozen=True)
class Source:
    make: Callable[[int], Any]  # An instance for that many episodes.
    vectorised: bool
    registered: bool  # With Gymnasium.
    folder: pathlib.Path  # Where the user's own modules are.
    explain: Callable[[Exception, str], str] = explain  # Turns an exception into a cause.

    def digest(self, instance: Any) -> str:
        """Of the instance's module, and of every module that has been imported from the folder."""
        own = type(getattr(instance, "unwrapped", instance)).__module__
        digests = []
        for name, module in list(sys.modules.items()):
            file = getattr(module, "__dict__", {}).get("__file__")
            if not isinstance(file, str):
                continue
            path = pathlib.Path(file)
            # An installed package may lie under the folder, but isn't imported from it.
            local = path.is_relative_to(self.folder / name.partition(".")[0])
            if (name == own or local or path.parent == self.folder) and path.is_file():
                digests.append(hashlib.sha256(path.read_bytes()).hexdigest())
        return hashlib.sha256("".join(sorted(digests)).encode()).hexdigest()


def find_source(settings: Settings) -> Source:
    # Bytecode is matched to its source by the second, so a quick edit could be missed.
    sys.dont_write_bytecode = True
    file, _, name = settings.target.rpartition(":")
    if settings.target.endswith(".py"):
        raise PlantError(f"expected FILE.py:CLASS, got '{settings.target}' with no class")
    if file.endswith(".py"):
        return _user_class((settings.folder / file).resolve(), name.strip(), settings.parameters)
    return _registered(settings)


def _suggestion(word: str, candidates: Iterable[str]) -> str:
    close = difflib.get_close_matches(word, list(candidates), n=1)
    return f"; did you mean '{close[0]}'?" if close else ""


def _import_file(path: pathlib.Path) -> Any:
    if not path.is_file():
        raise PlantError(f"there is no file {path}")
    # As when it is run as a script, it can import its neighbours.
    sys.path.insert(0, str(path.parent))
    name = f"_nlq_{path.stem}" if path.stem in sys.modules else path.stem
    loader = importlib.machinery.SourceFileLoader(name, str(path))
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def _user_class(path: pathlib.Path, name: str, parameters: dict[str, Any]) -> Source:
    module = _import_file(path)
    constructor = getattr(module, name, None)
    if not callable(constructor):
        raise PlantError(f"{path.name} has no class '{name}'{_suggestion(name, vars(module))}")
    return class_source(constructor, name, parameters, path.parent)


def class_source(
    constructor: Callable[..., Any], name: str, parameters: dict[str, Any], folder: pathlib.Path
) -> Source:
    arguments = inspect.signature(constructor).parameters
    if not any(argument.kind is argument.VAR_KEYWORD for argument in arguments.values()):
        for key in parameters.keys() - arguments.keys():
            raise PlantError(f"{name} takes no parameter '{key}'{_suggestion(key, arguments)}")
    if "num_envs" in arguments:
        return Source(lambda size: constructor(num_envs=size, **parameters), True, False, folder)
    return Source(lambda _: constructor(**parameters), False, False, folder)


def _registered(settings: Settings) -> Source:
    # For an id such as my_envs:Boiler-v0, whose module Gymnasium imports.
    sys.path.append(str(settings.folder))
    return Source(
        lambda _: make_registered(settings.target, settings.parameters),
        False,
        True,
        settings.folder,
    )


def make_registered(name: str, parameters: dict[str, Any]) -> Any:
    try:
        import gymnasium
    except ModuleNotFoundError as error:
        raise PlantError(
            f"'{name}' is not FILE.py:CLASS, and as a Gymnasium id it needs the "
            "package gymnasium: pip install gymnasium"
        ) from error
    try:
        return gymnasium.make(name, disable_env_checker=True, **parameters)
    except gymnasium.error.Error as error:
        raise PlantError(f"Gymnasium can't make '{name}': {error}") from error
