"""Runs nlq learn, and reads what it leaves."""

import contextlib
import json
import re
import subprocess
import time

from programs import BIN, nlq


def learn(server, out, *flags, **options):
    return nlq("learn", server.address, "--out", out, *flags, **options)


def policy(out):
    return json.loads((out / "policy.json").read_text())


def verdict(out):
    return policy(out)["verdict"]["status"]


def summary(text):
    """What learn printed, by label. The notes are joined."""
    lines = {}
    for label, value in re.findall(r"^(\S.*?)  +(.*)", text, re.MULTILINE):
        lines[label] = f"{lines[label]}\n{value}" if label in lines else value
    return lines


def gains(line):
    """[K1 K2] of a policy or of a history line, row by row."""
    return [gain for k1, k2 in zip(line["K1"], line["K2"], strict=True) for gain in k1 + k2]


def history(out):
    return [json.loads(line) for line in (out / "history.jsonl").read_text().splitlines()]


def files(out):
    return {path.name: path.read_bytes() for path in out.iterdir()}


@contextlib.contextmanager
def learning(server, out, *flags, lines):
    """A run in the background, once its history has that many lines."""
    command = [BIN / "nlq", "learn", server.address, "--out", out, *map(str, flags)]
    path = out / "history.jsonl"
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            deadline = time.monotonic() + 60
            while not path.exists() or path.read_bytes().count(b"\n") < lines:
                assert run.poll() is None, run.communicate()
                assert time.monotonic() < deadline
                time.sleep(0.001)
            yield run
        finally:
            run.kill()
