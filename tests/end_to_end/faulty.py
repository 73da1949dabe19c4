"""Starts faulty_server.py, and sets what it gets wrong."""

import json
import pathlib
import sys

from programs import Server


class FaultyServer(Server):
    def __init__(self, folder):
        self._folder = folder
        super().__init__(
            [sys.executable, pathlib.Path(__file__).with_name("faulty_server.py"), folder]
        )

    def misbehave(self, faults, **description):
        (self._folder / "faults").write_text(faults)
        (self._folder / "description").write_text(json.dumps(description))
        (self._folder / "seen").write_text("")

    def seen(self):
        """All that it has been asked to do since."""
        return [json.loads(line) for line in (self._folder / "seen").read_text().splitlines()]
