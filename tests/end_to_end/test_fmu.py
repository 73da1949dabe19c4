"""FMUs behind nlq-server: the guide's, strict ones of both versions, and one from PythonFMU."""

import csv
import io
import json
import os
import pathlib
import re
import shutil
import subprocess
import sys

import fmus
import numpy as np
import pytest
from guides import block, cartpole_gap, follow
from programs import ROOT, nlq, nlq_json, run

PLANT = {
    "fmu": "strict.fmu",
    "states": {"x": "x", "v": "body.v"},
    "actions": ["u"],
    "inputs": {"bias": -2, "on": True, "w[1]": 0.5, "w[2]": 0.25},
    "parameters": {"k": 2, "label": "a b"},
    "horizon": 12,
    "Q": 1,
    "R": 1,
}
BOTH = pytest.mark.parametrize("version", [2, 3])


@pytest.fixture
def write(tmp_path):
    """write(contents, **keys) saves an FMU and PLANT with these changes; None drops a key."""

    def save(contents, **keys):
        fmus.pack(contents, tmp_path / "strict.fmu")
        plant = {key: value for key, value in (PLANT | keys).items() if value is not None}
        (tmp_path / "plant.yaml").write_text(json.dumps(plant, indent=1))
        return tmp_path / "plant.yaml"

    return save


def write_policy(server, folder, k1):
    plant = nlq_json("describe", server.address)
    names = {key: plant[key] for key in ("states", "actions", "setpoint", "trim", "dt")}
    path = folder / "policy.json"
    path.write_text(json.dumps({"format": 1, "K1": [k1], "K2": [[]], "basis": [], **names}))
    return path


def simulate(server, folder, k1, *flags, status=0):
    """Each column of `nlq simulate`, without its empty cells, and the standard error."""
    done = nlq("simulate", server.address, write_policy(server, folder, k1), *flags, status=status)
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    columns = {
        name: [row[name] if name == "ending" else float(row[name]) for row in rows if row[name]]
        for name in rows[0]
    }
    return columns, done.stderr


def fmpy_outputs(path, start_values, inputs, actions, outputs, dt, start_time=0):
    """FMPy's trajectory, with inputs[0] at each of the actions in turn."""
    fmpy = pytest.importorskip("fmpy")
    model = fmpy.read_model_description(path, validate=False)
    folder = fmpy.extract(path, unzipdir=path.with_suffix(".unpacked"))
    fmu = fmpy.simulation.instantiate_fmu(folder, model, require_functions=False)
    times = start_time + dt * np.arange(len(actions) + 1)
    signal = np.array(
        list(zip(times, [*actions, 0], strict=True)), [("time", "f8"), (inputs, "f8")]
    )
    result = fmpy.simulate_fmu(
        folder,
        model_description=model,
        fmu_instance=fmu,
        start_values=start_values,
        input=signal,
        output=outputs,
        stop_time=times[-1],
        output_interval=dt,
    )
    fmu.freeInstance()
    return result


def workers(server):
    children = pathlib.Path(f"/proc/{server.process.pid}/task").glob("*/children")
    pids = [pid for path in children for pid in path.read_text().split()]
    return [
        pid for pid in pids if b"--fmu-worker" in pathlib.Path(f"/proc/{pid}/cmdline").read_bytes()
    ]


def test_the_guide_builds_the_example_and_learns_on_it(serve, tmp_path):
    shutil.copytree(ROOT / "examples/fmu", tmp_path / "examples/fmu")
    follow("fmu.md", "Try the example", tmp_path)
    assert (
        block("fmu.md", "Try the example", "yaml")
        in (ROOT / "examples/fmu/cartpole.yaml").read_text()
    )
    assert cartpole_gap(serve, tmp_path / "runs/fmu/policy.json") < 0.003


@BOTH
@pytest.mark.parametrize("once", [False, True])
def test_it_conforms_and_keeps_the_standards_call_order(serve, write, tmp_path, version, once):
    unpacked = tmp_path / "with space, 100% é"
    unpacked.mkdir()
    plant = write(fmus.entries(version, once), initial_state={"box": 1})
    server = serve(plant, "--workers", 2, env=os.environ | {"TMPDIR": str(unpacked)})
    assert "skipped" not in nlq("check", server.address).stdout
    described = nlq_json("describe", server.address)
    assert described["max_episodes"] == (2 if once else None)
    assert (described["dt"], described["action_limit"]) == (0.125, {"min": [-50], "max": [None]})
    assert list(unpacked.iterdir())
    server.stop()
    assert server.log().count("VIOLATION") == 0
    assert not list(unpacked.iterdir())


