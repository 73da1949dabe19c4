import json
import math
import os
import pty
import re
import shlex
import subprocess

import pytest
from faulty import FaultyServer
from programs import BIN, ROOT, nlq, nlq_json
from runs import files, gains, history, learn, learning, policy, verdict

SHORT = ["--method", "two-point", "--iterations", 5]
METHODS = ["guided", "lqr", "paper", "two-point"]
SCALAR = "{A: [[1.2]], B: [[1]], Q: 1, R: 1, horizon: 30, initial_state: {box: 1}}"


def cost(server, folder, line):
    path = folder / "candidate.json"
    path.write_text(json.dumps({key: line[key] for key in ("K1", "K2")}))
    return nlq_json("evaluate", server.address, path, "--episodes", 4000, "--seed", 99)["mean_cost"]


def write_start(folder, **content):
    path = folder / "start.json"
    path.write_text(json.dumps(content))
    return path


def test_lqr_gives_the_riccati_gain(serve, tmp_path):
    learn(serve(SCALAR), tmp_path / "run", "--method", "lqr")
    value = (1.44 + math.sqrt(1.44**2 + 4)) / 2
    assert gains(policy(tmp_path / "run")) == pytest.approx([1.2 * value / (1 + value)], 1e-7)
    assert verdict(tmp_path / "run") in ("works", "converged")


def test_lqr_is_set_against_a_given_start_and_kept_even_if_worse(serve, tmp_path):
    server, best = serve("pendulum"), ROOT / "tests/bench/steps/best/pendulum.json"
    learn(server, tmp_path / "plain", "--method", "lqr")
    done = learn(server, tmp_path / "run", "--method", "lqr", "--start", best)
    assert "higher cost" in done.stdout
    start, *_, result = history(tmp_path / "run")
    assert gains(start) == gains(json.loads(best.read_text())) != gains(result)


def test_rounding_is_not_reported_as_a_gain(serve, tmp_path):
    server = serve(SCALAR)
    learn(server, tmp_path / "first", "--method", "lqr")
    start = write_start(tmp_path, K1=gains(policy(tmp_path / "first"))[0] * (1 + 1e-8))
    assert (
        "to rounding" in learn(server, tmp_path / "run", "--method", "lqr", "--start", start).stdout
    )


def test_a_plant_that_cant_be_stabilised_exits_1_with_no_policy(serve, tmp_path):
    server = serve(SCALAR.replace("B: [[1]]", "B: [[0]]"))
    done = learn(server, tmp_path / "run", "--method", "lqr", status=1)
    assert "stabilis" in done.stderr
    assert "--resume" not in done.stderr
    assert not (tmp_path / "run/policy.json").exists()


@pytest.mark.parametrize("method", ["paper", "two-point"])
def test_defaults_improve_on_the_start_and_count_every_step(serve, tmp_path, method):
    server, out = serve("paper3"), tmp_path / "run"
    done = learn(server, out, "--method", method)
    lines = history(out)
    assert lines[-1]["plant_steps"] == policy(out)["plant_steps"] == server.stop()
    assert [line["iteration"] for line in lines] == [*range(201), 200]
    assert gains(lines[-1]) == gains(policy(out))
    for part in ("finished 200 iterations", "±", "lower cost", f"{lines[-1]['plant_steps']:,}"):
        assert part in done.stdout
    assert "\x1b" not in done.stderr

    server = serve("paper3")
    assert cost(server, tmp_path, lines[-1]) < 0.97 * cost(server, tmp_path, lines[0])


@pytest.mark.parametrize("method", ["paper", "two-point"])
def test_defaults_hold_in_any_units(serve, tmp_path, method):
    server = serve("""
        {A: [[1.01, 2e-10], [3e6, 0.95]], B: [[0], [40]], Q: [1e10, 1e-8], R: 1e-4,
         horizon: 50, initial_state: {box: [1e-5, 1e4]}}""")
    learn(server, tmp_path / "lqr", "--method", "lqr")
    best = policy(tmp_path / "lqr")
    detuned = {"K1": [[gain / 2 for gain in best["K1"][0]]], "K2": [[]]}
    learn(server, tmp_path / "run", "--method", method, "--start", write_start(tmp_path, **detuned))
    least = cost(server, tmp_path, best)
    assert cost(server, tmp_path, detuned) > 1.1 * least
    assert cost(server, tmp_path, policy(tmp_path / "run")) < 1.02 * least


