"""Steps a second on the cart-pole FMU, through nlq and through FMPy, as one JSON line.

nlq is timed from a client, over gRPC, with the policy and the cost. FMPy gets the least that it
could be asked: its own set, step and get calls on one instance, with a constant force.
"""

import argparse
import json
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


def fmpy_rate(path: pathlib.Path, seconds: float) -> float:
    folder = fmpy.extract(path, unzipdir=path.with_suffix(""))
    fmu = instantiate_fmu(folder, fmpy.read_model_description(folder))
    steps, began = 0, time.perf_counter()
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
    rate = steps / (time.perf_counter() - began)
    fmu.freeInstance()
    return rate


def measure(folder: pathlib.Path, seconds: float) -> dict[str, float]:
    subprocess.run([folder / "build.sh"], check=True)
    rates: dict[str, list[float]] = {"fmpy": [], "nlq_1": [], "nlq_1000": []}
    with Server.of_plant(folder / "cartpole.yaml") as server:
        nlq("learn", server.address, "--out", folder / "run")
        bench = ["bench", server.address, folder / "run/policy.json", "--seconds", seconds]
        for _ in range(ROUNDS):
            rates["fmpy"].append(fmpy_rate(folder / "cartpole.fmu", seconds))
            for episodes in (1, 1000):
                timed = nlq_json(*bench, "--episodes", episodes)
                rates[f"nlq_{episodes}"].append(timed["steps_per_second"])
    result = {name: statistics.median(values) for name, values in rates.items()}
    return result | {f"ratio_{n}": result[f"nlq_{n}"] / result["fmpy"] for n in (1, 1000)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1, help="for each timing")
    seconds = parser.parse_args().seconds
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(ROOT / "examples/fmu", pathlib.Path(scratch, "fmu"))
        print(json.dumps(measure(folder, seconds)))


if __name__ == "__main__":
    main()
