"""--method lqr, on plants that trip Riccati solvers. The expected gains are SciPy's."""

import json

import pytest
from programs import EXAMPLES, ROOT
from runs import gains, history, learn, policy, verdict

CASES = ROOT / "tests/data/riccati"
# Gains are compared in units of each state's starting range.
RANGES = {"mixed-units": [1e-5, 1e4]}


def assert_expected_gains(name, out):
    expected = json.loads((CASES / f"{name}.expected.json").read_text())
    expected.setdefault("K2", [[]] * len(expected["K1"]))
    wanted, found = gains(expected), gains(policy(out))
    ranges = RANGES.get(name, [1] * len(wanted))
    wanted, found = ([k * r for k, r in zip(ks, ranges, strict=True)] for ks in (wanted, found))
    assert found == pytest.approx(wanted, abs=1e-6 * max(1, *map(abs, wanted)))


@pytest.mark.parametrize("name", sorted(p.name.split(".")[0] for p in CASES.glob("*.json")))
def test_gives_the_expected_gains(serve, tmp_path, name):
    learn(serve(CASES / f"{name}.yaml"), tmp_path / "run", "--method", "lqr")
    assert_expected_gains(name, tmp_path / "run")


def test_one_episode_at_a_time_with_no_replay(serve, tmp_path):
    text = (CASES / "mixed-units.yaml").read_text() + "replayable: false\nmax_episodes: 1\n"
    learn(serve(text), tmp_path / "run", "--method", "lqr", "--via", "step")
    assert_expected_gains("mixed-units", tmp_path / "run")


@pytest.mark.parametrize("method", ["lqr", "guided"])
def test_an_unreachable_unstable_mode_is_named(serve, tmp_path, method):
    done = learn(serve(CASES / "unstabilisable.yaml"), tmp_path, "--method", method, status=1)
    assert "can't be stabilised" in done.stderr
    assert "--start" in done.stderr


@pytest.mark.parametrize("method", ["lqr", "guided"])
def test_noise_leaves_an_unreachable_mode_unproven_but_fails(serve, tmp_path, method):
    text = (CASES / "unstabilisable.yaml").read_text() + "noise_std: 0.1\nreplayable: false"
    done = learn(serve(text), tmp_path, "--method", method, status=1)
    assert "can't be stabilised" not in done.stdout + done.stderr
    assert verdict(tmp_path) == "fails"


def misleading_cartpole():
    """Its basis takes over the linear part of gravity, so A alone looks stable."""
    text = (EXAMPLES / "cartpole.yaml").read_text()
    return text.replace('"sin(theta) - theta"', '"30*sin(theta)"')


def test_an_unstable_k_lin_is_reported_and_other_methods_start_elsewhere(serve, tmp_path):
    # Without a limit the fallen pole would swing for ever, which is bounded.
    server = serve(misleading_cartpole() + "state_limit: [null, null, 2, null]")
    done = learn(server, tmp_path / "lqr", "--method", "lqr", status=1)
    assert "K^lin is unstable" in done.stdout + done.stderr
    learn(server, tmp_path / "other", "--method", "two-point", "--iterations", 1)
    assert gains(history(tmp_path / "other")[0]) != gains(policy(tmp_path / "lqr"))


def test_a_pole_that_falls_and_hangs_fails_though_it_is_bounded(serve, tmp_path):
    done = learn(serve(misleading_cartpole()), tmp_path, "--method", "lqr", status=1)
    assert "theta isn't regulated" in done.stdout
