"""A run's progress, on one line of a terminal or a notebook."""

import re
import shutil
import sys
import time

# As client/run/display.cc prints it.
_PROGRESS = re.compile(r"(.*), ([\d,]+) plant steps, [\d.]+ s\n")
_WIDTH = 20


def is_watched() -> bool:
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return in_notebook or (sys.stderr is not None and sys.stderr.isatty())


class ProgressBar:
    """Fills up to a budget of steps. Without one the end isn't known, so a block moves along."""

    def __init__(self, shown: bool, budget: float | None = None) -> None:
        self._shown = shown
        self._budget = budget
        self._began = time.monotonic()
        self._stage = "starting"
        self._steps = 0
        self._drawn = 0  # Characters on the line.

    def take(self, line: str) -> bool:
        """Shows a line of the command's log. True if it was only about progress."""
        if match := _PROGRESS.fullmatch(line):
            self._stage, self._steps = match[1], int(match[2].replace(",", ""))
        elif self._shown and not line.startswith(("error: ", "warning: ")):
            self.clear()
            sys.stderr.write(line)
        self.draw()
        return match is not None

    def draw(self) -> None:
        seconds = time.monotonic() - self._began
        if self._budget:
            filled = "#" * min(_WIDTH, round(_WIDTH * self._steps / self._budget))
        else:
            filled = " " * (int(5 * seconds) % (_WIDTH - 2)) + "###"
        text = f"[{filled:{_WIDTH}}] {self._steps:,} plant steps, {seconds:.0f} s, {self._stage}"
        self._write(text[: shutil.get_terminal_size((120, 0)).columns - 1])

    def clear(self) -> None:
        if self._drawn:
            self._write("", end="\r")

    def _write(self, text: str, end: str = "") -> None:
        if self._shown:
            print(f"\r{text:{self._drawn}}", end=end, file=sys.stderr, flush=True)
            self._drawn = len(text)
