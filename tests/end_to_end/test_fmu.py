"""FMUs behind nlq-server: the guide's, strict ones of both versions, and one from PythonFMU."""

import csv
import functools
import io
import os
import pathlib
import re
import shutil
import subprocess
import sys
import time

import fmus
import numpy as np
import pytest
from fmus import PLANT, simulate, write_policy
from guides import block, cartpole_gap, follow
from programs import BIN, ROOT, nlq, nlq_json
from watching import eventually

AT_REST = {"bias": -2, "on": False, "w[1]": 0, "w[2]": 0}
# A sanitizer would otherwise hold on to freed memory, and workers would seem to grow.
TRUE_SIZES = os.environ | {
    "ASAN_OPTIONS": f"{os.environ.get('ASAN_OPTIONS', '')}:quarantine_size_mb=0"
}
BOTH = pytest.mark.parametrize("version", [2, 3])


@pytest.fixture
def write(tmp_path):
    return functools.partial(fmus.write_plant, tmp_path)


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
    server = serve(plant, "--workers", 2, env=TRUE_SIZES | {"TMPDIR": str(unpacked)})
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
        " start_variables: {level: level0}, initial_state: {box: 1}, substeps: 1}"
    )
    unpacked = tmp_path / "é ü"
    unpacked.mkdir()
    server = serve(plant, env=os.environ | {"TMPDIR": str(unpacked)})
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
    assert seen["x"][0] == 6
    assert "secret" not in error
    assert simulate(server, tmp_path, [1, 2])[0]["ending"] == ["horizon"]
    server.stop()
    assert ("x is secret" in server.log()) == (fault <= fmus.FATAL)
    assert server.log().count("VIOLATION") == 0


def test_after_a_fatal_error_no_instance_is_called(serve, write, tmp_path):
    plant = write(fmus.entries(), parameters={"fault": fmus.FATAL}, initial_state={"box": [7, 0]})
    server = serve(plant)
    assert set(simulate(server, tmp_path, [1, 2], "--episodes", 40, status=1)[0]["ending"]) == {
        "failed"
    }
    server.stop()
    assert server.log().count("VIOLATION") == 0


def varying_step(version=2):
    return fmus.edited(
        "<CoSimulation", '<CoSimulation canHandleVariableCommunicationStepSize="true"', version
    )


@BOTH
def test_inputs_follow_signals_and_parameters_differ_between_episodes(
    serve, write, tmp_path, version
):
    (tmp_path / "weather.csv").write_text("wind\n1\n5\n-3\n")
    plant = write(
        fmus.entries(version),
        parameters={"k": {"uniform": [1, 3]}, "x0": "2*k"},
        signals={"bias": {"file": "weather.csv", "column": "wind"}},
        inputs={"on": False, "w[1]": "8*t", "w[2]": 0.25},
        states={"x": "x", "v": "body.v", "twice": "x0"},
        outputs=["x", "v", "twice", "k"],
        horizon=3,
    )
    server = serve(plant)
    draws = set()
    for seed in (1, 2):
        seen, _ = simulate(server, tmp_path, [0] * 4, "--seed", seed)
        k = seen["k"][0]
        assert seen["twice"] == [2 * k] * 4
        forces = [-k * seen["x"][step] + wind + step + 2.5 for step, wind in enumerate([1, 5, -3])]
        times = 2 + np.arange(3) / 8
        assert np.diff(seen["v"]) == pytest.approx((forces + times) / 8)
        draws.add(k)
    assert len(draws) == 2


@pytest.mark.parametrize("once", [False, True])
def test_a_rollout_in_the_workers_gives_the_bits_of_step(serve, write, tmp_path, once):
    (tmp_path / "weather.csv").write_text("wind\n1\n5\n-3\n")
    plant = write(
        fmus.entries(once=once),
        parameters={"k": {"uniform": [1, 3]}},
        signals={
            "bias": {"file": "weather.csv", "column": "wind"},
            "gust": {"drift": 0.1, "time": 1},
        },
        inputs={"on": False, "w[1]": "0.1*t", "w[2]": "gust"},
        outputs={"x": "x + 0.1*sin(v)*x", "v": "v"},
        measurement_noise_std=0.01,
        resolution=[0, 0.001],
        rate_limit=5,
        delay=0.25,
        horizon=12,
    )
    server = serve(plant, "--workers", 2)
    arguments = ["simulate", server.address, write_policy(server, tmp_path, [1, 2])]
    stepped, rolled = (
        nlq(*arguments, "--episodes", 5, "--via", via).stdout for via in ("step", "rollout")
    )
    assert stepped.count("\n") == 1 + 5 * 13
    assert rolled == stepped
    assert server.stop() == 2 * 5 * 13


