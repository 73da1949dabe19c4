"""`import nlq`: each kind of plant, the result, and how a run ends."""

import html
import json
import os
import pathlib
import pickle
import signal
import subprocess
import sys
import threading
import traceback

import numpy as np
import pytest
from logs import steps, two_lags
from programs import nlq as command
from python_plants import ENV, is_running, write_plant
from watching import eventually

# isort: split
import nlq

A = np.array([[1.02, 0.1], [0, 0.9]])
B = np.array([[0], [0.5]])
TASK = {"Q": np.diag([2.0, 1]), "R": 0.5, "horizon": 60, "initial_state": {"box": 1}}
SIZES = {"states": 2, "actions": 1}


def lqr_gain(a=A, b=B, r=0.5):
    p = TASK["Q"]
    for _ in range(3000):
        gain = np.linalg.solve(r + b.T @ p @ b, b.T @ p @ a)
        p = TASK["Q"] + a.T @ p @ (a - b @ gain)
    return gain


def linear(x, u):
    return A @ x + B @ u


def children():
    tasks = pathlib.Path("/proc/self/task").iterdir()
    return {pid for task in tasks for pid in (task / "children").read_text().split()}


@pytest.fixture(autouse=True)
def nothing_is_left(tmp_path_factory, monkeypatch):
    scratch = tmp_path_factory.mktemp("scratch")
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    for name in ("NLQ_BIN", "PYTHONPATH"):
        monkeypatch.setenv(name, ENV[name])
    before = children(), threading.active_count(), signal.getsignal(signal.SIGTERM)
    yield
    assert (children(), threading.active_count(), signal.getsignal(signal.SIGTERM)) == before
    assert not list(scratch.glob("nlq*"))


def test_a_closure_gets_its_optimal_gain(tmp_path, capfd):
    calls = []

    def plant(x, u):
        calls.append(u)
        x[:] = A @ x + B @ u  # Its arguments are its own.
        return x

    descriptors = len(os.listdir("/proc/self/fd"))
    result = nlq.learn(plant, **SIZES, **TASK, dt=0.05)
    assert len(os.listdir("/proc/self/fd")) <= descriptors
    assert capfd.readouterr() == ("", "")
    assert result.verdict.status == "converged"
    np.testing.assert_allclose(result.K1, lqr_gain(), rtol=0.02)
    assert 0 < len(calls) < result.plant_steps  # Which counts the starts too.
    np.testing.assert_array_equal(result.history[-1].K1, result.K1)
    assert repr(result).startswith("verdict") and "policy.json" not in repr(result)
    assert html.escape(result.report) in result._repr_html_() and "<html" in result.report

    result, controller = pickle.loads(pickle.dumps((result, result.controller())))
    np.testing.assert_allclose(controller([1, 2]), -result.K1 @ [1, 2])
    policy = result.save(tmp_path / "run") / "policy.json"
    assert command("export", policy, "--to", "c").stdout == result.export("c")
    with pytest.raises(nlq.InputError, match="earlier run"):
        result.save(tmp_path / "run")


def test_a_file_its_keys_and_its_address_give_the_commands_policy(serve, tmp_path):
    keys = {"A": A, "B": B, "action_limit": np.inf, **TASK}
    path = tmp_path / "plant.json"
    path.write_text(json.dumps(keys | {"action_limit": None}, default=np.ndarray.tolist))
    command("learn", path, "--out", tmp_path / "run", "--method", "lqr", "--seed", 3)
    expected = nlq.Result(tmp_path / "run").policy
    for plant in (path, str(path), keys, serve(path).address):
        assert nlq.learn(plant, method="lqr", seed=3).policy == expected
    np.testing.assert_allclose(nlq.learn(path, R=4, method="lqr").K1, lqr_gain(r=4), rtol=1e-6)


def test_python_controls_systems():
    control = pytest.importorskip("control")
    motor = control.ss([[0, 1], [0, -1]], [[0], [2]], np.eye(2), 0, states=["angle", "speed"])
    sampled = motor.sample(0.1)
    written_out = control.nlsys(lambda t, x, u, p: motor.A @ x + motor.B @ u, states=2, inputs=1)
    for system in (motor, sampled, written_out):
        result = nlq.learn(system, **TASK, dt=0.1, method="lqr")
        np.testing.assert_allclose(result.K1, lqr_gain(sampled.A, sampled.B), rtol=1e-4)
    assert nlq.learn(motor, **TASK, dt=0.1, method="lqr").states == ["angle", "speed"]
    lag = control.tf(2, [1, 1])
    result = nlq.learn(lag, dt=0.1, Q=1, R=1, horizon=50, max_steps=600)
    assert (result.states, result.verdict.status != "fails") == (["y"], True)
    with pytest.raises(nlq.InputError, match="dt="):
        nlq.learn(lag, Q=1, R=1)


