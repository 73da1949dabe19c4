"""The keys of a Python plant, and what its class may look like."""

import math

import numpy as np
import pytest
from programs import nlq_json, run
from python_plants import ENV, connect, start, step, write_plant

# isort: split
from nlq_plant.endings import FAILED, RUNNING, TERMINATED, TRUNCATED

# Observes (3, 4, 0), and then its two actions after the 3.
ECHO = """
class Box:
    def __init__(self, low, high, dtype=np.float64):
        self.low, self.high = np.array(low, dtype), np.array(high, dtype)
        self.shape, self.dtype = self.low.shape, self.low.dtype

class Plant:
    action_space = Box([-1, -np.inf], [2, 5])
    def reset(self, seed):
        return [3, 4, 0], {}
    def step(self, action):
        return [3, *action], -7, False, False, {}
"""


@pytest.fixture
def client_of(serve, tmp_path):
    return lambda code, keys="": connect(serve(write_plant(tmp_path, code, keys), env=ENV))


def test_a_class_may_be_hardware_and_its_cost_is_minus_its_reward(client_of):
    client = client_of(ECHO)
    plant = client.description
    assert (plant.max_episodes, plant.replayable, plant.accepts_starts) == (1, False, False)
    assert (list(plant.states), list(plant.actions)) == (["x0", "x1", "x2"], ["u0", "u1"])
    assert (list(plant.action_min), list(plant.action_max)) == ([-1, -math.inf], [2, 5])
    batch = step(start(client), 9, -9)
    assert (batch.states.tolist(), batch.costs.tolist()) == ([[3, 2, -9]], [7])


def test_dead_time_sensors_and_a_cost_apply_to_a_class(client_of):
    keys = "delay: [1, 0]\noutputs: {sum: x1 + x2}\ncost: x1 + 100*change(u0)"
    batch = start(client_of(ECHO, keys))
    for action, seen, cost in [((1, 2), 2, 104), ((2, 3), 4, 100)]:
        step(batch, *action)
        assert (batch.states.tolist(), batch.costs.tolist()) == ([[seen]], [cost])


def test_names_and_expressions_map_onto_the_simulator(client_of):
    client = client_of(
        ECHO,
        """
        observations: [zone.T, "der(x)", "zone.T[1]"]
        states: {size: "sqrt(zone.T^2 + der(x)^2)", T: "1e1*zone.T[1]-zone.T"}
        actions: {second: u1, first: u0}
        action_limit: 3
        Q: 1
        R: 2
        """,
    )
    plant = client.description
    assert (list(plant.action_min), list(plant.action_max)) == ([-3, -1], [3, 2])
    batch = start(client)
    assert batch.states.tolist() == [[5, -3]]
    assert step(batch, 1, 0).states.tolist() == [[3, 7]]
    assert batch.costs == [25 + 9 + 2]


def test_dictionaries_name_observations_and_actions(client_of):
    code = """
    class Plant(Plant):
        class action_space:
            spaces = {"fan": Box([0], [1], np.float32), "valve.open": Box([0, 0], [9, 9])}
        def reset(self, seed):
            return {"zone.T": 20, "flow": [1, 2]}, {}
        def step(self, action):
            assert action["fan"].dtype == np.float32
            return {"flow": action["valve.open"], "zone.T": action["fan"][0]}, 0, False, False, {}
    """
    keys = """
    states: {back: "flow[1]", T: zone.T}
    actions: {b: "valve.open[1]", a: "valve.open[0]", fan: fan}
    """
    batch = start(client_of(ECHO + code.replace("\n    ", "\n"), keys))
    assert batch.states.tolist() == [[2, 20]]
    assert step(batch, 7, 8, 0.5).states.tolist() == [[7, 0.5]]


def test_parameters_and_options_keep_their_types(client_of):
    code = """
    class Plant:
        def __init__(self, **given):
            expected = dict(a=10, b=1e-3, c="5", d=True, e=None, f=False, g=[-np.inf, {"h": "é'"}])
            assert repr(given) == repr(expected), given
        def reset(self, seed, options):
            np.random.seed(seed)
            return [options.pop("at"), seed], {}
        step = reset
    """
    keys = """
    parameters: {a: 010, b: 1e-3, c: "5", d: true, e: null, f: no, g: [-.inf, {h: é'}]}
    reset_options: {at: 0.25}
    actions: u
    max_episodes: 3
    """
    at, seeds = start(client_of(code, keys), [6, 2**32 + 6, 2**63 + 6]).states.T
    assert at.tolist() == [0.25] * 3
    assert seeds[0] == 6 and len(set(seeds)) == 3


def test_a_vectorised_class_is_stepped_in_one_call(client_of):
    code = """
    class Plant:
        accepts_starts = True
        def __init__(self, num_envs):
            self.calls = np.zeros(num_envs)
        def reset(self, seed, options):
            return options["state"], {}
        def step(self, actions):
            self.calls += 1
            u = actions[:, 0]
            return np.column_stack([self.calls, u * len(u)]), -u, u == 1, u == 2, {}
    """
    client = client_of(code, "states: [calls, u]\nactions: [a]\nmax_episodes: 3")
    batch = start(client, [1, 2, 3], starts=range(6))
    assert batch.states.tolist() == [[0, 1], [2, 3], [4, 5]]
    assert step(batch, 1, 2, 3).endings.tolist() == [TERMINATED, TRUNCATED, RUNNING]
    assert step(batch, 9, 9, 4).states.tolist() == [[1, 3], [1, 6], [2, 12]]
    assert batch.costs.tolist() == [0, 0, 4]


