"""Exported controllers, compiled and run against the learner's own actions."""

import functools
import json
import math

import numpy as np
import pytest
from exports import c_library, call_c, python_module, simulate, write_policy
from programs import nlq

PAIR = "states: [a, b]\nA: [[0, 0], [0, 0]]\nB: [[0], [0]]\nQ: 1\nR: 1\nhorizon: 1\n"


def compile_c(policy):
    actions = len(json.loads(policy.read_text())["K1"])
    return functools.partial(call_c, c_library(policy).nlq_control, actions)


def load_python(policy):
    return python_module(policy)["control"]


def assert_learners_actions(policy, rows, states, actions):
    """Returns those actions."""
    assert rows
    expected = np.array([[float(row[name]) for name in actions] for row in rows])
    for control in compile_c(policy), load_python(policy):
        got = [control([float(row[name]) for name in states]) for row in rows]
        np.testing.assert_allclose(got, expected, rtol=1e-12, atol=1e-12)
    return expected


def run_random_policy(serve, folder, states, basis, **signals):
    """Checks random gains on states that are mostly noise, and returns the actions."""
    actions = ["return", "psi", "free"]
    n, rng = len(states), np.random.default_rng(1)
    shared = {"states": states, "actions": actions, "basis": basis, **signals}
    plant = {"A": np.zeros((n, n)).tolist(), "B": np.zeros((n, 3)).tolist(), "Q": 1, "R": 1}
    plant |= {"horizon": 50, "noise_std": 1, "initial_state": {"box": 2}}
    server = serve(json.dumps(plant | shared, ensure_ascii=False))
    gains = {"K1": rng.normal(size=(3, n)), "K2": rng.normal(size=(3, len(basis)))}
    policy = write_policy(folder / "p.json", **shared, **{k: v.tolist() for k, v in gains.items()})
    return assert_learners_actions(
        policy, simulate(server, policy, "--episodes", 4), states, actions
    )


def test_every_function_about_an_operating_point_within_limits(serve, tmp_path):
    basis = [
        *(f"{name}(a - b/3)" for name in ["sin", "cos", "tanh", "exp", "abs", "atan", "sign"]),
        *(f"{name}(a, -2*b)" for name in ["atan2", "min", "max"]),
        *["tan(a/9)", "log(1 + b^2)", "sqrt(abs(a))", "abs(a)^1.5", "2**-b", "(3 + a^2)^-3"],
        *(f"{name}(a/9)" for name in ["asin", "acos", "sinh", "cosh"]),
        *["floor(a)", "mod(a, 0.7)", "if(a > b, log10(a - b), b <= 1)", "clip(a, -1, b^2)"],
        "interp(a, [-1, 0, 2], [1, b, 0])",
        *["1", "-a^2", "1/2 - pi*b", "a*1e22/7e21", "123456789012345680000*b/1e20"],
    ]
    limit = {"min": [-3, None, None], "max": [4, 0.5, None]}
    actions = run_random_policy(
        serve,
        tmp_path,
        ["a", "b"],
        basis,
        setpoint=[1, -0.3],
        trim=[2, 0.1, -7],
        action_limit=limit,
    )
    assert (actions[:, 0].min(), actions[:, 0].max(), actions[:, 1].max()) == (-3, 4, 0.5)
    assert ((actions[:, 0] > -3) & (actions[:, 0] < 4)).any()


def test_an_angle_takes_the_shorter_way_to_its_setpoint(serve, tmp_path):
    signals = {"states": ["a", "b"], "setpoint": [3, 3], "angles": ["a"]}
    keys = "".join(f"{key}: {signals[key]}\n" for key in ("setpoint", "angles"))
    server = serve(PAIR + "initial_state: {box: 1}\n" + keys)
    policy = write_policy(tmp_path / "p.json", K1=[[1, 10]], **signals)
    for via in ("step", "rollout"):
        rows = simulate(server, policy, "--from=-3,-3", "--via", via)
        actions = assert_learners_actions(policy, rows, ["a", "b"], ["u0"])
        assert actions[0, 0] == pytest.approx(6 - 2 * math.pi + 60)
    other = write_policy(tmp_path / "q.json", K1=[[1, 10]], angles=["b"])
    assert "for another plant" in nlq("simulate", server.address, other, status=2).stderr


def test_states_named_like_keywords_and_library_functions(serve, tmp_path):
    states = [
        "int",
        "double",
        "lambda",
        "def",
        "None",
        "x",
        "u",
        "t0",
        "math",
        "pow",
        "fabs",
        "y1",
        "NAN",
        "errno",
        "nlq_control",
        "θ",
    ]
    basis = [f"sin({name})\n* abs({name})^0.7" for name in states]
    run_random_policy(serve, tmp_path, states, basis)


def test_a_large_linear_policy(serve, tmp_path):
    run_random_policy(serve, tmp_path, [f"s{i}" for i in range(64)], [])


