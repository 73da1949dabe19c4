"""nlq learn --structure pid."""

import re

import numpy as np
import pytest
from hidden import HORIZON, Hidden, exported, least_gap
from hidden_plants import Tank
from programs import nlq
from runs import learn, policy, verdict

PID = ("--structure", "pid")
NUMBER = r"(-?[\d.e+-]+)"
SETTINGS = re.compile(rf"Kp {NUMBER}, Ti {NUMBER}, Td {NUMBER}, filter time {NUMBER}")
# Each level answers mostly to the valve with the other number.
CROSSED = """
states: [a, b]
actions: [u, v]
A: [[0.9, 0], [0, 0.8]]
B: [[0.02, 0.3], [0.2, 0.01]]
Q: 1
R: 0.1
horizon: 40
initial_state: {box: 1}
"""


class Pid:
    """The standard form of docs/learning.md, with times in steps."""

    def __init__(self, kp, ti, td, tf):
        self.kp, self.ti, self.td, self.tf = kp, ti, td, tf
        self.total, self.filtered = 0, None

    def __call__(self, y):
        level, error = y[:, :1], y[:, :1] - y[:, 1:]
        self.filtered = level if self.filtered is None else self.filtered
        rate = (level - self.filtered) / (1 + self.tf)
        action = -self.kp * (error + self.total / self.ti + self.td * rate)
        self.total, self.filtered = self.total + error, self.filtered + rate
        return action


@pytest.fixture
def crossed(serve, tmp_path):
    (tmp_path / "crossed.yaml").write_text(CROSSED)
    return serve(tmp_path / "crossed.yaml")


def test_the_stated_settings_are_the_controller_and_beat_a_grid(serve, tmp_path):
    plant = Hidden(Tank, load=1, jump=1)
    said = learn(plant.served(serve), tmp_path, *PID).stdout
    assert verdict(tmp_path) == "works"
    assert re.search(r"PID control costs [\d.]+% more than the free controller", said)
    costs = plant.run(exported(tmp_path), 300)[0]
    stated = Pid(*map(float, SETTINGS.search(said).groups()))
    assert plant.run(stated, 300)[0] == pytest.approx(costs, rel=0.01)
    grid = [plant.run(Pid(kp, ti, 0, 0), 300)[0] for kp in (1, 2, 3, 4) for ti in (3, 6, 12)]
    assert least_gap(costs, min(grid, key=np.mean)) < 0.03
    last = plant.run(exported(tmp_path), 20, 20 * HORIZON)[1]
    assert np.abs(last[:, 0] - last[:, 1]).max() < 0.01


def test_each_action_is_paired_with_the_output_that_it_moves(crossed, tmp_path):
    said = learn(crossed, tmp_path / "run", *PID).stdout
    assert sorted(re.findall(r"PID from (\w) to (\w)", said)) == [("a", "v"), ("b", "u")]


def test_only_the_named_loops_are_closed(crossed, tmp_path):
    learn(crossed, tmp_path / "run", *PID, "--loops", "b:u")
    gains = np.array(policy(tmp_path / "run")["K1"])
    assert (gains != 0).tolist() == [[False, True], [False, False]]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--loops", "a:u"), "needs --structure pid"),
        ((*PID, "--loops", "a"), "expected output:action"),
        ((*PID, "--loops", "c:u"), "the plant has no"),
        ((*PID, "--loops", "a:u; b:u"), "two loops"),
    ],
)
def test_bad_loops_are_refused_before_any_step(crossed, tmp_path, flags, message):
    assert (
        message in nlq("learn", crossed.address, "--out", tmp_path / "run", *flags, status=2).stderr
    )
    assert not list(tmp_path.glob("run/*.json"))
