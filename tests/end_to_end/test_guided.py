"""The default method, against the best known gains."""

import os

import pytest
from programs import ROOT, benchmark_plant, nlq_json
from runs import gains, history, learn, policy, verdict


def gap(server, name, out):
    def cost(path):
        return nlq_json("evaluate", server.address, path, "--episodes", 4000)["mean_cost"]

    return cost(out / "policy.json") / cost(ROOT / f"tests/bench/steps/best/{name}.json") - 1


@pytest.mark.parametrize(
    "name", ["paper3", "laplacian", "cartpole", "quadrotor", "tanks", "hydraulic", "fermenter"]
)
def test_stops_by_itself_near_the_best_cost(serve, tmp_path, name):
    server = serve(benchmark_plant(name))
    learn(server, tmp_path / "run")
    assert verdict(tmp_path / "run") == "converged"
    assert policy(tmp_path / "run")["plant_steps"] <= 30_000
    # Every state is measured, so memory would be of no use.
    assert policy(tmp_path / "run")["format"] == 1
    assert "memory" not in policy(tmp_path / "run")
    assert gap(server, name, tmp_path / "run") < 1e-3


def test_the_cost_shown_is_near_the_truth_though_rare_starts_decide_it(serve, tmp_path):
    server = serve("cartpole")
    summary = learn(server, tmp_path).stdout
    shown = history(tmp_path)[-1]
    truth = nlq_json("evaluate", server.address, tmp_path / "policy.json", "--episodes", 50_000)
    assert abs(shown["cost"] - truth["mean_cost"]) < 3 * shown["standard_error"] < 20
    assert f"{shown['cost']:.1f} ± " in summary


def test_noisy_sensors_under_a_static_gain(serve, tmp_path):
    server = serve("noisy-sensors")
    learn(server, tmp_path / "run", "--memory", "none")
    assert gap(server, "noisy-sensors", tmp_path / "run") < 1e-2
    assert history(tmp_path / "run")[-1]["cost"] == pytest.approx(17.2, abs=3)


def test_a_thousand_steps_are_enough_for_the_pendulum(serve, tmp_path):
    server = serve("pendulum")
    learn(server, tmp_path / "run", "--max-steps", 1000)
    assert policy(tmp_path / "run")["plant_steps"] <= 1000
    assert gap(server, "pendulum", tmp_path / "run") < 1e-3


def test_too_small_a_budget_says_what_to_try(serve, tmp_path):
    done = learn(serve("cartpole"), tmp_path / "run", "--max-steps", 20, status=1)
    assert "--max-steps" in done.stdout + done.stderr
    assert not (tmp_path / "run/policy.json").exists()


def test_the_policy_depends_on_the_seed_alone(serve, tmp_path):
    server = serve("tanks")
    core = min(os.sched_getaffinity(0))
    learn(server, tmp_path / "plain")
    learn(server, tmp_path / "step", "--via", "step")
    learn(server, tmp_path / "one", preexec_fn=lambda: os.sched_setaffinity(0, {core}))
    learn(server, tmp_path / "other", "--seed", 2)
    plain = policy(tmp_path / "plain")
    assert policy(tmp_path / "step") == plain == policy(tmp_path / "one")
    assert gains(policy(tmp_path / "other")) != gains(plain)


def test_a_looser_tolerance_takes_fewer_steps(serve, tmp_path):
    server = serve("""{A: 0.9, B: 1, Q: 1, R: 1, horizon: 30, initial_state: {box: 1},
                       noise_std: 0.3, measurement_noise_std: 0.5}""")
    learn(server, tmp_path / "loose", "--tolerance", 0.02)
    learn(server, tmp_path / "tight", "--tolerance", 0.0003)
    assert 2 * policy(tmp_path / "loose")["plant_steps"] < policy(tmp_path / "tight")["plant_steps"]


def test_a_poorer_minimum_under_friction_is_left_behind(serve, tmp_path):
    server = serve(benchmark_plant("servo"))
    learn(server, tmp_path / "run", "--seed", 2)
    # The other minimum costs 3.6% more.
    assert gap(server, "servo", tmp_path / "run") < 1e-2
