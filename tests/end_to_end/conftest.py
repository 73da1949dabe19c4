"""Fixtures that run the real programs, from $NLQ_BIN or build/bin."""

import contextlib

import pytest
from programs import Server, plant_path


@pytest.fixture
def serve(tmp_path):
    """serve(plant, *flags) starts nlq-server on a free loopback port.

    `plant` is an example's name, a path, or the text of a plant file.
    """
    with contextlib.ExitStack() as servers:

        def start(plant, *flags, **options):
            server = Server.of_plant(plant_path(plant, tmp_path), *flags, **options)
            return servers.enter_context(server)

        yield start