@BOTH
@pytest.mark.parametrize("substeps", [1, 2])
def test_every_value_reaches_the_fmu(serve, write, tmp_path, version, substeps):
    plant = write(fmus.entries(version), substeps=substeps)
    seen, _ = simulate(serve(plant), tmp_path, [1, 2], "--from", "0.5,-1")
    x, v, h = 0.5, -1, 0.125 / substeps
    for step in range(12):
        u = -x - 2 * v
        for k in range(substeps):
            time = 2 + (step * substeps + k) * h
            x, v = x + h * v, v + h * (3 * u - 2 * x - 2 + time + len("a b") + 0.5 + 2.5)
    assert (seen["x"][-1], seen["v"][-1]) == pytest.approx((x, v), rel=1e-12)


@BOTH
def test_trajectories_equal_fmpys(serve, write, tmp_path, version):
    plant = write(fmus.entries(version), inputs={**PLANT["inputs"], "w[1]": 0, "w[2]": 0})
    seen, _ = simulate(serve(plant), tmp_path, [1, 2], "--from", "0.5,-1")
    starts = {"x": 0.5, "body.v": -1, "bias": -2, "on": True, **PLANT["parameters"]}
    peer = fmpy_outputs(tmp_path / "strict.fmu", starts, "u", seen["u"], ["x", "body.v"], 0.125, 2)
    assert seen["x"] == pytest.approx(peer["x"], rel=1e-12)
    assert seen["v"] == pytest.approx(peer["body.v"], rel=1e-12)


def test_an_fmu_from_pythonfmu_follows_fmpy(serve, tmp_path):
    pytest.importorskip("pythonfmu")
    source = pathlib.Path(__file__).with_name("lag_slave.py")
    subprocess.run(
        [sys.executable, "-m", "pythonfmu", "build", "-f", source], cwd=tmp_path, check=True
    )
    plant = tmp_path / "lag.yaml"
    plant.write_text(
        "{fmu: Lag.fmu, dt: 0.125, horizon: 8, Q: 1, R: 1, parameters: {rate: 2},"
        " start_variables: {level: level0}, initial_state: {box: 1}}"
    )
    server = serve(plant)
    nlq("check", server.address)
    seen, _ = simulate(server, tmp_path, [0.5], "--from", 0.75)
    starts = {"level0": 0.75, "rate": 2}
    peer = fmpy_outputs(tmp_path / "Lag.fmu", starts, "flow", seen["flow"], ["level"], 0.125)
    assert seen["level"] == pytest.approx(peer["level"], rel=1e-12)
    assert 0 < seen["level"][-1] < 0.1


def test_arrays_of_fmi_3_are_read_and_set_by_element(serve, write, tmp_path):
    plant = write(
        fmus.entries(3),
        states={"x": "both[1]", "v": "both[2]"},
        actions={"push": "w[2]"},
        inputs={"u": 0, "bias": -2, "on": False, "w[1]": 0.5},
        trim=1,
    )
    seen, _ = simulate(serve(plant), tmp_path, [0, 0], "--horizon", 1)
    assert (seen["x"], seen["v"]) == ([0.25, 0.25], [0, 0.125 * (-2 * 0.25 + 0.5 + 10)])
    whole = write(fmus.entries(3), inputs={"bias": -2, "on": False, "w": [0.5, 1]})
    assert simulate(serve(whole), tmp_path, [0, 0], "--horizon", 1)[0]["v"] == seen["v"]
    column = write(fmus.entries(3), inputs={"bias": -2, "on": False, "w": [[0.5], [1]]})
    assert "expected rows of 2 values, got 1" in refusal(column)


@BOTH
@pytest.mark.parametrize(
    ("keys", "accepts"),
    [
        ({"states": {"x": "x", "v": "der(x)"}}, True),
        ({"states": {"x": "kelvin - 273", "v": "body.v"}}, False),
        ({"states": {"x": "kelvin - 273", "v": "body.v"}, "start_variables": {"x": "x"}}, True),
        ({"parameters": {"fault": fmus.FROM_X0}}, False),
        ({"parameters": {"fault": fmus.FROM_X0}, "start_variables": {"x": "x0"}}, True),
        ({"states": {"x": "kelvin", "v": "body.v"}, "initial_state": {"box": [0, 1]}}, False),
    ],
)
def test_describe_says_whether_starts_can_be_chosen(serve, write, version, keys, accepts):
    server = serve(write(fmus.entries(version), **keys))
    assert nlq_json("describe", server.address)["accepts_starts"] == accepts
    nlq("check", server.address)


