"""Runs the program nlq, and leaves neither it nor its files behind."""

import contextlib
import dataclasses
import functools
import os
import pathlib
import re
import signal
import subprocess
import tempfile
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import nlq_programs

from .errors import Error, InputError
from .host import Host, readable
from .progress import ProgressBar

# Tidies up if this process is killed, as a notebook's kernel is to restart it. A run's files
# survive SIGKILL, and its server then stops by itself.
_GUARD = 'read -r _ || { kill -KILL "$1"; rm -rf -- "$2"; }'
_SECONDS_TO_STOP = 20


@dataclasses.dataclass(frozen=True)
class Outcome:
    status: int
    output: str
    log: str  # Its standard error, less the progress and the last error.
    error: str

    @property
    def traceback(self) -> str:
        """The last that a plant's worker logged, if any."""
        _, opening, rest = self.log.rpartition("Traceback (most recent call last)")
        return opening and opening + rest.rstrip()

    def check(self) -> str:
        """Its standard output, unless it failed."""
        if self.status == 0:
            return self.output
        message = self.error or self.log.strip() or f"nlq ended with status {self.status}"
        if self.error and self.traceback:
            message += f"\n\nThe plant's last exception:\n{self.traceback}"
        raise (InputError if self.status == 2 else Error)(message)

    def warn(self, stacklevel: int) -> None:
        for warning in re.findall("^warning: (.*)", self.log, re.MULTILINE):
            warnings.warn(warning, RuntimeWarning, stacklevel=stacklevel + 1)


@contextlib.contextmanager
def scratch_folder() -> Iterator[pathlib.Path]:
    with tempfile.TemporaryDirectory(prefix="nlq-") as folder:
        yield pathlib.Path(folder)


def without_paths(summary: str, folder: pathlib.Path) -> str:
    """Less the lines that name its files in `folder`."""
    is_file = re.compile(rf"\S+ +{re.escape(str(folder / '_'))[:-1]}\S+")
    return "\n".join(line for line in summary.splitlines() if not is_file.fullmatch(line))


def as_flags(options: Mapping[str, Any]) -> list[str]:
    """max_steps=5 as --max-steps 5, True as a switch, and a list as the flag for each item."""
    words = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            words.append(flag)
        elif value is not None and value is not False:
            for item in value if isinstance(value, list | tuple) else [value]:
                words += [f"{flag}={item}"] if item != "" else [flag, ""]
    return words


@functools.cache
def keywords_of(command: str) -> frozenset[str]:
    """Its flags, as it lists them itself."""
    with scratch_folder() as folder:
        text = run([command, "--help"], folder).check()
    flags = re.findall(r"^ {1,10}--([a-z][\w-]*)", text, re.MULTILINE)
    return frozenset(flag.replace("-", "_") for flag in flags)


def run(
    arguments: Sequence[str | os.PathLike[str]],
    folder: pathlib.Path,
    host: Host | None = None,
    bar: ProgressBar | None = None,
) -> Outcome:
    """`folder` is a scratch folder. Any exception, such as Ctrl-C's, stops the command."""
    output = folder / "output"
    with contextlib.ExitStack() as stack:
        environment = nlq_programs.environment() | (host.environment if host else {})
        process = stack.enter_context(_start(arguments, output, environment))
        guard = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD, "nlq-guard", str(process.pid), folder],
            stdin=subprocess.PIPE,
            start_new_session=True,
        )
        stack.callback(guard.communicate, b"\n")
        reader = _LogReader(process, bar)
        stack.callback(reader.finish)
        stack.callback(_stop, process)
        if host is not None:
            host.serve(until=reader.done)
        readable([reader.done])
        process.wait()
    lines = reader.lines
    errors = [i for i, line in enumerate(lines) if line.startswith("error: ")]
    error = lines.pop(errors[-1]).removeprefix("error: ") if errors and process.returncode else ""
    # The scratch files are no concern of the caller's.
    error = re.sub(rf"{re.escape(str(folder))}/\S*?:(?: line \d+:)? ", "", error.strip())
    return Outcome(process.returncode, output.read_text("utf-8"), "".join(lines), error)


def _start(
    arguments: Sequence[str | os.PathLike[str]], output: pathlib.Path, environment: dict[str, str]
) -> "subprocess.Popen[bytes]":
    program = nlq_programs.path("nlq")
    if not os.access(program, os.X_OK):
        raise Error(f"there is no program {program}; install nlq with pip, or set $NLQ_BIN")
    with output.open("wb") as file:
        # In a session of its own, Ctrl-C reaches it only through _stop.
        return subprocess.Popen(
            [program, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=subprocess.PIPE,
            env=environment,
            start_new_session=True,
        )


def _stop(process: "subprocess.Popen[bytes]") -> None:
    """Lets it save its run, unless it takes too long or Ctrl-C comes again."""
    try:
        process.send_signal(signal.SIGTERM)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(_SECONDS_TO_STOP)
    finally:
        process.kill()
        process.wait()


class _LogReader(threading.Thread):
    """Reads a command's standard error, while the calling thread runs the plant."""

    def __init__(self, process: "subprocess.Popen[bytes]", bar: ProgressBar | None) -> None:
        super().__init__(daemon=True)
        self.lines: list[str] = []
        self.done, self._writer = os.pipe()  # `done` is readable once all has been read.
        self._process = process
        self._bar = bar or ProgressBar(shown=False)
        self.start()

    def run(self) -> None:
        try:
            for line in self._read():
                if not self._bar.take(line):
                    self.lines.append(line)
            self._bar.clear()
        finally:
            os.write(self._writer, b".")

    def finish(self) -> None:
        self.join()
        os.close(self.done)
        os.close(self._writer)

    def _read(self) -> Iterator[str]:
        assert self._process.stderr is not None
        log = self._process.stderr.fileno()
        rest = b""
        while True:
            if readable([log], seconds=0.2):
                if not (more := os.read(log, 1 << 16)):
                    break
                *lines, rest = (rest + more).split(b"\n")
                yield from (line.decode(errors="replace") + "\n" for line in lines)
            elif self._process.poll() is not None:
                break  # Something that the plant started keeps the pipe open.
            else:
                self._bar.draw()
        if rest:
            yield rest.decode(errors="replace")
