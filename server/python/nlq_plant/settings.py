"""What the server passes on from the plant file."""

import dataclasses
import json
import pathlib
import re
from typing import Any

from . import frames
from .errors import PlantError

_WORDS = {
    **dict.fromkeys(("true", "yes", "on"), True),
    **dict.fromkeys(("false", "no", "off"), False),
    **dict.fromkeys(("null", "~", "")),
}
_WHOLE = re.compile(r"[-+]?\d+")
_REAL = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|\.inf)|\.nan")
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+")


@dataclasses.dataclass(frozen=True)
class Settings:
    target: str
    folder: pathlib.Path
    parameters: dict[str, Any]
    reset_options: dict[str, Any]
    uses_rewards: bool
    replayable: bool  # Whether the file says so.
    # Names from the file, for a class that has no spaces.
    outputs: list[str]
    inputs: list[str]

    @classmethod
    def parse(cls, text: bytes) -> "Settings":
        values = json.loads(text)
        if values.pop("version") != frames.VERSION:
            raise PlantError(
                "nlq_plant and nlq-server are of different releases; install both anew"
            )
        values["folder"] = pathlib.Path(values["folder"])
        for key in ("parameters", "reset_options"):
            values[key] = _typed(values[key])
        return cls(**values)


def _typed(value: Any) -> Any:
    """Reads scalars as YAML does. Each comes as text, after ' if it was quoted and = if not."""
    if isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    mark, text = value[0], value[1:]
    if mark == "'":
        return text
    word = text.lower()
    if _WHOLE.fullmatch(word):
        return int(word)
    if _REAL.fullmatch(word):
        return float(word.replace(".inf", "inf").replace(".nan", "nan"))
    if _DECIMAL_COMMA.fullmatch(word):
        raise PlantError(f"{text} is ambiguous: write a decimal point, or quotes if it is text")
    return _WORDS.get(word, text)
