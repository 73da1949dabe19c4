"""Serves Python plants from the checkout's nlq_plant, and drives them step by step."""

import os
import pathlib
import sys
import textwrap

import numpy as np
from programs import BIN, ROOT

PACKAGE = ROOT / "server/python"
EXAMPLES = ROOT / "examples/python"
# As if the package were installed for the python3 on PATH.
ENV = {
    **os.environ,
    "PYTHONPATH": os.pathsep.join([str(PACKAGE), str(ROOT / "python")]),
    "NLQ_BIN": str(BIN),
    "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]),
}
sys.path[:0] = [str(PACKAGE), str(ROOT / "python")]

from nlq_plant.channel import ConnectOptions  # noqa: E402
from nlq_plant.client import Batch, Client  # noqa: E402


def write_plant(folder, code, keys=""):
    """The plant file of the class `Plant` in `code`."""
    (folder / "plant.py").write_text("import numpy as np\n" + textwrap.dedent(code))
    path = folder / "plant.yaml"
    path.write_text("python: plant.py:Plant\n" + textwrap.dedent(keys))
    return path


def connect(server):
    return Client(server.address, ConnectOptions())


def start(client, seeds=(1,), horizon=10, starts=()):
    batch = Batch(client)
    batch.start(seeds, horizon, starts)
    batch.receive()
    return batch


def step(batch, *actions):
    batch.step(np.array(actions, float))
    batch.receive()
    return batch


def is_running(pid):
    try:
        status = pathlib.Path(f"/proc/{pid}/status").read_text()
        # The first thread shows as a zombie while the others still hold the files open.
        return "State:\tZ" not in status or "Threads:\t1\n" not in status
    except (FileNotFoundError, ProcessLookupError):
        return False
