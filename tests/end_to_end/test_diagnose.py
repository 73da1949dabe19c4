"""nlq diagnose, on plants whose constants can be worked out by hand."""

import json
import math

import numpy as np
import pytest
from programs import nlq, nlq_json
from pytest import approx

SCALAR = {"A": 1.2, "B": 1, "Q": 1, "R": 1, "horizon": 60, "initial_state": {"box": 1}}
PAIR = SCALAR | {"A": [[0.9, 0.2], [0, 0.5]], "B": [[0], [1]]}
ASSUMPTIONS = ["form", "basis", "cost", "starts", "controllability"]


@pytest.fixture
def arguments(serve, tmp_path):
    def prepare(plant, **policy):
        path = tmp_path / "policy.json"
        path.write_text(json.dumps(policy))
        keys = {key: value for key, value in plant.items() if value is not None}
        return serve(json.dumps(keys)).address, path

    return prepare


@pytest.fixture
def diagnose(arguments):
    return lambda plant, *flags, **policy: nlq_json("diagnose", *arguments(plant, **policy), *flags)


def equation(text, **keys):
    return SCALAR | {"A": None, "B": None, "next": [text]} | keys


def failing(found):
    return [key for key in ASSUMPTIONS if found[key]["verdict"] != "holds"]


def test_a_scalar_linear_plant_meets_every_condition(diagnose):
    found = diagnose(SCALAR | {"initial_state": {"sphere": 2}}, K1=0.7)
    assert failing(found) == []
    assert (found["starts"]["D0"], found["starts"]["sigma_x"]) == approx((2, 4))
    assert found["cost"]["sigma"] == approx(2)
    p = (1.44 + math.sqrt(1.44**2 + 4)) / 2
    assert found["controllability"]["K_lin"] == [[approx(1.2 * p / (1 + p))]]
    omega, theorem = found["omega"], found["theorem"]
    assert (omega["spectral_radius"], omega["c1"], omega["rho1"]) == approx((0.5, 1, 0.75))
    assert (omega["verdict"], omega["in_smallest_omega"], theorem["verdict"]) == (
        "holds",
        True,
        "holds",
    )

    def cost(k):
        return 4 * (1 + k**2) / (1 - (1.2 - k) ** 2)

    curvature = (cost(0.7001) + cost(0.6999) - 2 * cost(0.7)) / 1e-8
    assert found["curvature"]["flattest"] == approx(curvature, rel=0.01)
    assert theorem["mu"] == approx(8)
    assert theorem["mu"] < curvature < theorem["h"]
    assert found["outward"]["settled_shares"] == [1] * 6


def test_the_thresholds_are_those_of_the_papers_formulas(diagnose):
    plant = PAIR | {"basis": ["3*sin(2*x0)"], "C": [[0.01], [0.3]], "Q": [5, 2], "R": 3}
    found = diagnose(plant, K1=[0.2, 0.3], K2=0.25)
    assert failing(found) == []
    for key in "ABC":
        np.testing.assert_allclose(found["form"][key], plant[key], atol=1e-8)
    assert (found["basis"]["l"], found["basis"]["l_prime"]) == approx((6, 12), rel=0.01)
    assert found["omega"]["c2"] == approx(math.hypot(0.01, 0.05))
    theorem, lin = found["theorem"], found["controllability"]
    c1, rho1, c2, g = (theorem[key] for key in ["c1", "rho1", "c2", "Gamma"])
    assert (c1, rho1, c2, g) == approx((2 * lin["c1"], (1 + lin["rho1"]) / 2, 1, 1))
    d0, c, gap = found["starts"]["D0"], 2 * c1, (1 - rho1) / 2
    mu = found["starts"]["sigma_x"] * (3 + 2) / 5
    delta = gap**4 * mu / (144 * (c1 + c2) * c**6 * g**2 * d0)
    expected = {
        "mu": 5 * mu,
        "h": 5 * 9 * g**4 * c**4 * d0**2 / gap**2,
        "delta": delta,
        "l_limit": delta * 2 * gap**3 * mu / (9 * c2 * c**7 * (1 + g) ** 6 * d0**2),
        "l_prime_limit": delta * 2 * gap**4 * mu / (9 * (c1 + c2) * c**10 * (1 + g) ** 4 * d0**3),
        "stated_l_limit": (1 - rho1) ** 7 * mu**2 / ((c1 + c2) * c1**6 * (1 + g) ** 8 * d0**3),
    }
    assert {key: theorem[key] for key in expected} == approx(expected, rel=1e-5, abs=0)
    assert theorem["verdict"] == "fails"
    assert "vacuous" in theorem["text"]
    assert "unnamed" in theorem["text"]


