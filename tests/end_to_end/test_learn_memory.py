"""Policies with memory, under the flags of nlq learn."""

import json

import pytest
from hidden import NOISY_SENSOR, Hidden
from hidden_plants import Linear
from programs import nlq_json
from runs import gains, history, learn, learning, policy, verdict

# Too high a gain, on the average of the last two readings.
START = {
    "K1": [[0.6]],
    "K2": [[0.6]],
    "basis": ["last"],
    "memory": {"names": ["last"], "terms": [], "update": [[1, 0, 0]], "start": [[1, 0]]},
}


def cost(server, path):
    return nlq_json("evaluate", server.address, path, "--episodes", 4000)["mean_cost"]


def test_none_and_an_empty_basis_give_a_static_linear_policy(serve, tmp_path):
    server, static, free = serve(NOISY_SENSOR), tmp_path / "static", tmp_path / "free"
    learn(server, static, "--memory", "none", "--basis", "")
    learn(server, free)
    assert (policy(static)["format"], policy(static)["basis"]) == (1, [])
    assert "memory" not in policy(static)
    assert policy(free)["format"] == 2
    assert cost(server, free / "policy.json") < 0.95 * cost(server, static / "policy.json")


def test_a_number_limits_the_memory(serve, tmp_path):
    """Two steps of dead time, which take two states to make up for."""
    late = {"a": [[1, 0.5, 0], [0, 0, 1], [0, 0, 0]], "b": [0, 0, 1], "c": [[1, 0, 0]], "r": 0.01}
    late |= {"q": [1, 0, 0], "noise": [0.1, 0, 0], "sensors": [0.001]}
    server, costs = Hidden(Linear, **late).served(serve), []
    for most in (1, 2):
        out = tmp_path / str(most)
        learn(server, out, "--memory", most)
        assert len(policy(out)["memory"]["names"]) == most
        costs.append(cost(server, out / "policy.json"))
    assert costs[1] < costs[0]


@pytest.mark.parametrize("method", ["guided", "paper", "two-point"])
def test_a_start_with_memory_is_improved(serve, tmp_path, method):
    server, start, out = serve(NOISY_SENSOR), tmp_path / "start.json", tmp_path / "run"
    start.write_text(json.dumps(START))
    learn(server, out, "--method", method, "--start", start)
    assert gains(history(out)[0]) == gains(START)
    assert verdict(out) in ("converged", "works")
    assert policy(out)["format"] == 2
    if method != "guided":
        assert policy(out)["memory"] == START["memory"]
    assert cost(server, out / "policy.json") < 0.97 * cost(server, start)


def test_a_killed_run_resumes_to_the_same_memory(serve, tmp_path):
    server, out, unbroken = serve(NOISY_SENSOR), tmp_path / "run", tmp_path / "unbroken"
    learn(server, unbroken)
    with learning(server, out, lines=4) as run:
        run.kill()
    assert verdict(out) == "untried"
    learn(server, out, "--resume")
    assert "another --memory" in learn(server, out, "--resume", "--memory", 3, status=2).stderr
    assert policy(out) == policy(unbroken)
    assert history(out) == history(unbroken)
    assert history(out)[-1]["memory"] == policy(out)["memory"]
