"""The life of a plant's instances, which may each be driving a rig."""

import os
import signal
import sys
import traceback
from collections.abc import Callable
from typing import Any


def attribute(instance: Any, name: str) -> Any:
    """Looks through Gymnasium's wrappers too. None if it is nowhere."""
    if hasattr(instance, name) or not hasattr(instance, "unwrapped"):
        return getattr(instance, name, None)
    inner = getattr(instance, "env", instance.unwrapped)
    return None if inner is instance else attribute(inner, name)


class Instances:
    """Lends instances out, calls stop() on each as it comes back, and keeps it for reuse.

    There are never more of them than have been lent at once, so a plant that runs one
    episode at a time has one. SIGTERM interrupts the plant's code, but never its stop().
    """

    def __init__(self, catch_sigterm: bool = True) -> None:
        self._idle: dict[int, list[Any]] = {}  # By how many episodes one holds.
        self._lent: dict[int, tuple[Any, int]] = {}  # By id, with that size.
        self._shielded = False
        self._terminated = False
        self._pid = os.getpid()
        self.spent = False  # Whether this process should be replaced.
        if catch_sigterm:
            signal.signal(signal.SIGTERM, self._on_sigterm)

    def take(self, make: Callable[[int], Any], size: int) -> Any:
        if idle := self._idle.get(size):
            instance = idle.pop()
        else:
            self._close_one_idle()
            # If it made one before and can't now, it has probably run out of something.
            spent, self.spent = self.spent, True
            instance = make(size)
            self.spent = spent
        self._lent[id(instance)] = instance, size
        return instance

    def give_back(self, instance: Any, *, broken: bool = False, stop: bool = True) -> None:
        self.shield()
        _, size = self._lent.pop(id(instance))
        if (stop and not _try_method(instance, "stop")) or broken:
            _try_method(instance, "close")
        else:
            self._idle.setdefault(size, []).append(instance)
        self._shielded = False
        if self._terminated:
            self._on_sigterm()

    def shield(self) -> None:
        """Keeps SIGTERM from interrupting."""
        self._shielded = True

    def close(self) -> None:
        if os.getpid() != self._pid:  # A child that the plant forked is on its way out.
            return
        lent = [instance for instance, _ in self._lent.values()]
        for instance in lent:
            _try_method(instance, "stop")
        for instance in lent:
            _try_method(instance, "close")
        while self._close_one_idle():
            pass

    def _close_one_idle(self) -> bool:
        for idle in self._idle.values():
            if idle:
                _try_method(idle.pop(), "close")
                return True
        self._idle.clear()
        return False

    def _on_sigterm(self, *_: object) -> None:
        self._terminated = True
        if not self._shielded:
            self.shield()
            sys.exit()


def _try_method(instance: Any, name: str) -> bool:
    """Calls the method if there is one. False if it raised."""
    try:
        if callable(method := attribute(instance, name)):
            method()
    except Exception:
        traceback.print_exc()
        return False
    return True
