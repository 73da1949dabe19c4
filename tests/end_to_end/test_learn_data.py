"""What learn takes from earlier data, the model that it leaves, and its budgets."""

import json
import re
import signal

import numpy as np
import pytest
from programs import EXAMPLES, ROOT, nlq, nlq_json

A = np.array([[0.95, 0.1], [0, 0.9]])
B = np.array([[0], [0.2]])
HORIZON = 40


def plant(r=1, **more):
    matrices = {"A": A.tolist(), "B": B.tolist(), "time": "discrete", "dt": 2, "Q": 1, "R": r}
    names = {"name": "no: #1", "states": ["on", "null"], "actions": ["part0"]}
    return json.dumps(matrices | names | {"horizon": HORIZON, "initial_state": {"box": 1}} | more)


RIG = plant(replayable=False, noise_std=0.02, action_limit=5)


def learn(server, out, *flags, **options):
    return nlq("learn", server.address, "--out", out, *flags, **options)


def policy(run):
    return json.loads((run / "policy.json").read_text())


def steps(run):
    return policy(run)["plant_steps"]


def gap(run, r=1, a=A):
    """How far the linear gains are from the Riccati equation's, in cost from unit starts."""
    gains = np.array(policy(run)["K1"])
    best = cost = np.zeros((2, 2))
    for _ in range(500):
        k = B.T @ best @ a / (r + B.T @ best @ B)
        best = np.eye(2) + a.T @ best @ (a - B @ k)
        cost = np.eye(2) + r * gains.T @ gains + (a - B @ gains).T @ cost @ (a - B @ gains)
    return np.trace(cost) / np.trace(best) - 1


def spent(server):
    """The steps and the episodes, by the server's count."""
    server.process.send_signal(signal.SIGTERM)
    output = server.process.communicate(timeout=30)[0]
    return tuple(map(int, re.search(r"served (\d+) steps in (\d+) episodes", output).groups()))


@pytest.mark.parametrize(
    "text",
    [plant(), "pendulum", plant(outputs=["on"], Q=[1, 0]), ROOT / "tests/data/forms/turret.yaml"],
    ids=["linear", "sine", "hidden", "angle"],
)
def test_the_model_file_costs_what_the_plant_does(serve, tmp_path, text):
    server = serve(text)
    learn(server, tmp_path / "run", "--max-steps", 3000)
    model = serve(tmp_path / "run/model.yaml")
    true, fitted = (
        nlq_json("evaluate", on.address, tmp_path / "run/policy.json", "--episodes", 20_000)
        for on in (server, model)
    )
    # The spread of the starts is known only from a few dozen draws.
    assert fitted["mean_cost"] == pytest.approx(true["mean_cost"], rel=0.3)


def test_an_earlier_run_saves_steps_and_its_costs_do_not_count(serve, tmp_path):
    learn(serve(plant()), tmp_path / "first")
    learn(serve(plant(r=0.02)), tmp_path / "second", "--data", tmp_path / "first")
    assert gap(tmp_path / "first", r=0.02) > 0.1
    assert gap(tmp_path / "second", r=0.02) < 0.002
    assert 2 * steps(tmp_path / "second") <= steps(tmp_path / "first")
    done = learn(serve("pendulum"), tmp_path / "third", "--data", tmp_path / "first", status=2)
    assert "other outputs" in done.stderr


@pytest.mark.parametrize("name", ["laplacian", "springs"])
def test_new_weights_take_half_the_steps_and_lose_nothing(serve, tmp_path, name):
    learn(serve(name), tmp_path / "first")
    text = (EXAMPLES / f"{name}.yaml").read_text()
    server = serve(re.sub(r"(?m)^R: .*", "R: 5", text))
    learn(server, tmp_path / "afresh")
    learn(server, tmp_path / "second", "--data", tmp_path / "first")
    assert 2 * steps(tmp_path / "second") <= steps(tmp_path / "afresh")
    first, afresh, second = (
        nlq_json("evaluate", server.address, tmp_path / run / "policy.json")["mean_cost"]
        for run in ("first", "afresh", "second")
    )
    assert second < 1.001 * afresh < first


