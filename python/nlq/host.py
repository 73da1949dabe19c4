"""Runs a plant in the calling thread, as the one worker of a private nlq-server.

The server starts a process that only passes its socket on (see python_keys.cc). So a closure
needs no pickling, its side effects are seen, and its exceptions are the real ones.
"""

import contextlib
import json
import os
import select
import socket
import struct
import sys
import threading
from collections.abc import Sequence
from typing import NoReturn

from nlq_plant import frames, worker
from nlq_plant.errors import PlantError
from nlq_plant.instances import Instances
from nlq_plant.plant import Plant
from nlq_plant.settings import Settings
from nlq_plant.source import Source

from .errors import InputError

_linking = threading.Lock()


def readable(descriptors: Sequence[int], seconds: float | None = None) -> list[int]:
    """Waits for some. Unlike select, poll takes descriptors of any number."""
    poll = select.poll()
    for descriptor in descriptors:
        poll.register(descriptor, select.POLLIN)
    return [ready for ready, _ in poll.poll(None if seconds is None else 1000 * seconds)]


class _Raised(BaseException):
    """Carries a plant's exception past the handlers of the worker's own."""


def pass_on(error: Exception, _call: str) -> NoReturn:
    """As a Source's `explain`, this ends the run at the first exception."""
    raise _Raised(error)


class Host(contextlib.ExitStack):
    """Its sockets stay open until it is closed, so that no episode seems to fail as a run stops."""

    def __init__(self, source: Source) -> None:
        super().__init__()
        self._source = source
        name = f"nlq-{os.urandom(16).hex()}"
        self.environment = {"NLQ_PYTHON": sys.executable, "NLQ_PYTHON_HOST": name}
        self._listener = self.enter_context(socket.socket(socket.AF_UNIX))
        self._listener.bind("\0" + name)
        self._listener.listen()

    def serve(self, until: int) -> None:
        """Returns once that descriptor is readable, and raises whatever the plant raises."""
        try:
            recovering = False
            while until not in readable([until, self._listener.fileno()]):
                relay = self.enter_context(self._listener.accept()[0])
                if _is_of_this_user(relay) and (passed := socket.recv_fds(relay, 1, 1)[1]):
                    self._work(self._link(passed[0]), recovering)
                    recovering = True
                relay.close()
        except _Raised as raised:
            (error,) = raised.args
        else:
            return
        raise InputError(str(error)) if isinstance(error, PlantError) else error

    def _link(self, descriptor: int) -> frames.Link:
        with _linking:
            usual, frames._SOCKET = frames._SOCKET, descriptor
            link = frames.Link()
            frames._SOCKET = usual
        self.enter_context(link._socket)
        self.enter_context(link._reader)
        return link

    def _work(self, link: frames.Link, recovering: bool) -> None:
        instances = Instances(catch_sigterm=False)
        with contextlib.closing(instances), contextlib.suppress(ConnectionError):
            body = link.receive().body
            try:
                plant = Plant(Settings.parse(body), self._source, instances, recovering)
            except Exception as error:
                raise _Raised(error) from None
            link.send(frames.LOADED, json.dumps(plant.greeting).encode())
            worker._serve(link, plant)


def _is_of_this_user(connection: socket.socket) -> bool:
    """An abstract socket has no permissions of its own."""
    credentials = struct.Struct("iII")
    answer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, credentials.size)
    return bool(credentials.unpack(answer)[1] == os.geteuid())
