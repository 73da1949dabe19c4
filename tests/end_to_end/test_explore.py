"""Tasks far from the setpoint, which the default method hands over to explore."""

import gymnasium_tasks as tasks
import pytest
from exports import c_library, call_c, python_module
from guides import follow
from programs import ROOT, nlq, nlq_json, plant_path
from python_plants import ENV
from runs import learn, learning, policy, summary

# The torque holds a third of the pendulum's weight, so it has to swing.
HANGING = """
actions: [torque]
derivatives: {angle: rate, rate: 9*sin(angle) - 0.1*rate + 3*torque}
angles: [angle]
initial_state: {angle: {uniform: [2.9, 3.1]}, rate: {uniform: [-0.2, 0.2]}}
action_limit: 1
dt: 0.1
horizon: 100
Q: [1, 0.1]
R: 0.01
"""


@pytest.mark.parametrize(
    ("task", "enough"), [("InvertedPendulum-v5", 990), ("InvertedDoublePendulum-v5", 9100)]
)
def test_mujocos_pendulums_are_balanced_from_their_ids(tmp_path, task, enough):
    pytest.importorskip("mujoco")
    tasks.learn(task, tmp_path, "--max-steps", 1000)
    run = tmp_path / "run"
    assert policy(run)["plant_steps"] <= 1000
    control = c_library(run / "policy.json").nlq_control
    assert tasks.mean_return(task, lambda x: call_c(control, 1, x), 5) >= enough


def test_the_guide_swings_gymnasiums_pendulum_up(tmp_path, monkeypatch):
    pytest.importorskip("gymnasium")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    for name in ("PATH", "PYTHONPATH"):
        monkeypatch.setenv(name, ENV[name])
    follow("reinforcement-learning.md", "Start here", tmp_path)
    control = python_module(tmp_path / "runs/pendulum/policy.json")["control"]
    # One swing from the bottom costs under 400, and hanging there nearly 2,000.
    assert tasks.mean_return("Pendulum-v1", control, 20) > -400


def test_a_task_that_only_rewards_staying_alive_stops_by_itself(tmp_path):
    pytest.importorskip("gymnasium")
    task = "swing_ups:RotaryBalance-v0"
    notes = summary(tasks.learn(task, tmp_path).stdout)["note"]
    assert "the explore method took over" in notes
    assert policy(tmp_path / "run")["plant_steps"] < 20_000
    assert tasks.mean_return(task, tasks.controller(tmp_path), 5) == 500


def test_a_hanging_pendulum_is_swung_up(tmp_path):
    plant, run = plant_path(HANGING, tmp_path), tmp_path / "run"
    notes = summary(nlq("learn", plant, "--out", run, timeout=300).stdout)["note"]
    assert "angle starts far from its setpoint" in notes
    cost = nlq_json("evaluate", plant, run / "policy.json")["mean_cost"]
    # Left hanging, it costs nearly pi squared at each step.
    assert cost < 0.4 * 100 * 3.14**2


def test_a_killed_run_resumes_to_the_same_policy(serve, tmp_path):
    server, flags = serve(HANGING), ["--method", "explore", "--max-steps", 600]
    learn(server, tmp_path / "whole", *flags, status=None)
    with learning(server, tmp_path / "cut", *flags, lines=2):
        pass
    learn(server, tmp_path / "cut", "--resume", status=None)
    whole, resumed = policy(tmp_path / "whole"), policy(tmp_path / "cut")
    assert whole["basis"]
    assert [resumed[key] for key in ("basis", "K1", "K2")] == [
        whole[key] for key in ("basis", "K1", "K2")
    ]


def test_exploring_needs_action_limits(tmp_path):
    plant = plant_path(HANGING.replace("action_limit: 1\n", ""), tmp_path)
    done = nlq("learn", plant, "--method", "explore", "--out", tmp_path / "run", status=2)
    assert "needs an action_limit" in done.stderr
    assert not list((tmp_path / "run").iterdir())
