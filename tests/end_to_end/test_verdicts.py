"""What a run says of its policy, wherever it says it."""

import json
import re
import signal
import types

import numpy as np
import pytest
from programs import nlq
from runs import gains, history, learn, learning, policy, summary, verdict
from watching import cpu_ticks, eventually

SCALAR = "{A: 1.2, B: 1, Q: 1, R: 1, horizon: 30, initial_state: {box: 1}"


def export(out, *flags, language="c", **options):
    return nlq("export", out / "policy.json", "--to", language, *flags, **options)


@pytest.mark.parametrize(
    ("status", "keys", "flags"),
    [
        ("converged", "", []),
        ("works", "", ["--method", "two-point", "--iterations", 2]),
        ("untried", "", ["--method", "two-point", "--max-steps", 300]),
        ("fails", ", action_limit: 0.1", []),
    ],
)
def test_every_output_carries_the_verdict(serve, tmp_path, status, keys, flags):
    fails = status == "fails"
    done = learn(serve(SCALAR + keys + "}"), tmp_path, *flags, status=int(fails))
    stated = policy(tmp_path)["verdict"]
    assert stated["status"] == status
    assert (stated["gap_bound"] is None) == (status != "converged")
    line = f"{status}: {stated['reason']}"
    assert done.stdout.splitlines()[0].split(maxsplit=1) == ["verdict", line]
    assert line in (tmp_path / "report.html").read_text()
    if fails:
        refusal = export(tmp_path, status=1)
        assert (refusal.stdout, "--force" in refusal.stderr) == ("", True)
    for language in ("c", "python"):
        source = export(tmp_path, *["--force"] * fails, language=language)
        assert f"Verdict: {status}" in source.stdout
        doubtful = status in ("untried", "fails")
        assert ("WARNING" in source.stdout) == ("warning" in source.stderr) == doubtful


def exact_cost(gain, pole, sensor):
    """Of x' = pole x + u + w, with u = -gain (x + v), for each gain."""
    variance, cost = 1, 0
    for _ in range(30):
        cost += variance + gain**2 * (variance + sensor**2)
        variance = (pole - gain) ** 2 * variance + (gain * sensor) ** 2 + 0.3**2
    return cost


@pytest.mark.parametrize("replayable", [True, False])
@pytest.mark.parametrize(("pole", "sensor"), [(1.2, 0), (0.95, 0.5)])
def test_a_stated_gap_is_not_exceeded(serve, tmp_path, pole, sensor, replayable):
    plant = {"A": pole, "B": 1, "Q": 1, "R": 1, "horizon": 30, "initial_state": {"gaussian": 1}}
    plant |= {"noise_std": 0.3, "measurement_noise_std": sensor, "replayable": replayable}
    learn(serve(json.dumps(plant)), tmp_path, "--memory", "none", "--basis", "")
    (gain,) = gains(policy(tmp_path))
    least = exact_cost(np.linspace(0, 2, 20_001), pole, sensor).min()
    gap, bound = (
        1 - least / exact_cost(gain, pole, sensor),
        policy(tmp_path)["verdict"]["gap_bound"],
    )
    assert gap < (0.05 if bound is None else max(bound, 1e-3))
    assert (verdict(tmp_path) == "converged") == (bound is not None and bound <= 1e-3)


def test_no_claim_outlives_a_policy_that_gave_way_to_the_start(serve, tmp_path):
    """Over so short a horizon, the cheapest policy lets the state grow."""
    server = serve("{A: 1.05, B: 1, Q: 0.001, R: 1, horizon: 5, initial_state: {box: 1}}")
    start, out = tmp_path / "start.json", tmp_path / "run"
    start.write_text('{"K1": [[0.3]]}')
    done = learn(server, out, "--method", "two-point", "--start", start)
    assert gains(policy(out)) == [0.3]
    assert "the start is kept" in done.stdout
    assert (verdict(out), policy(out)["verdict"]["gap_bound"]) == ("works", None)
    assert not re.search("converged|within|lower cost", done.stdout)


def test_cost_spent_on_holding_is_not_claimed_as_converged(serve, tmp_path):
    server = serve("{A: 1.05, B: 1, Q: 0.001, R: 1, horizon: 5, initial_state: {box: 1}}")
    done = learn(server, tmp_path, "--basis", "")
    assert gains(policy(tmp_path))[0] >= 0.05
    assert "the horizon is too short" in done.stdout
    assert (verdict(tmp_path), policy(tmp_path)["verdict"]["gap_bound"]) == ("works", None)


def test_final_errors_dont_cancel_and_cover_what_the_cost_sees(serve, tmp_path):
    """`stuck` keeps its start, which is uniform within 3, and `unseen` costs nothing."""
    server = serve("""{states: [x, stuck, unseen], next: [x + u0, stuck, 0.5*unseen], R: 1,
                       Q: [1, 1, 0], horizon: 30, initial_state: {box: [1, 3, 1]}}""")
    lines = summary(learn(server, tmp_path).stdout)
    found = re.findall(r"(\w+) (\S+) \(worst (\S+)\)", lines["final error"])
    errors = {name: (float(typical), float(worst)) for name, typical, worst in found}
    assert set(errors) == {"x", "stuck"}
    assert errors["x"][1] < 0.01
    # The median of N sizes has a standard error of 1.5 / sqrt(N).
    episodes = int(re.search(r"typical of (\d+)", lines["final error"])[1])
    assert errors["stuck"][0] == pytest.approx(1.5, abs=0.05 + 4.5 / np.sqrt(episodes))
    assert errors["stuck"][0] < errors["stuck"][1] <= 3
    assert "stuck isn't regulated" in lines["note"]
    assert "x isn't regulated" not in lines["note"]


def test_sigterm_abandons_a_long_optimisation_and_leaves_the_policy_untried(serve, tmp_path):
    server = serve("sine16")
    with learning(server, tmp_path, "--horizon", 5000, "--tolerance", 1e-6, lines=1) as run:
        # Once the learner has worked for a while, with the plant idle, it is in the model.
        learner, since = types.SimpleNamespace(process=run), {}

        def is_deep_in_the_model():
            now = cpu_ticks(learner)
            return now > since.setdefault((cpu_ticks(server), len(history(tmp_path))), now) + 20

        eventually(is_deep_in_the_model)
        before = history(tmp_path)
        run.send_signal(signal.SIGTERM)
        said = run.communicate(timeout=20)[0]
    assert run.returncode == 0
    *iterates, result = history(tmp_path)
    assert iterates == before
    assert result.get("cost") is None
    assert summary(said)["verdict"].startswith("untried: interrupted")
    assert summary(said)["cost"] == "not measured on the plant"
    assert verdict(tmp_path) == "untried"
    source = export(tmp_path)
    assert "untried" in source.stderr
    assert "WARNING" in source.stdout
