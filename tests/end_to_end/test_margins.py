"""The margins that learn gives a loop, against a search over all gains of a small plant."""

import json
import re

import numpy as np
import pytest
from programs import nlq, nlq_json
from runs import gains, learn, policy, summary, verdict
from test_pid import SETTINGS

HORIZON = 60
A, B = np.array([[1, 0.05], [0.5, 1]]), np.array([0, 0.05])


def pendulum(weight):
    """Upright and linear. The dearer its action, the nearer its gain margin falls to 6 dB."""
    keys = {"A": A.tolist(), "B": B[:, None].tolist(), "Q": [1, 0.01], "R": weight}
    return json.dumps(keys | {"horizon": HORIZON, "initial_state": {"gaussian": 1}})


def costs(candidates, weight):
    """The expected cost of each row of gains."""
    loops = A - B[:, None] * candidates[:, None]
    step = np.diag([1, 0.01]) + weight * candidates[:, :, None] * candidates[:, None]
    value = np.zeros_like(step)
    for _ in range(HORIZON):
        value = step + loops.transpose(0, 2, 1) @ value @ loops
    return np.trace(value, axis1=1, axis2=2)


def tolerate(candidates, factors):
    """Whether each row of gains is stable under all these complex factors."""
    loops = A - np.multiply.outer(factors, B[:, None] * candidates[:, None])
    return abs(np.linalg.eigvals(loops)).max(axis=(0, 2)) < 1


def changes(gain_db=0, phase_deg=0):
    both_ways = np.linspace(-1, 1, 5)
    return np.r_[10 ** (both_ways * gain_db / 20), np.exp(1j * both_ways * np.radians(phase_deg))]


GRID = np.stack(np.meshgrid(np.geomspace(12, 80, 90), np.geomspace(3, 20, 90)), -1).reshape(-1, 2)


@pytest.mark.parametrize(
    ("flag", "margin"), [("--gain-margin", {"gain_db": 10}), ("--phase-margin", {"phase_deg": 62})]
)
def test_a_required_margin_is_met_at_the_least_price(serve, tmp_path, flag, margin):
    done = learn(serve(pendulum(1)), tmp_path, flag, *margin.values())
    learned = np.array([gains(policy(tmp_path))])
    assert tolerate(learned, changes(**margin))
    everywhere, (cost,) = costs(GRID, 1), costs(learned, 1)
    # The design leaves 0.5% of the margin to spare.
    spare = changes(**{key: 1.01 * value for key, value in margin.items()})
    assert cost < 1.002 * everywhere[tolerate(GRID, spare)].min()
    price = float(re.search(r"cost (\S+)% more", done.stdout)[1]) / 100
    assert price > 0.01
    assert price == pytest.approx(cost / everywhere.min() - 1, rel=0.1)
    assert verdict(tmp_path) == "works"
    assert policy(tmp_path)["verdict"]["gap_bound"] > 0.9 * (1 - everywhere.min() / cost)


def test_the_usual_margins_are_bought_only_within_half_the_tolerance(serve, tmp_path):
    server = serve(pendulum(1))
    learn(server, tmp_path / "cheapest", "--tolerance", 0.02, "--gain-margin", 0)
    done = learn(server, tmp_path / "sturdy", "--tolerance", 0.02)
    learn(server, tmp_path / "strict")
    found = {run.name: np.array([gains(policy(run))]) for run in tmp_path.glob("[cs]*")}
    assert not tolerate(found["cheapest"], changes(6))
    assert tolerate(found["sturdy"], changes(6, 30))
    assert not tolerate(found["strict"], changes(6))
    assert costs(found["strict"], 1) < 1.001 * costs(GRID, 1).min()
    assert costs(found["sturdy"], 1) < 1.01 * costs(found["cheapest"], 1)
    assert verdict(tmp_path / "sturdy") == "converged"
    shown = float(re.match(r"gain (\S+) dB", summary(done.stdout)["margins"])[1])
    assert shown == pytest.approx(nlq_json("analyze", tmp_path / "sturdy")["gain_margin_db"], 0.01)


def test_a_margin_out_of_reach_gives_the_best_there_is(serve, tmp_path):
    """Gains from 1 to 3 are stable, so the widest margin is sqrt(3) to either side."""
    server = serve("{A: 2, B: 1, Q: 1, R: 1, horizon: 30, initial_state: {box: 1}}")
    done = learn(server, tmp_path, "--gain-margin", 12)
    reason = policy(tmp_path)["verdict"]["reason"]
    assert summary(done.stdout)["verdict"] == f"works: {reason}"
    best = re.search(r"12 dB can't be met: the nearest found has (\S+) dB", reason)[1]
    assert float(best) == pytest.approx(10 * np.log10(3), rel=0.03)


def test_a_cheaper_start_does_not_replace_a_policy_with_the_required_margin(serve, tmp_path):
    server = serve(pendulum(1))
    learn(server, tmp_path / "a")
    learn(server, tmp_path / "b", "--start", tmp_path / "a/policy.json", "--gain-margin", 10)
    assert tolerate(np.array([gains(policy(tmp_path / "b"))]), changes(10))


def test_a_controller_with_memory_gets_its_margins_too(serve, tmp_path):
    keys = json.loads(pendulum(1)) | {"outputs": ["x0"], "measurement_noise_std": 0.01}
    learn(serve(json.dumps(keys)), tmp_path, "--phase-margin", 45, "--tolerance", 0.01)
    assert "memory" in policy(tmp_path)
    assert 45 <= nlq_json("analyze", tmp_path)["phase_margin_deg"] < 46


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--gain-margin", -1], "--gain-margin: expected dB from 0"),
        (["--phase-margin", 180], "--phase-margin: expected degrees"),
        (["--phase-margin", 40, "--method", "lqr"], "it is for guided"),
    ],
)
def test_a_margin_that_makes_no_sense_is_refused(tmp_path, flags, complaint):
    done = nlq("learn", f"unix:{tmp_path}/none", "--out", tmp_path, *flags, status=2)
    assert complaint in done.stderr


def test_a_pid_controller_keeps_its_form_and_states_its_new_settings(serve, tmp_path):
    server = serve("{A: 0.9, B: 0.5, Q: 1, R: 0.01, horizon: 30, initial_state: {box: 1}}")
    done = learn(server, tmp_path, "--structure", "pid", "--gain-margin", 15)
    kp, ti, td, tf = map(float, SETTINGS.search(done.stdout).groups())
    kd = kp * td / (1 + tf)
    assert gains(policy(tmp_path)) == pytest.approx([kp + kd, kp / ti, -kd], rel=2e-3)
    # The stated controller, against the plant at the highest frequency.
    loop = (kp - kp / ti / 2 + 2 * kp * td / (1 + 2 * tf)) * 0.5 / 1.9
    assert -20 * np.log10(loop) > 15
    assert 15 <= nlq_json("analyze", tmp_path)["gain_margin_db"] < 16
