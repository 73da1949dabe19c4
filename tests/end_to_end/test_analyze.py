"""nlq analyze, against python-control on plants whose equations are known."""

import json

import numpy as np
import pytest
from programs import nlq, nlq_json
from runs import learn, policy

control = pytest.importorskip("control")

SHARED = {"time": "discrete", "horizon": 60, "initial_state": {"box": 1}}
PLANTS = {
    "unstable": {"A": [[1, 0.05], [0.5, 1]], "B": [[0], [0.05]], "Q": 1, "R": 0.1, "dt": 0.05},
    "multivariable": {
        "A": [[1.1, 0.2, 0], [0, 0.9, 0.3], [0.1, -0.3, 0.9]],
        "B": [[0.2, 0.1], [0, 0.3], [0.4, -0.2]],
        "Q": 1,
        "R": [[0.5, 0], [0, 0.1]],
    },
    # Its loop crosses over twice, on either side of the resonance.
    "resonant": {"A": [[0.95, 0.3], [-0.3, 0.95]], "B": [[0], [0.1]], "Q": 1, "R": 2, "dt": 2},
    "odd units": {"A": [[1, 100], [0, 1]], "B": [[5], [0.1]], "Q": [[1e-6, 0], [0, 1]], "R": 0.1},
    "one sensor": {
        "A": [[1.02, 0.2], [0, 0.8]],
        "B": [[0], [0.2]],
        "C": [[1, 0]],
        "Q": 1,
        "R": 0.1,
        "dt": 0.1,
    },
}


def true_plant(keys):
    a = np.array(keys["A"])
    return control.ss(a, keys["B"], keys.get("C", np.eye(len(a))), 0, keys.get("dt", 1))


def controller(stored, dt):
    """K, in u = -K y, of a policy that is linear."""
    k1, k2 = np.array(stored["K1"]), np.array(stored["K2"])
    if "memory" not in stored:
        return control.ss([], [], [], k1, dt)
    names = stored["memory"]["names"]
    assert stored["basis"] in (names, [*names, "1"])
    k2 = k2[:, : len(names)]
    by_y, by_z, by_u = np.hsplit(
        np.array(stored["memory"]["update"]), np.cumsum([k1.shape[1], k2.shape[1]])
    )
    return control.ss(by_z - by_u @ k2, by_y - by_u @ k1, k2, k1, dt)


def margins_of(plant, stored):
    """For each actuator, with the other loops closed."""
    loop = controller(stored, plant.dt) * plant
    omega = np.geomspace(1e-6, 1, 4000) * np.pi / plant.dt
    for j in range(plant.ninputs):
        one = control.feedback(loop, np.diag(np.arange(plant.ninputs) != j) * 1.0)[j, j]
        values = one(np.exp(1j * omega * plant.dt))
        gains, phases, _, _, crossings, _ = control.stability_margins(
            control.frd(values, omega, smooth=True), returnall=True
        )
        # It looks between the ends of the range, where L is real too.
        ends = [-1 / end.real for end in values[[0, -1]] if -1e4 < end.real < 0]
        yield {
            "gain_margin_db": min(abs(20 * np.log10([*gains, *ends]))),
            "phase_margin_deg": min(abs(phases)),
            "delay_margin": min(np.radians(phases % 360) / crossings),
            "disk_margin": control.disk_margins(one, omega)[0],
            "peak_sensitivity": max(abs(1 / (1 + values))),
        }


def learn_keys(serve, out, keys, *flags):
    return learn(serve(json.dumps(SHARED | keys)), out, *flags)


@pytest.mark.parametrize("name", PLANTS)
def test_poles_and_margins_are_those_of_the_true_loop(serve, tmp_path, name):
    learn_keys(serve, tmp_path, PLANTS[name])
    found, plant = nlq_json("analyze", tmp_path), true_plant(PLANTS[name])
    expected = list(margins_of(plant, policy(tmp_path)))
    for actuator, margins in zip(found["actuators"], expected, strict=True):
        assert {key: actuator[key] for key in margins} == pytest.approx(margins, rel=2e-3)
    for key in expected[0]:
        worst = max if key == "peak_sensitivity" else min
        assert found[key] == worst(actuator[key] for actuator in found["actuators"])

    poles = np.array([complex(*pole) for pole in found["poles"]])
    closed = control.feedback(plant, controller(policy(tmp_path), plant.dt))
    for frequency, damping, pole in zip(*closed.damp(), strict=True):
        k = np.argmin(abs(poles - pole))
        assert poles[k] == pytest.approx(pole, abs=2e-3)
        if abs(pole) > 0.5:
            assert found["damping"][k] == pytest.approx(damping, rel=1e-2)
            assert found["natural_frequencies"][k] == pytest.approx(frequency, rel=1e-2)

    model = found["model"]
    assert model["dt"] == PLANTS[name].get("dt")
    fitted = control.ss(*(model[key] for key in "ABCD"), plant.dt)
    assert fitted(np.exp(0.5j)) == pytest.approx(plant(np.exp(0.5j)), rel=1e-3)


