"""The plants of tests/data/verdicts, held to what its README says."""

import json
import re

import numpy as np
import pytest
from programs import ROOT, nlq, nlq_json
from python_plants import ENV
from runs import learn, policy, summary, verdict

CASES = ROOT / "tests/data/verdicts"
EXPECTED = json.loads((CASES / "expected.json").read_text())
EPISODES = 20_000


def evaluate(server, out, name):
    """The share of episodes lost, and the mean cost of the rest."""
    # Those of a class that isn't vectorised are slow, and hardly differ.
    episodes = {"fixed-start": 2, "starts-at-rest": 2, "own-integrator": 1000}.get(name, EPISODES)
    flags = ["--episodes", episodes] + ["--horizon", 100] * (name == "slow-mode")
    found = nlq_json("evaluate", server.address, out / "policy.json", *flags, status=None)
    return (found["terminated"] + found["diverged"]) / episodes, found


@pytest.mark.parametrize("name", EXPECTED)
def test_the_verdict_is_true(serve, tmp_path, name):
    expected, server = EXPECTED[name], serve(CASES / f"{name}.yaml", env=ENV)
    done = learn(server, tmp_path, status=expected.get("exit"))
    stated, fails = policy(tmp_path)["verdict"], verdict(tmp_path) == "fails"
    assert done.returncode == fails
    assert verdict(tmp_path) != "untried"
    assert re.match(rf"verdict +{stated['status']}: {re.escape(stated['reason'])}\n", done.stdout)
    nlq("export", tmp_path / "policy.json", "--to", "c", status=int(fails))
    assert "can't be stabilised" not in done.stdout + done.stderr
    assert re.search(expected.get("says", ""), done.stdout)

    lost, found = evaluate(server, tmp_path, name)
    assert lost <= expected.get("lost", 1)
    assert fails or lost <= 0.02
    if "cost" in expected and not fails:
        # The best known cost is a mean of EPISODES too, given to three digits.
        error = found["standard_error"] * np.sqrt(1 + found["episodes"] / EPISODES)
        if found["episodes"] == EPISODES:
            assert found["mean_cost"] <= 1.03 * expected["cost"]
        claim = min(0.03, 1 if stated["gap_bound"] is None else stated["gap_bound"] + 2e-3)
        assert found["mean_cost"] - 3 * error <= (1 + claim) * expected["cost"]
    if "K1" in expected:
        best = np.array(expected["K1"])
        assert np.abs(policy(tmp_path)["K1"] - best).max() <= 0.02 * np.abs(best).max()

    notes = summary(done.stdout).get("note", "")
    assert ("recover from disturbances" in notes) == (name == "starts-at-rest")