def test_the_learner_excites_an_fmu_from_its_one_start(serve, tmp_path):
    folder = shutil.copytree(ROOT / "examples/fmu", tmp_path / "fmu")
    xml, plant = folder / "modelDescription.xml", folder / "cartpole.yaml"
    xml.write_text(xml.read_text().replace(' initial="exact"', ""))
    source = folder / "cartpole.c"
    source.write_text(source.read_text().replace("{[kCart] = 1,", "{[kTheta] = 0.3, [kCart] = 1,"))
    subprocess.run([folder / "build.sh"], check=True)
    hanging = plant.read_text().replace("pole.m: 0.3", "pole.l: -0.6")
    plant.write_text(re.sub(r"initial_state:\n.*\n", "", hanging))
    server = serve(plant)
    assert not nlq_json("describe", server.address)["accepts_starts"]
    nlq("learn", server.address, "--out", tmp_path / "run")
    rows = csv.DictReader(
        io.StringIO(nlq("simulate", server.address, tmp_path / "run/policy.json").stdout)
    )
    angles = [float(row["theta"]) for row in rows]
    assert angles[0] == 0.3
    assert abs(angles[-1]) < 0.01


@BOTH
@pytest.mark.parametrize(
    ("fault", "ending", "told"),
    [
        (fmus.WARNING, "horizon", ""),
        (fmus.STOP, "terminated", ""),
        (fmus.DISCARD, "failed", "DoStep returned Discard"),
        (fmus.ERROR, "failed", "DoStep returned Error"),
        (fmus.FATAL, "failed", "DoStep returned Fatal"),
        (fmus.CRASH, "failed", "crashed"),
    ],
)
def test_trouble_ends_the_episode_and_the_server_lives(
    serve, write, tmp_path, version, fault, ending, told
):
    server = serve(write(fmus.entries(version), parameters={"fault": fault}))
    seen, error = simulate(server, tmp_path, [1, 2], "--from", "6,0", status=int(bool(told)))
    assert seen["ending"] == [ending]
    assert told in error
    assert "secret" not in error
    assert ("x is secret" in server.log()) == (fault <= fmus.FATAL)
    assert simulate(server, tmp_path, [1, 2])[0]["ending"] == ["horizon"]
    server.stop()
    assert server.log().count("VIOLATION") == 0


def test_after_a_fatal_error_no_instance_is_called(serve, write, tmp_path):
    plant = write(fmus.entries(), parameters={"fault": fmus.FATAL}, initial_state={"box": [7, 0]})
    server = serve(plant)
    assert set(simulate(server, tmp_path, [1, 2], "--episodes", 40, status=1)[0]["ending"]) == {
        "failed"
    }
    server.stop()
    assert server.log().count("VIOLATION") == 0


def test_a_hung_fmu_is_replaced(serve, write, tmp_path):
    server = serve(write(fmus.entries(), parameters={"fault": fmus.HANG}), "--worker-timeout", 2)
    assert simulate(server, tmp_path, [1, 2], "--from", "6,0", status=1)[0]["ending"] == ["failed"]
    assert simulate(server, tmp_path, [1, 2])[0]["ending"] == ["horizon"]


@pytest.mark.parametrize("once", [False, True])
def test_ten_thousand_episodes_leave_memory_flat(serve, write, tmp_path, once):
    # A sanitizer would otherwise hold on to freed memory.
    options = f"{os.environ.get('ASAN_OPTIONS', '')}:quarantine_size_mb=0"
    server = serve(
        write(fmus.entries(once=once), horizon=1), env=os.environ | {"ASAN_OPTIONS": options}
    )
    policy = write_policy(server, tmp_path, [1, 2])

    def kilobytes_after(rounds):
        for _ in range(rounds):
            nlq("evaluate", server.address, policy, "--episodes", 1000)
        return {
            pid: int(
                re.search(r"VmRSS:\s*(\d+)", pathlib.Path(f"/proc/{pid}/status").read_text())[1]
            )
            for pid in [server.process.pid, *workers(server)]
        }

    before, after = kilobytes_after(2), kilobytes_after(10)
    assert len(before) == 2
    assert after.keys() == before.keys()
    # A leak would be 320,000, in the worker. The server's figure also moves with the number of
    # its threads, each of which has a heap of its own.
    growth = {pid: after[pid] - before[pid] for pid in before}
    assert growth.pop(server.process.pid) < 64_000
    assert max(growth.values()) < 16_000