@pytest.mark.parametrize(
    ("plant", "key", "words"),
    [
        (equation("0.9*x0 + 0.2*x0^3 + u0"), "form", "terms which the basis lacks"),
        (SCALAR | {"noise_std": 0.1}, "form", "right apart from noise"),
        (equation("0.9*x0 + u0 + 0.1"), "form", "constant drift"),
        (SCALAR | {"action_limit": 0.5}, "form", "action limits"),
        (SCALAR | {"basis": ["cos(x0)"]}, "basis", "'cos(x0)' is 1 there"),
        (SCALAR | {"basis": ["abs(x0)"]}, "basis", "ℓ = 1, but φ has a kink"),
        (SCALAR | {"basis": ["sign(x0)"]}, "basis", "there is no ℓ or ℓ′"),
        (SCALAR | {"basis": ["x0^3"]}, "basis", "slope is unbounded"),
        (PAIR | {"Q": [1, 0]}, "cost", "Q is not positive definite"),
        (SCALAR | {"Q": 0}, "cost", "Q is not positive definite"),
        (SCALAR | {"basis": ["2*x0"]}, "starts", "the basis repeats"),
        (PAIR | {"initial_state": {"box": [1, 0]}}, "starts", "a state doesn't vary"),
        (SCALAR | {"initial_state": {"gaussian": 1}}, "starts", "no D0 bounds them"),
        (PAIR | {"B": [[1], [0]]}, "controllability", "K^lin still exists"),
        (SCALAR | {"B": 0, "A": 1.01}, "controllability", "There is no K^lin"),
    ],
)
def test_each_broken_assumption_is_named_alone(diagnose, plant, key, words):
    found = diagnose(plant, K1=[0.7, 0.2] if isinstance(plant["A"], list) else 0.7)
    assert failing(found) == [key]
    assert words in found[key]["text"]
    assert found["theorem"]["verdict"] != "holds"


@pytest.mark.parametrize("radius", [2, 1e9])
def test_an_unstable_policy_is_in_no_omega(diagnose, radius):
    found = diagnose(SCALAR, K1=1.2 - radius)
    assert failing(found) == []
    assert (found["omega"]["verdict"], found["omega"]["spectral_radius"]) == (
        "fails",
        approx(radius),
    )
    assert found["curvature"]["verdict"] == "unclear"
    assert found["outward"]["settled_shares"] == [0]


def test_settling_falls_off_at_the_edge_of_the_basin(diagnose):
    # Under this gain the loop is stable where |x0 - 5| < 2.5.
    plant = equation("5 + (x0 - 5) + 0.08*(x0 - 5)^3 + u0", setpoint=5)
    outward = diagnose(plant, "--episodes", 1000, K1=0.5)["outward"]
    expected = [min(1, 2.5 / distance) for distance in outward["distances"]]
    assert outward["settled_shares"] == approx(expected, abs=0.04)


def test_rest_at_another_equilibrium_is_not_settling(diagnose):
    outward = diagnose(equation("x0 - 0.5*sin(x0) + u0"), "--episodes", 1000, K1=0)["outward"]
    assert outward["settled_shares"][-1] == approx(math.pi / 10, abs=0.04)


def test_a_slow_linear_loop_settles_from_anywhere(diagnose):
    assert diagnose(SCALAR | {"A": 1}, K1=0.001)["outward"]["settled_shares"] == [1] * 6


def test_a_rig_is_spared(diagnose):
    found = diagnose(SCALAR | {"replayable": False, "max_episodes": 1, "state_limit": 2.5}, K1=0.7)
    assert found["curvature"]["verdict"] == "unclear"
    assert [share < 1 for share in found["outward"]["settled_shares"]].count(True) == 1
    assert found["plant_steps"] < 4000


def test_the_text_gives_verdicts_and_counts_every_step(serve, tmp_path):
    server = serve("pendulum")
    policy = tmp_path / "policy.json"
    policy.write_text('{"K1": [20, 5]}')
    lines = nlq("diagnose", server.address, policy).stdout.splitlines()
    assert lines[0] == "fails     x′ = Ax + Cφ(x) + Bu (equation 1)"
    assert max(map(len, lines)) <= 80
    assert lines[-1] == f"These are estimates from {server.stop()} plant steps, not certificates."


def test_too_many_episodes_are_refused(arguments):
    done = nlq("diagnose", *arguments(SCALAR, K1=1), "--episodes", 10**8, status=2)
    assert "--episodes: expected 2 to" in done.stderr
