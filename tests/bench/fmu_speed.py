"""Steps a second on the cart-pole FMU, through nlq and through FMPy, as one JSON line.

nlq is timed from a client, over gRPC, with the policy and the cost. FMPy gets the least that it
could be asked: its own set, step and get calls on one instance, with a constant force.
`wall` is by the clock. `cpu` is by the processor time of every process, start-up included, and
changes less on a busy machine.
"""

import argparse
import json
import os
import pathlib
import shutil
import statistics
import subprocess
import sys
import tempfile
import time

import fmpy
from fmpy.simulation import instantiate_fmu

sys.path.append(str(pathlib.Path(__file__).resolve().parents[1] / "end_to_end"))
from programs import ROOT, Server, nlq, nlq_json

HORIZON, DT, ROUNDS = 150, 0.04, 3
STATES, FORCE = [0, 1, 2, 3], [4]


def fmpy_rates(path: pathlib.Path, seconds: float) -> tuple[float, float]:
    folder = fmpy.extract(path, unzipdir=path.with_suffix(""))
    fmu = instantiate_fmu(folder, fmpy.read_model_description(folder))
    steps, began, used = 0, time.perf_counter(), time.process_time()
    while time.perf_counter() - began < seconds:
        fmu.setupExperiment()
        fmu.setReal(STATES, [0.1] * 4)
        fmu.enterInitializationMode()
        fmu.exitInitializationMode()
        for step in range(HORIZON):
            fmu.setReal(FORCE, [0.0])
            fmu.doStep(step * DT, DT)
            fmu.getReal(STATES)
        fmu.terminate()
        fmu.reset()
        steps += HORIZON
    rates = steps / (time.perf_counter() - began), steps / (time.process_time() - used)
    fmu.freeInstance()
    return rates


def children_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def nlq_rates(folder: pathlib.Path, episodes: int, seconds: float) -> tuple[float, float]:
    used = children_seconds()
    with Server.of_plant(folder / "cartpole.yaml") as server:
        flags = ["--episodes", episodes, "--seconds", seconds]
        timed = nlq_json("bench", server.address, folder / "run/policy.json", *flags)
        steps = server.stop() * HORIZON / (HORIZON + 1)
    return timed["steps_per_second"], steps / (children_seconds() - used)


def measure(folder: pathlib.Path, seconds: float) -> dict[str, dict[str, float]]:
    subprocess.run([folder / "build.sh"], check=True)
    with Server.of_plant(folder / "cartpole.yaml") as server:
        nlq("learn", server.address, "--out", folder / "run")
    rounds = [
        {
            "fmpy": fmpy_rates(folder / "cartpole.fmu", seconds),
            "nlq_1": nlq_rates(folder, 1, seconds),
            "nlq_1000": nlq_rates(folder, 1000, seconds),
        }
        for _ in range(ROUNDS)
    ]
    result = {}
    for index, clock in enumerate(["wall", "cpu"]):
        rates = {name: statistics.median(r[name][index] for r in rounds) for name in rounds[0]}
        result[clock] = rates | {f"ratio_{n}": rates[f"nlq_{n}"] / rates["fmpy"] for n in (1, 1000)}
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=2, help="for each timing")
    seconds = parser.parse_args().seconds
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(ROOT / "examples/fmu", pathlib.Path(scratch, "fmu"))
        print(json.dumps(measure(folder, seconds)))


if __name__ == "__main__":
    main()