def test_the_plant_id_follows_the_fmu(serve, write):
    def plant_id(gain):
        server = serve(write(fmus.entries() | {"resources/gain.txt": gain}))
        return nlq_json("describe", server.address)["plant_id"]

    assert plant_id("3") == plant_id("3") != plant_id("4")


def edited(old, new, version=2):
    contents = fmus.entries(version)
    assert old in contents["modelDescription.xml"] + "".join(contents)
    contents["modelDescription.xml"] = contents["modelDescription.xml"].replace(old, new)
    return {name.replace(old, new): data for name, data in contents.items()}


def refusal(plant):
    return run("nlq-server", plant, "--validate", status=2).stderr


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (("linux64", "win64"), "for another platform, win64"),
        (("binaries", "sources"), "no compiled code"),
        (("CoSimulation", "ModelExchange"), "model exchange only"),
        (('"2.0"', '"1.0"'), "expected FMI 2.0 or 3.0, got fmiVersion '1.0'"),
        (("</ModelVariables>", ""), "modelDescription.xml, byte"),
        (("modelDescription.xml", "inner/modelDescription.xml"), "no modelDescription.xml"),
        (('Identifier="strict"', 'Identifier="../strict"'), "modelIdentifier"),
        (('Identifier="strict"', 'Identifier="other"'), "can't be loaded.*other.so"),
        ((' stepSize="0.125"', ""), "give dt"),
        (("<CoSimulation", '<CoSimulation fixedInternalStepSize="0.1"', 3), "multiple of"),
        (("UInt8", "Int8", 3), "no function fmi3SetInt8"),
    ],
)
def test_an_unfit_fmu_is_refused_with_the_cause(write, edit, cause):
    assert re.search(
        f"line 2: fmu: .*({cause})", refusal(write(edited(*edit), parameters={"fault": 0}))
    )


@pytest.mark.parametrize("name", ["../escaped", "resources\\..\\..\\escaped", "{}/escaped"])
def test_an_entry_that_escapes_is_refused(write, tmp_path, monkeypatch, name):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    assert "escaped' escapes its folder" in refusal(
        write(fmus.entries() | {name.format(tmp_path): ""})
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["plant.yaml", "strict.fmu"]


def test_an_archive_from_windows_loads(write):
    contents = {name.replace("/", "\\"): data for name, data in fmus.entries().items()}
    contents["modelDescription.xml"] = "\ufeff" + contents["modelDescription.xml"].replace(
        "\n", "\r\n"
    )
    run("nlq-server", write(contents), "--validate")


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"fmu": "absent.fmu"}, "absent.fmu: can't be read"),
        ({"fmu": "plant.yaml"}, "expected a ZIP archive"),
        ({"states": {"x": "x", "v": "body.w"}}, "'body.w'; did you mean 'body.v'"),
        ({"actions": ["bia"]}, "'bia'; did you mean 'bias'"),
        ({"parameters": {"lable": ""}}, "'lable'; did you mean 'label'"),
        ({"parameters": {"kelvin": 1}}, "the FMU calculates it"),
        ({"parameters": {"bias": 1}}, "it is an input"),
        ({"parameters": {"k": -1}}, "the FMU's range, 0 to inf"),
        ({"parameters": {"fault": 0.5}}, "a value of the type Int32"),
        ({"parameters": {"fault": fmus.NO_START}}, "ExitInitializationMode returned Error"),
        ({"inputs": {"on": True, "w[1]": 0, "w[2]": 0}}, "input 'bias' is unassigned"),
        ({"inputs": {**PLANT["inputs"], "u": 0}}, "'u' has an action, and another value"),
        ({"inputs": {"k": 1}}, "'k' isn't an input"),
        ({"actions": ["on"]}, "'on' is discrete"),
        ({"start_variables": {"x": "kelvin"}}, "takes no start value"),
        ({"start_variables": {"x": "x0"}}, "with 'x0' set to 0.2525, it starts at 0.25"),
        ({"states": ["kelvin"], "initial_state": {"box": 1}}, "the start of 'kelvin' can't be set"),
        ({"Q": None, "R": None}, "'Q'"),
        ({"noise_std": 1}, "doesn't apply"),
    ],
)
def test_a_wrong_plant_file_is_refused_with_the_cause(write, keys, cause):
    assert cause in refusal(write(fmus.entries(), **keys))
