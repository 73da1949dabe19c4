"""Policies with memory, in the commands that run them and in exported source."""

import functools
import json

import numpy as np
import pytest
from exports import c_library, call_c, python_module, simulate, write_policy
from faulty import FaultyServer
from programs import nlq, nlq_json

SIGNALS = {
    "states": ["x", "z"],
    "actions": ["u", "v"],
    "setpoint": [1, -0.5],
    "trim": [0.2, 0],
    "action_limit": {"min": [-0.5, None], "max": [0.6, None]},
}
PLANT = SIGNALS | {"A": [[0.8, 0.1], [0, 0.7]], "B": [[0.2, 0], [0, 0.1]], "Q": 1, "R": 1}
PLANT |= {"horizon": 30, "noise_std": 0.3, "initial_state": {"box": 2}}
# Two loops that share no memory, behind functions like nlq_control.
TWO_LOOPS = """
static nlq_memory loops[2] = {{{7.0}, 1}, {{7.0}, 1}};
void begin(void);
void step(int loop, const double *x, double *u);
void begin(void) { nlq_start(loops), nlq_start(loops + 1); }
void step(int loop, const double *x, double *u) { nlq_step(loops + loop, x, u); }
"""


@pytest.fixture
def policy(tmp_path):
    rng = np.random.default_rng(1)
    memory = {
        "names": ["memory", "int", "ζ"],
        "terms": ["tanh(u*x - ζ)", "1"],
        "update": rng.uniform(-0.3, 0.3, (3, 9)).tolist(),
        "start": rng.normal(size=(3, 3)).tolist(),
    }
    gains = {"K1": rng.normal(size=(2, 2)).tolist(), "K2": rng.normal(size=(2, 3)).tolist()}
    basis = ["memory", "int", "sin(z*ζ)"]
    return write_policy(tmp_path / "p.json", **SIGNALS, **gains, basis=basis, memory=memory)


def by_numpy(policy, outputs):
    """The applied actions along one episode, from the manual's equations."""
    keys = json.loads(policy.read_text())
    errors = outputs - keys["setpoint"]
    z = np.array(keys["memory"]["start"]) @ [*errors[0], 1]
    actions = []
    for y, error in zip(outputs, errors, strict=True):
        u = keys["trim"] - keys["K1"] @ error - keys["K2"] @ np.r_[z[:2], np.sin(y[1] * z[2])]
        u[0] = np.clip(u[0], -0.5, 0.6)
        drivers = np.r_[error, z, u - keys["trim"], np.tanh(u[0] * y[0] - z[2]), 1]
        z = keys["memory"]["update"] @ drivers
        actions.append(u)
    return np.array(actions)


def columns(rows, names):
    """Episode by step by name."""
    table = np.array([[float(row[name]) for name in names] for row in rows])
    return table.reshape(int(rows[-1]["episode"]) + 1, -1, len(names))


def test_simulate_follows_the_equations_by_either_call(serve, policy):
    server = serve(json.dumps(PLANT))
    rows = simulate(server, policy, "--episodes", 40, "--via", "rollout")
    assert rows == simulate(server, policy, "--episodes", 40, "--via", "step")
    actions = columns(rows, "uv")
    assert (actions[..., 0].min(), actions[..., 0].max()) == (-0.5, 0.6)
    expected = [by_numpy(policy, outputs) for outputs in columns(rows, "xz")]
    np.testing.assert_allclose(actions, expected, atol=1e-12, rtol=0)


def test_both_exports_follow_the_equations_and_start_afresh(policy):
    episodes = np.random.default_rng(2).normal(size=(2, 30, 2))
    expected = np.array([by_numpy(policy, outputs) for outputs in episodes])
    assert (expected[..., 0].min(), expected[..., 0].max()) == (-0.5, 0.6)
    c, python = c_library(policy, shim=TWO_LOOPS), python_module(policy)

    for control, reset in [
        (functools.partial(call_c, c.nlq_control, 2), c.nlq_reset),
        (python["control"], python["reset"]),
    ]:
        for outputs, actions in zip(episodes, expected, strict=True):
            np.testing.assert_allclose([control(y) for y in outputs], actions, atol=1e-12, rtol=0)
            reset()

    c.begin()
    for loops in (
        [functools.partial(call_c, functools.partial(c.step, e), 2) for e in range(2)],
        [python["Controller"]().control for _ in range(2)],
    ):
        in_turn = [[loops[e](episodes[e, t]) for e in range(2)] for t in range(30)]
        np.testing.assert_allclose(in_turn, expected.swapaxes(0, 1), atol=1e-12, rtol=0)


def test_evaluate_gives_the_mean_and_the_worst_tenth_of_those_episodes(serve, policy):
    server = serve(json.dumps(PLANT))
    costs = columns(simulate(server, policy, "--episodes", 45), ["cost"]).sum(axis=(1, 2))
    worst = np.sort(costs)[-5:].mean()
    command = ["evaluate", server.address, policy, "--episodes", 45]
    result = nlq_json(*command)
    assert result["mean_cost"] == pytest.approx(costs.mean(), rel=1e-12)
    assert result["worst_tenth_cost"] == pytest.approx(worst, rel=1e-12)
    assert f"worst tenth  {worst:.6g}\n" in nlq(*command).stdout


def test_an_integrator_removes_a_constant_load(serve, tmp_path):
    server = serve("{states: [y], next: [0.5*y + u0 + 3], Q: 1, R: 1, initial_state: {box: 1}}")
    memory = {"names": ["sum"], "update": [[1, 1, 0]]}
    policy = write_policy(tmp_path / "p.json", K1=0.5, K2=0.25, basis=["sum"], memory=memory)
    # Both poles are at 1/2, so nothing of the start is left.
    last = simulate(server, policy, "--horizon", 100)[-1]
    assert (float(last["y"]), float(last["u0"])) == pytest.approx((0, -3), abs=1e-12)


@pytest.mark.parametrize("via", ["rollout", "step"])
def test_bench_runs_the_memory(serve, tmp_path, via):
    server = serve("{A: 0, B: 1, Q: 1, R: 1, horizon: 60, initial_state: {box: 1}}")
    for growth in 0.5, 2:
        memory = {"names": ["z"], "update": [[0, growth, 0]], "start": [[0, 1]]}
        policy = write_policy(tmp_path / "p.json", K1=0, K2=1, basis=["z"], memory=memory)
        result = nlq_json("bench", server.address, policy, "--seconds", 0.01, "--via", via)
        assert result["ended_early"] == (result["episodes"] if growth > 1 else 0)


def test_a_server_without_has_memory_is_driven_over_step(tmp_path):
    memory = {"names": ["z"], "update": [[0, 0, 0.5, 0, 0]], "start": [[0, 0, 1]]}
    keys = {"K1": [[0, 0], [0, 0]], "K2": [[1], [0]], "basis": ["z"], "memory": memory}
    with FaultyServer(tmp_path) as server:
        server.misbehave("")
        assert not nlq_json("describe", server.address)["has_memory"]
        rows = simulate(server, write_policy(tmp_path / "p.json", **keys), "--horizon", 3)
    assert [float(row["u"]) for row in rows] == [1, 1.5, 1.75]