def test_a_seed_gives_one_policy_over_step_and_rollout(serve, tmp_path):
    server = serve("paper3")
    learn(server, tmp_path / "rollout", *SHORT, "--seed", 4)
    learn(server, tmp_path / "step", *SHORT, "--seed", 4, "--via", "step")
    learn(server, tmp_path / "other", *SHORT, "--seed", 5)
    assert (
        history(tmp_path / "rollout") == history(tmp_path / "step") != history(tmp_path / "other")
    )


def test_given_settings_are_used_as_they_are(serve, tmp_path):
    """With one step an episode costs 1 + k^2, whose two-point slope is 2k at any radius."""
    server = serve("{A: [[0]], B: [[1]], Q: 1, R: 1, initial_state: {sphere: 1}}")
    flags = shlex.split("--rollouts 3 --radius 0.2 --step-size 0.1 --iterations 3 --horizon 1")
    start = write_start(tmp_path, K1=[[0.5]])
    learn(server, tmp_path / "run", "--method", "two-point", "--start", start, *flags)
    iterates = [line["K1"][0][0] for line in history(tmp_path / "run")[:-1]]
    assert iterates == pytest.approx([0.5, 0.4, 0.32, 0.256])


@pytest.mark.parametrize("method", ["lqr", "paper", "two-point"])
@pytest.mark.parametrize("budget", [3, 400, 3000, 30_000])
def test_the_budget_is_never_passed(serve, tmp_path, method, budget):
    server, out = serve("paper3"), tmp_path / "run"
    done = learn(server, out, "--method", method, "--max-steps", budget, status=int(budget == 3))
    if budget == 3:
        assert "--max-steps" in done.stderr
        assert server.stop() <= budget
    else:
        assert policy(out)["plant_steps"] == server.stop() <= budget


@pytest.mark.parametrize("flags", [["--step-size", 1e6], ["--step-size", 1e300], ["--radius", 1e4]])
def test_wild_settings_leave_the_start(serve, tmp_path, flags):
    out = tmp_path / "run"
    done = learn(serve(SCALAR), out, "--method", "paper", "--iterations", 10, *flags)
    assert "try a smaller" in done.stdout
    lines = history(out)
    assert all(math.isfinite(gain) for line in lines for gain in gains(line))
    assert gains(policy(out)) == gains(lines[0])


def test_ending_early_is_not_taken_for_cheap(serve, tmp_path):
    """Each step costs, so the cheapest policy would leave the range at once."""
    server = serve("""
        {A: [[1.1]], B: [[1]], Q: 1, R: 0.1, horizon: 200, noise_std: 0.1, state_limit: 1,
         initial_state: {box: 0.5}}""")
    start = write_start(tmp_path, K1=[[0.15]])
    done = learn(
        server, tmp_path / "run", "--method", "two-point", "--start", start, "--rollouts", 64
    )
    assert re.search(r"gain over start +0 of \d+ episodes end early", done.stdout)
    assert gains(policy(tmp_path / "run"))[0] > 0.2


def test_a_policy_that_doesnt_hold_exits_1(serve, tmp_path):
    start = write_start(tmp_path, K1=[[0.1]])
    flags = ["--start", start, "--radius", 1e-3, "--step-size", 1e-12]
    done = learn(serve(SCALAR), tmp_path / "run", *SHORT, *flags, status=1)
    assert "doesn't stay bounded" in done.stderr
    assert verdict(tmp_path / "run") == "fails"


def test_a_start_that_diverges_exits_1_on_any_budget(serve, tmp_path):
    flags = ["--start", write_start(tmp_path, K1=[[-9]]), "--radius", 1, "--step-size", 1]
    done = learn(serve(SCALAR), tmp_path / "run", *SHORT, *flags, "--max-steps", 70, status=1)
    assert "diverge" in done.stderr


