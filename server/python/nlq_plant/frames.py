"""The worker's end of its socket. server/workers/frames.h defines the frames."""

import socket
import struct
import time
from typing import NamedTuple

VERSION = 1
LOAD, START, STEP, STOP, LOADED, REFUSED, WORKING, RESULT = range(8)

_SOCKET = 3
_HEADER = struct.Struct("=6I")
_SECONDS_BETWEEN_REPORTS = 0.1


class Frame(NamedTuple):
    kind: int
    batch: int
    episodes: int
    flag: int
    body: bytes


class Link:
    def __init__(self) -> None:
        self._socket = socket.socket(fileno=_SOCKET)
        self._socket.set_inheritable(False)
        self._reader = self._socket.makefile("rb")
        self._report_due = 0.0

    def receive(self) -> Frame:
        """Raises ConnectionError once the server has hung up."""
        kind, batch, episodes, _, flag, size = _HEADER.unpack(self._read(_HEADER.size))
        body = self._read(size)
        self._report_due = time.monotonic() + _SECONDS_BETWEEN_REPORTS
        return Frame(kind, batch, episodes, flag, body)

    def send(self, kind: int, body: bytes = b"", flag: bool = False) -> None:
        self._socket.sendall(_HEADER.pack(kind, 0, 0, 0, flag, len(body)) + body)

    def report_progress(self) -> None:
        """Lets the server tell a long batch from a hung one."""
        if (now := time.monotonic()) > self._report_due:
            self._report_due = now + _SECONDS_BETWEEN_REPORTS
            self.send(WORKING)

    def _read(self, size: int) -> bytes:
        data = self._reader.read(size)
        if len(data) < size:
            raise ConnectionError("the server has hung up")
        return data