@pytest.mark.parametrize(
    ("returned", "cause"),
    [
        ("[1, 2, 3], 0, False, {}", "(observation, reward, terminated, truncated, info)"),
        ("[1], 0, False, False, {}", "shape (3,), got (1,)"),
        ("[1, 2, 3], None, False, False, {}", "expected a reward"),
    ],
)
def test_a_step_that_breaks_the_rules_says_which(client_of, returned, cause):
    client = client_of(ECHO.replace("[3, *action], -7, False, False, {}", returned))
    batch = step(start(client), 0, 0)
    assert batch.endings == [FAILED] and cause in batch.failure


@pytest.mark.parametrize(
    ("change", "keys", "cause"),
    [
        (("class Plant", "class Plants"), "", "no class 'Plant'; did you mean 'Plants'?"),
        (("class Plant", "1/0\nclass Plant"), "", "raised ZeroDivisionError"),
        (("def step", "def advance"), "", "has no method step()"),
        (("[3, 4, 0], {}", "[3, 4, 0]"), "", "return (observation, info)"),
        (("-np.inf], [2, 5]", "0], [2, 5], int"), "", "is discrete"),
        (("action_space =", "space ="), "", "must list `actions`"),
        ((), "parameters: {mass: 1}", "takes no parameter 'mass'"),
        ((), "parameters:\n  mass: 1,5", "1,5 is ambiguous"),
        ((), "actions: [a, b, c]", "line 2: actions: expected 2 names"),
        ((), "actions: {a: u0}", "no action drives the input 'u1'"),
        ((), "actions: {a: u0, b: u0}", "two actions drive"),
        ((), "observations: [zone.TAir, b, c]\nstates: {T: zone.Tair - 1}", "mean 'zone.TAir'?"),
        ((), "observations: [cos, sin, rate]\nstates: [rat, cos, sin]", "no output 'rat'"),
        ((), "initial_state: {box: 1}", "draws its own starts"),
        ((), "noise_std: 1", "doesn't apply"),
        ((), "action_limit: {min: [3, 0], max: 4}\ntrim: [3, 0]", "within the action space"),
    ],
)
def test_a_mistake_is_named(tmp_path, change, keys, cause):
    path = write_plant(tmp_path, ECHO.replace(*change) if change else ECHO, keys)
    assert cause in run("nlq-server", path, "--validate", status=2, env=ENV).stderr


def test_a_missing_package_or_interpreter_is_named(tmp_path):
    path = write_plant(tmp_path, ECHO)
    (tmp_path / "nlq_plant.py").write_text("raise ModuleNotFoundError('nlq_plant')")
    for env, cause in [({"PYTHONPATH": tmp_path}, "install.md"), ({"PATH": tmp_path}, "python3")]:
        assert cause in run("nlq-server", path, status=1, env=ENV | env).stderr


def test_the_plant_id_follows_the_code_and_not_its_place(serve, tmp_path):
    def plant_id(folder, mass):
        folder.mkdir()
        (folder / "constants.py").write_text(f"MASS = {mass}")
        # Nothing in the server's working directory may pass for a module.
        (tmp_path / "numpy.py").write_text("raise ImportError")
        path = write_plant(folder, "import constants\n" + ECHO)
        server = serve(path.relative_to(tmp_path), env=ENV, cwd=tmp_path)
        return nlq_json("describe", server.address)["plant_id"]

    first = plant_id(tmp_path / "a", 1)
    assert plant_id(tmp_path / "b c", 1) == first != plant_id(tmp_path / "d", 2)


def test_a_gymnasium_id_gives_gymnasiums_own_episode(serve):
    gymnasium = pytest.importorskip("gymnasium")
    client = connect(serve("python: Pendulum-v1\nparameters: {g: 5}", env=ENV))
    plant = client.description
    assert (plant.horizon, plant.dt, plant.max_episodes, plant.replayable) == (200, 0.05, 0, True)
    env = gymnasium.make("Pendulum-v1", g=5)
    batch = start(client, [4], horizon=300)
    assert (batch.states[0] == env.reset(seed=4)[0]).all()
    for torque in np.linspace(-2, 2, 200, dtype=np.float32):
        observation, reward, *_ = env.step(np.array([torque]))
        assert (step(batch, torque).states[0] == observation).all() and batch.costs == [-reward]
    assert batch.endings == [TRUNCATED]


@pytest.mark.parametrize(
    ("name", "cause"), [("CartPole-v1", "Discrete(2) is discrete"), ("Pendulun-v1", "`Pendulum`")]
)
def test_an_unfit_gymnasium_id_is_refused(tmp_path, name, cause):
    pytest.importorskip("gymnasium")
    (tmp_path / "plant.yaml").write_text(f"python: {name}")
    assert cause in run("nlq-server", tmp_path / "plant.yaml", status=2, env=ENV).stderr