def test_an_earlier_run_is_left_out_if_the_dynamics_have_changed(serve, tmp_path):
    other = A + np.diag([0.1, 0])
    learn(serve(plant()), tmp_path / "first")
    done = learn(serve(plant(A=other.tolist())), tmp_path / "second", "--data", tmp_path / "first")
    assert "dynamics have changed" in done.stdout
    assert gap(tmp_path / "second", a=other) < 0.002 < gap(tmp_path / "first", a=other)


def test_an_earlier_runs_starts_are_not_taken_for_new_ones(serve, tmp_path):
    learn(serve(plant()), tmp_path / "first")
    server = serve(plant(initial_state={"box": 0.1}))
    done = learn(server, tmp_path / "second", "--data", tmp_path / "first")
    assert "dynamics have changed" not in done.stdout
    true, fitted = (
        nlq_json("evaluate", on.address, tmp_path / "second/policy.json")["mean_cost"]
        for on in (server, serve(tmp_path / "second/model.yaml"))
    )
    assert fitted == pytest.approx(true, rel=0.3)


def test_a_weak_action_is_pushed_until_it_holds_an_unstable_rig(serve, tmp_path):
    a, b, noise = 1.1, 1e-3, 0.03
    matrices = {"A": a, "B": b, "Q": 1, "R": 1, "noise_std": noise, "horizon": 100}
    server = serve(json.dumps(matrices | {"initial_state": {"box": noise}, "replayable": False}))
    learn(server, tmp_path / "run")
    # So dear an action does best to mirror the pole, to 1 / a.
    assert a - b * policy(tmp_path / "run")["K1"][0][0] == pytest.approx(1 / a, abs=0.04)


def test_a_log_is_fitted_with_the_rigs_own_steps(serve, tmp_path):
    random = np.random.default_rng(0)
    x, rows = np.zeros(2), ["on,null,part0"]
    for u in random.uniform(-2, 2, (3000, 1)):
        rows.append(f"{x[0]},{x[1]},{u[0]}")
        x = A @ x + B @ u + 0.02 * random.standard_normal(2)
    (tmp_path / "log.csv").write_text("\n".join(rows))
    done = learn(serve(RIG), tmp_path / "run", "--data", tmp_path / "log.csv")
    assert "budget: up to about 2001 steps" in done.stderr
    assert policy(tmp_path / "run")["plant_steps"] <= 2500
    assert gap(tmp_path / "run") < 0.01


def test_a_rig_keeps_to_its_time_and_can_be_given_more(serve, tmp_path):
    server = serve(RIG)
    done = learn(server, tmp_path / "run", "--max-time", "30min")
    assert "budget: at most 900 steps (30m of plant time), in up to about 50" in done.stderr
    first = policy(tmp_path / "run")["plant_steps"]
    assert first <= 900
    done = learn(server, tmp_path / "run", "--resume", "--max-time", "20min", status=2)
    assert "unless it is larger" in done.stderr
    learn(server, tmp_path / "run", "--resume", "--max-time", "1h")
    assert 900 < spent(server)[0] <= 1800


@pytest.mark.parametrize("text", [RIG, plant()], ids=["rig", "simulator"])
def test_episodes_are_never_passed(serve, tmp_path, text):
    server = serve(text)
    done = learn(server, tmp_path / "run", "--max-episodes", 2, status=1)
    assert "--max-episodes was spent" in done.stderr
    learn(server, tmp_path / "run", "--resume", "--max-episodes", 60)
    assert 2 < spent(server)[1] <= 60


def test_a_time_needs_a_unit_and_a_sample_time(serve, tmp_path):
    server = serve("A: 0.5\nB: 1\nQ: 1\nR: 1\ninitial_state: {box: 1}")
    assert "its unit" in learn(server, tmp_path / "run", "--max-time", 90, status=2).stderr
    assert "no dt" in learn(server, tmp_path / "run", "--max-time", "2h", status=2).stderr
