"""Learns feedback controllers for black-box plants. See docs/python-api.md."""

from .controller import Controller
from .errors import Error, InputError
from .identification import Identified, identify
from .learning import learn
from .result import Iterate, Margins, Model, Result, Verdict

__all__ = [
    "Controller",
    "Error",
    "Identified",
    "InputError",
    "Iterate",
    "Margins",
    "Model",
    "Result",
    "Verdict",
    "identify",
    "learn",
]
