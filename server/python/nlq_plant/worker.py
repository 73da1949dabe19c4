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
    with contextlib.suppress(ConnectionError), contextlib.ExitStack() as at_exit:
        request = link.receive()
        try:
            settings = Settings.parse(request.body)
            source = find_source(settings)
            instances = at_exit.enter_context(contextlib.closing(Instances(source.make)))
            plant = Plant(settings, source, instances, recovering=bool(request.flag))
        except PlantError as error:
            link.send(frames.REFUSED, str(error).encode())
        except Exception as error:
            traceback.print_exc()
            link.send(frames.REFUSED, f"loading it raised {type(error).__name__}: {error}".encode())
        else:
            link.send(frames.LOADED, json.dumps(plant.greeting).encode())
            _serve(link, plant)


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