class Linear:
    def __init__(self, a=A):
        self.a, self.events = a, []

    def reset(self, seed):
        self.x = np.random.default_rng(seed).uniform(-1, 1, 2)
        return self.x, {}

    def step(self, action):
        self.x = self.a @ self.x + B @ action
        return self.x, None, False, False, {}

    def stop(self):
        self.events.append("stop")

    def close(self):
        self.events.append("close")


def test_a_class_a_factory_and_an_instance():
    task = {"Q": TASK["Q"], "R": 0.5, "horizon": 60, "replayable": True, "method": "lqr", **SIZES}
    result = nlq.learn(Linear, parameters={"a": A / 2}, episodes_at_once=8, **task)
    np.testing.assert_allclose(result.K1, lqr_gain(A / 2), rtol=1e-6)
    instance = Linear()
    for plant in (lambda: Linear(), instance):
        np.testing.assert_allclose(nlq.learn(plant, **task).K1, lqr_gain(), rtol=1e-6)
    assert set(instance.events) == {"stop"}


def test_a_gymnasium_id_and_an_instance_of_it():
    gymnasium = pytest.importorskip("gymnasium")
    task = {
        "reset_options": {"x_init": 0.3, "y_init": 0.3},
        "states": {"theta": "atan2(x1, x0)", "omega": "x2"},
        "method": "lqr",
    }
    env = gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make("Pendulum-v1", g=5))
    for result in (nlq.learn("Pendulum-v1", parameters={"g": 5}, **task), nlq.learn(env, **task)):
        assert result.K1[0, 0] > 2.5 and result.dt == 0.05  # What holding it up takes.
    assert env.episode_count > 0


def test_the_model_and_the_margins_are_those_of_python_control():
    control = pytest.importorskip("control")
    result = nlq.learn(linear, **SIZES, **TASK, dt=0.05)
    plant = control.ss(*result.model)
    np.testing.assert_allclose(np.hstack([plant.A, plant.B]), np.hstack([A, B]), atol=1e-6)
    loop = control.ss(A, B, result.K1, 0, 0.05)
    phase_margin = control.stability_margins(loop, method="frd")[1]
    assert result.margins.phase_margin_deg == pytest.approx(phase_margin, abs=0.5)
    poles = np.sort_complex(np.linalg.eigvals(A - B @ result.K1))
    np.testing.assert_allclose(np.sort_complex(result.margins.poles), poles, atol=1e-6)
    assert plant.dt == 0.05


def test_a_run_with_no_model_says_so():
    result = nlq.learn(A=A, B=B, **TASK, method="two-point", iterations=1, rollouts=2)
    with pytest.raises(nlq.Error, match="no model"):
        _ = result.model


def test_a_cost_as_a_function_and_earlier_results(tmp_path):
    task = {**SIZES, "horizon": 60, "initial_state": {"box": 1}}
    task["cost"] = lambda x, u: x @ TASK["Q"] @ x + 0.5 * u**2
    first = nlq.learn(linear, **task, out=tmp_path, basis=[])
    np.testing.assert_allclose(first.K1, lqr_gain(), rtol=0.02)
    assert nlq.learn(linear, **task, out=tmp_path, resume=True).policy == first.policy
    with pytest.raises(nlq.Error, match="the plant has changed"):
        nlq.learn(linear, **task | {"cost": lambda x, u: x @ x}, out=tmp_path, resume=True)
    second = nlq.learn(linear, **task, start=first, data=first)
    np.testing.assert_array_equal(second.history[0].K1, first.K1)


def test_a_function_with_noise_of_its_own_is_not_taken_to_replay(capsys):
    random = np.random.default_rng(0)
    result = nlq.learn(
        lambda x, u: linear(x, u) + random.normal(0, 0.01, 2),
        **SIZES,
        **TASK,
        max_steps=500,
        progress=True,
    )
    shown = capsys.readouterr().err
    assert result.plant_steps <= 500 and "plant steps" in shown and "\r[#" in shown
    assert "about 50 episodes" in shown  # The budget of a rig.