def test_a_start_moves_onto_a_new_basis(serve, tmp_path):
    server, out = serve(SCALAR), tmp_path / "run"
    start = write_start(tmp_path, K1=[[0.8]], K2=[[0.01]], basis=["x0 ^ 3"])
    learn(server, out, *SHORT, "--start", start, "--basis", "sin(x0); x0^3;")
    first = history(out)[0]
    assert gains(first) == [0.8, 0, 0.01]
    assert first["basis"] == policy(out)["basis"] == ["sin(x0)", "x0^3"]
    done = learn(server, tmp_path / "b", *SHORT, "--start", start, "--basis", "sin(x0)", status=2)
    assert "'x0 ^ 3', which --basis lacks" in done.stderr


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("term", ["sqrt(x0)", "log(-1 - x0^2)", "sqrt(0.7 - x0)"])
def test_a_basis_that_isnt_finite_is_named(serve, tmp_path, method, term):
    flags = ["--method", method, "--start", write_start(tmp_path, K1=[[0.8]]), "--basis", term]
    done = learn(serve(SCALAR), tmp_path / "run", *flags, status=1)
    assert f"'{term}' is not finite" in done.stderr


@pytest.mark.parametrize("method", METHODS)
def test_reaching_a_goal_is_no_failure(tmp_path, method):
    with FaultyServer(tmp_path) as server:
        server.misbehave("goal", action_min=[], action_max=[], basis=[], horizon=30)
        flags = ["--iterations", 2, "--rollouts", 8] if method in ("paper", "two-point") else []
        done = learn(server, tmp_path / "run", "--method", method, *flags)
    assert "reaching its goal" in done.stdout
    assert verdict(tmp_path / "run") in ("works", "converged")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--method lqr --radius 1", "--radius has no meaning for --method lqr"),
        ("--method paper --tolerance 0.01", "--tolerance has no meaning"),
        ("--method two-point --basis auto", "--basis auto has no meaning"),
        ("--method paper --rollouts 0", "positive"),
        ("--basis sin(nothing)", "nothing"),
        ("--start missing.json", "missing.json"),
        ("--horizon 2e9", "--horizon"),
        ("--method lqr --horizon 1e7", "too long to record"),
        ("--resume --overwrite", "one or the other"),
    ],
)
def test_bad_flags_cost_no_steps(serve, tmp_path, flags, message):
    server = serve(SCALAR)
    assert message in learn(server, tmp_path / "run", *shlex.split(flags), status=2).stderr
    assert server.stop() == 0


def test_an_earlier_run_is_replaced_only_when_asked(serve, tmp_path):
    server, out = serve(SCALAR), tmp_path / "run"
    learn(server, out, *SHORT)
    before = files(out)
    assert "--overwrite" in learn(server, out, "--method", "lqr", status=2).stderr
    learn(server, out, "--overwrite", "--basis", "(", status=2)
    assert files(out) == before
    learn(server, out, "--method", "lqr", "--overwrite", "--start", out / "policy.json")
    assert 2 <= len(history(out)) <= 3


def test_two_runs_cant_share_a_directory(serve, tmp_path):
    server, out = serve(SCALAR), tmp_path / "run"
    with learning(server, out, "--method", "paper", "--iterations", 10**6, lines=1):
        for flag in ("--overwrite", "--resume"):
            assert "another run" in learn(server, out, flag, status=2).stderr


def test_a_terminal_gets_one_line_that_is_redrawn(serve, tmp_path):
    screen, terminal = pty.openpty()
    command = [BIN / "nlq", "learn", serve(SCALAR).address, "--out", tmp_path / "run"]
    subprocess.run(
        [*command, "--method", "lqr"], stdout=subprocess.DEVNULL, stderr=terminal, check=True
    )
    shown = os.read(screen, 65536).decode()
    os.close(screen)
    os.close(terminal)
    assert "finding a start" in shown
    assert shown.endswith("\r\x1b[K")
    assert shown.startswith("budget: ")
    assert shown.count("\n") == 1


def test_no_server_leaves_no_directory(tmp_path):
    nlq("learn", f"unix:{tmp_path}/absent", "--wait", 0.2, "--out", tmp_path / "run", status=1)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("method", ["guided", "two-point", "lqr"])
def test_a_start_in_the_overwritten_folder_survives_a_failed_run(serve, tmp_path, method):
    start = tmp_path / "policy.json"
    start.write_text('{"K1": [[17, 4]], "K2": [[29]]}')
    flags = ["--method", method, "--start", start, "--overwrite", "--max-steps", 5]
    nlq("learn", serve("pendulum").address, "--out", tmp_path, *flags, status=None)
    assert json.loads(start.read_text())["K1"] == [[17, 4]]