def test_a_long_rollout_shares_its_worker_and_ends_with_its_client(serve, write, tmp_path):
    server = serve(write(fmus.entries(), parameters={"k": 0}, inputs=AT_REST))
    policy = write_policy(server, tmp_path, [1, 2])
    (worker,) = workers(server)

    def ticks():
        return int(pathlib.Path(f"/proc/{worker}/stat").read_text().split()[13])

    def is_idle():
        before = ticks()
        time.sleep(0.3)
        return ticks() == before

    command = [BIN / "nlq", "bench", server.address, policy, "--horizon", "10000000"]
    with subprocess.Popen([*command, "--episodes", "64"]) as client:
        try:
            eventually(lambda: not is_idle())
            assert simulate(server, tmp_path, [1, 2], "--via", "step")[0]["ending"] == ["horizon"]
            assert client.poll() is None
        finally:
            client.kill()
    eventually(is_idle)
    assert workers(server) == [worker]


def test_a_dead_time_cuts_the_step_in_two(serve, write, tmp_path):
    keys = {"parameters": {"k": 0}, "substeps": 2, "horizon": 1}
    speeds = [
        simulate(serve(write(varying_step(), delay=1 / 32, **keys)), tmp_path, [gain, 0])[0]["v"][1]
        for gain in (0, -4)
    ]
    # An action of 1 and a gain of 3, for the three quarters of the step that are left.
    assert speeds[1] - speeds[0] == pytest.approx(3 * 0.75 / 8)


def test_an_fmu_that_takes_one_euler_step_gets_substeps(serve, write, tmp_path):
    keys = {"inputs": AT_REST, "parameters": {"k": 100}}
    plant = write(varying_step(), initial_state={"box": [1, 10]}, horizon=4, **keys)
    seen, _ = simulate(serve(plant), tmp_path, [0, 0], "--from", "1,0")
    # x'' = t - 100 x, where a single step would multiply the swing by 1.6.
    t = np.arange(5) / 8
    assert seen["x"] == pytest.approx(np.cos(10 * t) + t / 100 - np.sin(10 * t) / 1000, abs=0.02)


def test_a_step_off_the_fmus_own_grid_is_only_warned_of(serve, write):
    server = serve(
        write(fmus.edited("<CoSimulation", '<CoSimulation fixedInternalStepSize="0.1"', 3))
    )
    assert "isn't a multiple of the FMU's internal step, 0.1" in server.log()


def test_what_an_fmu_prints_is_rationed(serve, write, tmp_path):
    server = serve(write(fmus.entries(), parameters={"fault": fmus.CHATTY}))
    nlq("evaluate", server.address, write_policy(server, tmp_path, [1, 2]), "--episodes", 500)
    eventually(lambda: "chatter" in server.log())
    server.stop()
    assert server.log().count("chatter") < 200
    assert "more lines from the FMU are left out" in server.log()


def test_large_instances_run_few_at_a_time(serve, write, tmp_path):
    server = serve(write(fmus.entries(), parameters={"fault": fmus.HEAVY}, horizon=1))
    # Of 12 MiB each, 42 would fit. A sanitizer makes them larger.
    assert nlq_json("describe", server.address)["max_episodes"] in (16, 32)
    policy = write_policy(server, tmp_path, [1, 2])
    assert nlq_json("evaluate", server.address, policy, "--episodes", 70)["horizon"] == 70


def test_a_hung_fmu_is_replaced(serve, write, tmp_path):
    server = serve(write(fmus.entries(), parameters={"fault": fmus.HANG}), "--worker-timeout", 2)
    assert simulate(server, tmp_path, [1, 2], "--from", "6,0", status=1)[0]["ending"] == ["failed"]
    assert simulate(server, tmp_path, [1, 2])[0]["ending"] == ["horizon"]


@pytest.mark.parametrize("once", [False, True])
def test_ten_thousand_episodes_leave_memory_flat(serve, write, tmp_path, once):
    # The worker's size follows the episodes that it holds at once, which without a limit
    # depends on how a client's calls overlap.
    plant = write(fmus.entries(once=once), horizon=1, max_episodes=50)
    server = serve(plant, env=TRUE_SIZES)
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
    # Leaked instances would add 320,000 to the worker.
    assert max(after[pid] - before[pid] for pid in before) < 16_000