def test_a_policy_that_fails_is_a_result_with_a_warning():
    with pytest.warns(RuntimeWarning, match="the policy fails"):
        result = nlq.learn(A=3, B=1, **TASK | {"Q": 1}, action_limit=0.1, method="lqr")
    assert result.verdict.status == "fails"
    with pytest.raises(nlq.Error, match="--force"):
        result.controller()
    with pytest.warns(RuntimeWarning, match="this policy fails"):
        assert result.controller(force=True)([5]) == [-0.1]


def test_a_plants_exception_is_raised_with_its_traceback(tmp_path):
    class Unplugged(Linear):
        def step(self, action):
            raise ConnectionError("unplugged")

    rig = Unplugged()
    with pytest.raises(ConnectionError, match="unplugged") as raised:
        nlq.learn(rig, **SIZES, Q=1, R=1, horizon=5)
    assert traceback.extract_tb(raised.tb)[-1].name == "step" and rig.events == ["stop"]
    code = """
    class Plant:
        def reset(self, seed): return [1], {}
        def step(self, action): return 1 / 0
    """
    with pytest.raises(nlq.Error, match=r"(?s)plant.py.*1 / 0.*ZeroDivisionError"):
        nlq.learn(write_plant(tmp_path, code, "actions: u\nhorizon: 5"))


@pytest.mark.parametrize(
    ("plant", "keywords", "cause"),
    [
        (linear, {"horizn": 5}, "^unknown key 'horizn'; did you mean 'horizon'"),
        (linear, {"max_step": 5}, "did you mean 'max_steps'"),
        ("unix:unused", {}, "server's plant can't be given states, actions, Q"),
        (linear, {"R": -1}, "^R: "),
        (linear, {"max_steps": -1}, "--max-steps: expected a positive"),
        (linear, {"workers": 2}, "needs a plant file"),
        (linear, {"initial_state": None}, "needs initial_state="),
        (lambda x, u: [0], {}, "return 2 numbers, got 1"),
        (lambda t, x, u: x, {}, r"f\(x, u, \*\*parameters\)"),
        ("absent.yaml", {}, "No such file"),
        (5, {}, "expected an address"),
    ],
)
def test_a_mistake_is_named(plant, keywords, cause):
    with pytest.raises(nlq.InputError, match=cause):
        nlq.learn(plant, **SIZES | TASK | keywords)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_run_that_is_stopped_leaves_nothing(tmp_path, how):
    program = """if True:
        import nlq, time
        class Slow:
            def reset(self, seed): return [1], {}
            def step(self, action): print(flush=True), time.sleep(100)
            def stop(self): print("stopped")
        nlq.learn(Slow, actions=1, states=1, horizon=5)
    """

    def family(pid):
        lists = pathlib.Path(f"/proc/{pid}/task").glob("*/children")
        return [
            p for file in lists for child in file.read_text().split() for p in family(child)
        ] + [pid]

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    env = ENV | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", program], env=env, **pipes) as python:
        python.stdout.readline()
        processes = family(python.pid)
        python.send_signal(how)
        output, errors = python.communicate(timeout=60)
    assert len(processes) >= 5
    if how == signal.SIGINT:
        assert output == "stopped\n" and errors.endswith("KeyboardInterrupt\n")
    else:
        eventually(lambda: not any(map(is_running, processes)))
    assert not any(map(is_running, processes)) and not os.listdir(tmp_path)


def test_identify_takes_a_data_frame_and_learn_takes_its_model(tmp_path):
    pandas = pytest.importorskip("pandas")
    u, y = map(np.ravel, two_lags(steps(400, seed=1)))
    times = pandas.date_range("2024-01-02", periods=len(u), freq="2s", tz="UTC")
    frame = pandas.DataFrame({"heater": u, "T (°C)": y}, index=times)
    model = nlq.identify(frame, actions="heater", outputs=["T (°C)"])
    frame.to_csv(tmp_path / "log.csv", index=False)
    from_file = nlq.identify(tmp_path / "log.csv", actions="heater", outputs="T", dt=2)
    assert from_file.plant_file == model.plant_file and "order" in repr(model)
    result = nlq.learn(model, action_limit=50, max_steps=1000)
    assert (result.states, result.dt, result.policy["action_limit"]["max"]) == (["T"], 2, [50])
    with pytest.raises(nlq.InputError, match="absent"):
        nlq.identify(frame, actions="absent", outputs="T")
