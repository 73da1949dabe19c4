"""Waits for what other processes do, and reads their use of the machine."""

import pathlib
import re
import time


def eventually(holds):
    """The first true result. The deadline only keeps a failure from hanging."""
    deadline = time.monotonic() + 60
    while not (result := holds()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def cpu_ticks(server):
    fields = pathlib.Path(f"/proc/{server.process.pid}/stat").read_text().rsplit(")")[-1].split()
    return int(fields[11]) + int(fields[12])


def wait_until_working(server):
    idle = cpu_ticks(server)
    eventually(lambda: cpu_ticks(server) > idle + 10)


def mebibytes(server, field):
    """VmRSS for the memory now in use, or VmHWM for the most so far."""
    status = pathlib.Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", status)[1]) / 1024


def is_sanitized(server):
    """Whether its memory is a sanitizer's, which holds on to what is freed."""
    return "san.so" in pathlib.Path(f"/proc/{server.process.pid}/maps").read_text()