@pytest.mark.parametrize(
    ("term", "starts"),
    [
        ("a/b", ["1,0", "-1,0", "1,-0", "0,0"]),
        ("atan(a^-2) + atan(log(b))", ["0,0", "1,-1"]),
        ("min(sqrt(a), 1) + max(2, sqrt(b))", ["-1,1", "1,-1", "0,0"]),
        ("sign(log(a)) + sign(b)", ["-1,1", "0,0"]),
        (
            "atan(a^b)",
            ["-2,0.5", "0,-1", "-0,-3", "0,-0.5", "9,999", "-9,999", "-9,998", "-9,998.5"],
        ),
        ("sin(exp(a)) + cos(1/b) + tan(1/(b - 1))", ["999,2", "0,0", "0,1"]),
        ("atan(floor(1/a)) + if(sqrt(b), 1, 1/0)", ["0,1", "2,-1", "-3,4"]),
        ("1/exp(a) + atan2(1/b, exp(a))", ["999,0"]),
    ],
)
def test_domain_errors_and_overflow_give_what_the_learner_computes(serve, tmp_path, term, starts):
    server = serve(PAIR + "initial_state: {box: 1}\naction_limit: 50\n")
    policy = write_policy(
        tmp_path / "p.json", states=["a", "b"], K1=[[0, 0]], K2=[[1]], basis=[term], action_limit=50
    )
    rows = [row for start in starts for row in simulate(server, policy, "--from", start)]
    assert len(rows) == len(starts)
    assert_learners_actions(policy, rows, ["a", "b"], ["u0"])


def test_a_missing_measurement_never_becomes_a_limit(tmp_path):
    policy = write_policy(tmp_path / "p.json", K1=[[1, 0]], action_limit=1)
    for control in compile_c(policy), load_python(policy):
        assert control([5, 0]) == [-1]
        assert math.isnan(control([math.nan, 0])[0])


def test_python_takes_arrays_and_checks_their_size(tmp_path):
    control = load_python(write_policy(tmp_path / "p.json", K1=[[0.1, 0.2]]))
    assert control(np.array([1, 3], np.float32)) == [-(0.1 + 0.2 * 3)]
    with pytest.raises(ValueError, match="expected 2 states, got 3"):
        control([1, 2, 3])


def test_the_sample_time_is_stated(tmp_path):
    policy = write_policy(tmp_path / "p.json", K1=[[1]], dt=0.025)
    c = nlq("export", policy, "--to", "c").stdout
    assert "#define NLQ_SAMPLE_TIME 0.025\n" in c
    assert [line for line in c.splitlines() if "#include" in line] == ["#include <math.h>"]
    assert "SAMPLE_TIME = 0.025\n" in nlq("export", policy, "--to", "python").stdout
    write_policy(policy, K1=[[1]])
    assert "Sample time: not stated" in nlq("export", policy, "--to", "c").stdout


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"states": ['a"]; import os #']}, "name"),
        ({"basis": ["x0 */ int y; /*"], "K2": [[1]]}, "basis"),
        ({"basis": ["x0"]}, "K2"),
    ],
)
def test_a_bad_policy_prints_no_source(tmp_path, keys, message):
    done = nlq("export", write_policy(tmp_path / "p.json", K1=[[1]], **keys), "--to", "c", status=2)
    assert message in done.stderr
    assert not done.stdout


def test_a_static_policy_has_a_reset_and_no_memory(tmp_path):
    policy = write_policy(tmp_path / "p.json", K1=[[2]])
    c_library(policy, shim="#ifdef NLQ_MEMORY\n#error\n#endif\n").nlq_reset()
    module = python_module(policy)
    module["reset"]()
    assert module["Controller"]().control([3]) == [-6]


@pytest.mark.parametrize("language", ["c", "python"])
@pytest.mark.parametrize("status", ["converged", "works", "untried", "fails", None])
def test_the_verdict_is_stated_and_a_failure_needs_force(tmp_path, language, status):
    verdict = status and {"status": status, "reason": "so it went", "gap_bound": 0.025}
    command = ["export", write_policy(tmp_path / "p.json", K1=[[1]], verdict=verdict), "--to"]
    done = nlq(*command, language, status=int(status == "fails"))
    if status == "fails":
        assert not done.stdout
        assert "so it went" in done.stderr
        assert "--force" in done.stderr
        done = nlq(*command, language, "--force")
    top = done.stdout.split("\n\n")[0]
    doubtful = status in ("untried", "fails")
    assert ("WARNING" in top) == doubtful
    assert done.stderr.startswith("warning: ") if doubtful else not done.stderr
    for words in f"Verdict: {status}", "so it went", "2.5%":
        assert (words in top) == bool(status)


@pytest.mark.parametrize(
    "reason",
    [
        *(f"a{end}#error x = 1/0" for end in ["\n", "\r", "\f", "\0", "\u2028", "\u202e", "*/"]),
        *["a\\", "a\\ ", "a??/", '"""', "coding: utf-16", "$0 $9 %s", "\x1b[2J"],
    ],
)
def test_a_reason_stays_text(tmp_path, reason):
    verdict = {"status": "untried", "reason": reason}
    policy = write_policy(tmp_path / "p.json", K1=[[2]], verdict=verdict)
    # The strict flags make an error of a comment that swallows the next line.
    for control in compile_c(policy), load_python(policy):
        assert control([3]) == [-6]
    assert nlq("export", policy, "--to", "c").stderr.removesuffix("\n").isprintable()
