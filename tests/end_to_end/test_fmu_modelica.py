"""A real export from OpenModelica, where `omc` is on PATH or micromamba can install it."""

import fcntl
import hashlib
import json
import os
import pathlib
import shutil
import subprocess
import zipfile

import fmus
import pytest
from fmus import ball_height, simulate
from programs import nlq, nlq_json
from watching import eventually

MODEL = pathlib.Path(__file__).with_name("rig.mo")
CACHE = pathlib.Path(os.environ.get("XDG_CACHE_HOME", pathlib.Path.home() / ".cache"), "nlq-omc")
TASK = {"dt": 0.2, "horizon": 10, "initial_state": {"box": 1}, "Q": 1, "R": 1}
# The same motor, for the server to discretise exactly.
MATRICES = {
    "states": ["phi", "w", "i"],
    "actions": ["volts"],
    "A": [[0, 1, 0], [0, -5, 10], [0, -2, -20]],
    "B": [0, 0, 20],
    "time": "continuous",
}


def compiler():
    if shutil.which("omc"):
        return ["omc"]
    if not shutil.which("micromamba"):
        pytest.skip("there is neither omc nor micromamba")
    prefix = CACHE / "compiler"
    install = ["micromamba", "create", "-yq", "-p", prefix, "-c", "conda-forge", "omcompiler"]
    if not (prefix / "bin/omc").exists() and subprocess.run(install, check=False).returncode:
        pytest.skip("omcompiler can't be installed")
    return ["micromamba", "run", "-p", prefix, "omc"]


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """The FMU's contents. It takes half a minute to make, so it is kept between runs."""
    CACHE.mkdir(parents=True, exist_ok=True)
    path = CACHE / f"{hashlib.sha256(MODEL.read_bytes()).hexdigest()[:12]}.fmu"
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            folder = tmp_path_factory.mktemp("omc")
            (folder / "build.mos").write_text(
                f'loadFile("{MODEL}"); buildModelFMU(Rig, version="2.0", fmuType="me_cs",'
                ' platforms={"static"}); getErrorString();'
            )
            subprocess.run([*compiler(), "build.mos"], cwd=folder, check=True)
            shutil.move(folder / "Rig.fmu", path)
    with zipfile.ZipFile(path) as packed:
        return {name: packed.read(name) for name in packed.namelist() if "sources/" not in name}


@pytest.fixture
def rig(archive, serve, tmp_path):
    def start(interface, **keys):
        description = archive["modelDescription.xml"]
        if interface == "exchange":
            description = description.replace(b"CoSimulation", b"Unused")
        fmus.pack(archive | {"modelDescription.xml": description}, tmp_path / "Rig.fmu")
        plant = {"fmu": str(tmp_path / "Rig.fmu"), "states": MATRICES["states"], **TASK}
        return serve(json.dumps(plant | {"inputs": {"load": 0}} | keys))

    return start


# Euler's method is only asked to agree with itself, to 1% of the spread at worst.
@pytest.mark.parametrize(("interface", "tolerance"), [("stepped", 0.02), ("exchange", 1e-5)])
def test_the_motor_starts_where_it_is_put_and_moves_as_its_matrices_do(
    rig, serve, tmp_path, interface, tolerance
):
    server = rig(interface)
    assert nlq_json("describe", server.address)["accepts_starts"]
    seen, exact = (
        simulate(one, tmp_path, [1, 0.1, 0], "--from", "1,-0.5,0.25")[0]
        for one in (server, serve(json.dumps(MATRICES | TASK)))
    )
    for state in MATRICES["states"]:
        assert seen[state] == pytest.approx(exact[state], abs=tolerance)
    nlq("check", server.address)


def test_its_events_are_found(rig, tmp_path):
    server = rig("exchange", states=["h"], initial_state={"h": 1})
    seen, _ = simulate(server, tmp_path, [0])
    assert seen["h"] == pytest.approx([ball_height(step / 5) for step in range(11)], abs=1e-4)


def test_its_error_and_its_feedthrough_reach_the_log_alone(rig, tmp_path):
    server = rig("stepped", states=["phi", "power"], initial_state={"phi": 1}, substeps=50)
    _, error = simulate(server, tmp_path, [-2000, 0], status=1)
    eventually(lambda: "the winding has burnt" in server.log())
    assert "winding" not in error
    assert "'power' depends directly on its input 'volts'" in server.log()
