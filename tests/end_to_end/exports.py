"""Loads exported controllers, and the actions that they must match."""

import csv
import ctypes
import io
import json
import subprocess

from programs import nlq

STRICT_C = (
    "-std=c99 -pedantic -Wall -Wextra -Wconversion -Wdouble-promotion -Wshadow "
    "-Wmissing-prototypes -Werror"
)


def c_library(policy, *flags, shim=""):
    source = policy.with_suffix(".c")
    source.write_text(nlq("export", policy, "--to", "c", *flags).stdout + shim, encoding="utf-8")
    library = policy.with_suffix(".so")
    command = ["cc", *STRICT_C.split(), "-O2", "-shared", "-fPIC", source, "-o", library, "-lm"]
    subprocess.run(command, check=True)
    return ctypes.CDLL(library)


def call_c(function, actions, x, real=ctypes.c_double):
    u = (real * actions)()
    function((real * len(x))(*x), u)
    return list(u)


def python_module(policy, *flags):
    module = {}
    exec(nlq("export", policy, "--to", "python", *flags).stdout.encode(), module)
    return module


def write_policy(path, **keys):
    path.write_text(json.dumps(keys))
    return path


def simulate(server, policy, *flags):
    text = nlq("simulate", server.address, policy, *flags, status=None).stdout
    rows = csv.DictReader(io.StringIO(text.removeprefix("\ufeff")))
    return [row for row in rows if not row["ending"]]
