"""Starts nlq and nlq-server as a user would."""

import json
import os
import pathlib
import re
import select
import signal
import subprocess
import tempfile

ROOT = pathlib.Path(__file__).resolve().parents[2]
BIN = pathlib.Path(os.environ.get("NLQ_BIN", ROOT / "build/bin")).resolve()
EXAMPLES = ROOT / "examples/plants"


def benchmark_plant(name):
    """The example that has best known gains. Those in field/ share some of the names."""
    path = EXAMPLES / f"{name}.yaml"
    return path if path.exists() else EXAMPLES / "textbook" / path.name


def plant_path(plant, folder):
    """The file of an example's name, of a path, or of a plant file's text."""
    if isinstance(plant, pathlib.Path):
        return plant
    if ":" not in plant:
        return EXAMPLES / f"{plant}.yaml"
    path = pathlib.Path(tempfile.mkdtemp(dir=folder)) / "plant.yaml"
    path.write_text(plant, encoding="utf-8")
    return path


def run(program, *arguments, status=0, timeout=120, **options):
    """Runs a program to its end, and checks its exit status unless that is None."""
    done = subprocess.run(
        [BIN / program, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
        **options,
    )
    assert status in (None, done.returncode), (done.returncode, done.stdout, done.stderr)
    return done


def nlq(*arguments, **options):
    return run("nlq", *arguments, **options)


def nlq_json(*arguments, **options):
    return json.loads(nlq(*arguments, "--json", **options).stdout)


class Server:
    """A server process that prints `listening on ADDRESS` once it is ready."""

    def __init__(self, command, listen="127.0.0.1:0", **options):
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115
        self.process = subprocess.Popen(
            [*map(str, command), "--listen", listen],
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
            **options,
        )
        ready = select.select([self.process.stdout], [], [], 60)[0]
        line = self.process.stdout.readline() if ready else ""
        if not line.startswith("listening on "):
            self.process.kill()
            self.process.wait()
            raise RuntimeError(f"the server didn't start: {line}{self.log()}")
        self.address = line.split()[-1]

    @classmethod
    def of_plant(cls, path, *flags, **options):
        return cls([BIN / "nlq-server", path, *flags], **options)

    def log(self):
        """Its standard error so far."""
        self._log.seek(0)
        return self._log.read()

    def stop(self, how=signal.SIGTERM):
        """Expects a clean exit, and returns the plant steps that it served."""
        self.process.send_signal(how)
        output = self.process.communicate(timeout=30)[0]
        assert self.process.returncode == 0, self.log()
        return int(re.search(r"served (\d+) steps in \d+ episodes", output)[1])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        try:
            self.process.wait(timeout=10)
        finally:
            self.process.kill()
            self.process.wait()
            self.process.stdout.close()
            self._log.close()
