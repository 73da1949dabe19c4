"""Python plants for nlq-server, and any plant server as a Gymnasium environment."""

import importlib
from typing import TYPE_CHECKING, Any

from .errors import ServerError
from .seeds import episode_seeds

if TYPE_CHECKING:
    from .remote_env import RemoteEnv, RemoteVectorEnv

__all__ = ["RemoteEnv", "RemoteVectorEnv", "ServerError", "episode_seeds"]


def __getattr__(name: str) -> Any:
    # Imported on demand, since a worker needs neither gRPC nor Gymnasium.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        return getattr(importlib.import_module(".remote_env", __name__), name)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{name} needs {error.name}: pip install grpcio protobuf gymnasium", name=error.name
        ) from error
