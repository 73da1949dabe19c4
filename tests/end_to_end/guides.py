"""Runs a guide's commands as it shows them, and scores what they learn on the cart-pole."""

import contextlib
import json
import os
import re
import shlex
import subprocess

from programs import BIN, ROOT, Server, nlq_json

BEST_CARTPOLE = {
    "K1": [[-3.44038258, -4.63239755, -41.60489557, -9.4088327]],
    "K2": [[93.03394112, -0.08680931, 16.29627776]],
}


def block(page, heading, language):
    """The first block of that language after a heading of docs/PAGE."""
    text = (ROOT / "docs" / page).read_text().split(f"## {heading}\n")[1]
    return re.search(rf"```{language}\n(.*?)```", text, re.DOTALL)[1]


def follow(page, heading, folder, programs=BIN):
    """Runs a block of commands in `folder`. The one that ends in & serves, on a free port."""
    options = {"cwd": folder, "env": {**os.environ, "PATH": f"{programs}:{os.environ['PATH']}"}}
    address = ""
    with contextlib.ExitStack() as stack:
        for line in block(page, heading, "sh").splitlines():
            if line.endswith("&"):
                address = stack.enter_context(Server(shlex.split(line[:-1]), **options)).address
            else:
                command = line.replace("127.0.0.1:50051", address)
                subprocess.run(command, shell=True, check=True, timeout=300, **options)


def cartpole_gap(serve, policy):
    """A policy's cost over the best known, minus one, on the plant file's cart-pole."""
    best = policy.with_name("best.json")
    best.write_text(json.dumps(json.loads(policy.read_text()) | BEST_CARTPOLE))
    address = serve("cartpole").address
    learnt, least = (
        nlq_json("evaluate", address, path, "--episodes", 2000)["mean_cost"]
        for path in (policy, best)
    )
    return learnt / least - 1
