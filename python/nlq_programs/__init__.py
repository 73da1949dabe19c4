"""The programs nlq and nlq-server, which a wheel holds in this folder.

It is a package of its own so that the commands start without importing NumPy.
"""

import os
import signal
import sys


def path(program: str) -> str:
    """$NLQ_BIN names another folder of them, such as a checkout's build/bin."""
    folder = os.environ.get("NLQ_BIN") or os.path.dirname(__file__)
    return os.path.abspath(os.path.join(folder, program))


def environment() -> dict[str, str]:
    """The one in which plant files run their Python code under this interpreter."""
    return {"NLQ_PYTHON": sys.executable, **os.environ}


def nlq() -> None:
    _become("nlq")


def nlq_server() -> None:
    _become("nlq-server")


def _become(program: str) -> None:
    # Python ignores it, and `nlq simulate | head` would never end.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execve(path(program), [program, *sys.argv[1:]], environment())
