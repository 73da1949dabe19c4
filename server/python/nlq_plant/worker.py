"""The process that nlq-server starts for a `python:` plant."""

import contextlib
import json
import traceback

import numpy as np

from . import frames
from .batches import Batch, ScalarBatch, VectorBatch
from .errors import PlantError
from .instances import Instances
from .plant import Plant
from .settings import Settings
from .source import find_source


def main() -> None:
    link = frames.Link()
    instances = Instances()
    # SIGTERM raises at most once. It often follows a hang-up closely, so it may cut the inner
    # clause short, but never the outer one.
    try:
        try:
            with contextlib.suppress(ConnectionError):
                if (plant := _load(link, instances)) is not None:
                    _serve(link, plant)
        finally:
            instances.shield()
    finally:
        instances.close()


def _load(link: frames.Link, instances: Instances) -> Plant | None:
    request = link.receive()
    try:
        settings = Settings.parse(request.body)
        plant = Plant(settings, find_source(settings), instances, recovering=bool(request.flag))
    except PlantError as error:
        refusal = str(error)
    except Exception as error:
        traceback.print_exc()
        refusal = f"loading it raised {type(error).__name__}: {error}"
    else:
        link.send(frames.LOADED, json.dumps(plant.greeting).encode())
        return plant
    link.send(frames.REFUSED, refusal.encode(errors="replace"))
    return None


def _serve(link: frames.Link, plant: Plant) -> None:
    batches: dict[int, Batch] = {}
    while True:
        kind, key, episodes, _, body = link.receive()
        if kind == frames.STOP:
            # A call that is cancelled early stops a batch that never began.
            if key in batches:
                batches[key].stop(body)
                if not any(body):
                    del batches[key]
            continue
        if kind == frames.STEP:
            batches[key].step(np.frombuffer(body))
        else:
            batches[key] = (
                VectorBatch(plant, episodes)
                if plant.vectorised
                else ScalarBatch(plant, episodes, link.report_progress)
            )
            seeds = np.frombuffer(body, np.uint64, episodes)
            starts = np.frombuffer(body[seeds.nbytes :])
            batches[key].start(
                seeds.tolist(), starts.reshape(episodes, -1) if starts.size else None
            )
        link.send(frames.RESULT, batches[key].reply(), plant.instances.spent)