def test_steps_in_the_setpoint_and_the_load_are_those_of_the_true_loop(serve, tmp_path):
    keys = PLANTS["unstable"]
    learn_keys(serve, tmp_path, keys, "--method", "lqr")
    setpoint, load = nlq_json("analyze", tmp_path)["steps"]
    gain = np.array(policy(tmp_path)["K1"])
    closed = control.feedback(true_plant(keys), gain)[0, 0]
    info = control.step_info(closed * gain[0, 0], np.arange(400) * keys["dt"])
    assert (setpoint["kind"], setpoint["input"], load["input"]) == ("setpoint", "x0", "u0")
    assert setpoint["settling_time"] == pytest.approx(info["SettlingTime"])
    assert 100 * setpoint["overshoot"] == pytest.approx(info["Overshoot"], abs=1e-3)
    assert setpoint["final_error"] == pytest.approx(info["SteadyStateValue"] - 1, rel=1e-5)
    assert load["final_error"] == pytest.approx(closed.dcgain(), rel=1e-5)


def test_a_reference_is_stepped_in_place_of_the_setpoint(serve, tmp_path):
    plant = """{states: [x], actions: [u], next: [0.9*x + 0.1*u], outputs: [x, want], horizon: 60,
                signals: {want: {steps: [-1, 1], every: 30}}, cost: (x - want)^2 + 0.1*u^2,
                initial_state: {box: 1}}"""
    learn(serve(plant), tmp_path, "--basis", "", "--memory", "none", "--tolerance", 0.02)
    step = nlq_json("analyze", tmp_path)["steps"][0]
    ((on_x, on_want),) = policy(tmp_path)["K1"]
    assert (step["kind"], step["input"], step["output"]) == ("reference", "want", "x")
    assert step["final_error"] == pytest.approx(-on_want / (1 + on_x) - 1, abs=1e-3)


def test_another_policy_may_be_unstable_or_lose_its_margin_at_the_limit(serve, tmp_path):
    learn_keys(serve, tmp_path, PLANTS["unstable"])
    rise = nlq_json("analyze", tmp_path)["gain_rise_db"]
    gain, other = np.array(policy(tmp_path)["K1"]), tmp_path / "other.json"
    for beyond, stable in [(-0.1, True), (0.1, False)]:
        other.write_text(json.dumps({"K1": (gain * 10 ** ((rise + beyond) / 20)).tolist()}))
        found = nlq_json("analyze", tmp_path, "--policy", other)
        assert found["stable"] == stable
        assert found["gain_margin_db"] == pytest.approx(max(-beyond, 0), abs=1e-6)
    assert "is unstable" in nlq("analyze", tmp_path, "--policy", other).stdout


def test_the_range_spans_a_plant_that_varies(serve, tmp_path):
    plant = """{states: [x], actions: [u], parameters: {b: {uniform: [0.35, 0.65]}}, horizon: 30,
                next: [1.05*x + b*u], Q: 1, R: 1, initial_state: {box: 1}}"""
    learn(serve(plant), tmp_path, "--basis", "", "--memory", "none", "--tolerance", 0.02)
    found = nlq_json("analyze", tmp_path)
    ((gain,),) = policy(tmp_path)["K1"]
    # The pole 1.05 - b k K reaches -1. The draws may miss the outer sixth on each side.
    edges = 20 * np.log10(2.05 / (gain * np.array([0.66, 0.6, 0.4, 0.34])))
    least, most = found["range"]["gain_rise_db"]
    assert found["plant_varies"]
    assert edges[0] < least < edges[1] < edges[2] < most < edges[3]
    assert "The plant varies" in nlq("analyze", tmp_path).stdout


def test_noise_gives_a_range_and_an_exact_fit_none(serve, tmp_path):
    keys = PLANTS["unstable"]
    learn_keys(serve, tmp_path / "exact", keys)
    assert nlq_json("analyze", tmp_path / "exact")["range"] is None
    learn_keys(serve, tmp_path / "rig", keys | {"noise_std": 0.05, "replayable": False})
    found = nlq_json("analyze", tmp_path / "rig")
    (true,) = margins_of(true_plant(keys), policy(tmp_path / "rig"))
    least, most = found["range"]["phase_margin_deg"]
    assert not found["plant_varies"]
    # The range spans about four standard errors, so this allows four to each side.
    assert 0 < most - least < 10
    assert abs(true["phase_margin_deg"] - found["phase_margin_deg"]) < most - least


def test_a_sine_that_never_fades_is_no_instability(serve, tmp_path):
    keys = {"A": [[0.9, 0.1, 0], [0, 0.8, 0.6], [0, -0.6, 0.8]], "B": [[0.5], [0], [0]], "R": 1}
    learn_keys(serve, tmp_path, keys | {"Q": [1, 0, 0], "noise_std": [0.1, 0, 0]}, "--basis", "")
    found = nlq_json("analyze", tmp_path)
    gain = policy(tmp_path)["K1"][0][0]
    assert (found["stable"], found["marginal_poles"]) == (True, 2)
    assert found["gain_margin_db"] == pytest.approx(20 * np.log10(1.9 / (0.5 * gain)), rel=1e-3)


def test_a_run_without_a_model_or_a_policy_says_so(serve, tmp_path):
    server = serve("paper3")
    learn(server, tmp_path / "a", "--method", "two-point", "--iterations", 1, "--rollouts", 4)
    assert "has no model" in nlq("analyze", tmp_path / "a", status=1).stderr
    learn(server, tmp_path / "b", "--max-steps", 2, status=1)
    assert "has no policy" in nlq("analyze", tmp_path / "b", status=1).stderr
    assert "checkpoint" in nlq("analyze", tmp_path, status=2).stderr
