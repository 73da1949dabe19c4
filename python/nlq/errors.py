"""The exceptions of nlq's own. One that a plant raises is passed on as it is."""


class Error(RuntimeError):
    """A run failed, such as for a lost server or a full disk."""

    __module__ = "nlq"


class InputError(Error, ValueError):
    """A keyword, a plant or a file is wrong."""

    __module__ = "nlq"
