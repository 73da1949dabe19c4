"""What is said of a plant's trouble, and to whom."""

import traceback


class PlantError(Exception):
    """The plant broke a rule. The message holds none of its values, so anyone may read it."""


def explain(error: Exception, call: str) -> str:
    """Logs the traceback, and returns a cause that gives nothing of the plant away."""
    traceback.print_exception(error)
    if isinstance(error, PlantError):
        return str(error)
    return f"the plant's {call} raised {type(error).__name__}; the server's log has the traceback"


class ServerError(RuntimeError):
    """A plant server refused a call, or could not be reached."""
