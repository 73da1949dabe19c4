"""The default method, with no flags, on plants that need a controller with memory."""

import numpy as np
import pytest
from hidden import HORIZON, Hidden, Lqg, exported, least_gap, lqr
from hidden_plants import Cart, Linear, Tank
from programs import nlq_json
from runs import learn, policy, summary, verdict

TARGET = 0.03
EPISODES = 600
LINEAR = {
    "dead time": Hidden(
        Linear,
        a=[[1.02, 0.3, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1], [0, 0, 0, 0]],
        b=[0, 0, 0, 1],
        c=[[1, 0, 0, 0]],
        q=[1, 0, 0, 0],
        r=0.1,
        noise=[0.05, 0, 0, 0],
        sensors=[0.02],
    ),
    "few sensors": Hidden(
        Linear,
        a=[[1, 0.2, 0], [-0.1, 1, 0.2], [0, 0, 0.7]],
        b=[0.05, 0.1, 0.3],
        c=[[1, 0, 0]],
        q=[1, 0.1, 0],
        r=0.05,
        noise=[0, 0.05, 0.02],
        sensors=[0.05],
    ),
    "noisy sensors": Hidden(
        Linear,
        a=[[1, 0.1], [0.2, 1]],
        b=[0, 0.1],
        c=[[1, 0], [0, 1]],
        q=[1, 0.1],
        r=0.05,
        noise=[0, 0.05],
        sensors=[0.2, 0.5],
    ),
}
FOUND = {"dead time": "3 steps of dead time", "few sensors": "2 hidden states"}


def learned(serve, plant, out):
    """The summary of a run that stops by itself within 30,000 steps, with a policy that holds."""
    said = learn(plant.served(serve), out).stdout
    print(said)
    assert verdict(out) in ("converged", "works")
    assert policy(out)["plant_steps"] <= 30_000
    return summary(said)


@pytest.mark.parametrize("name", LINEAR)
def test_comes_near_the_true_lqg_cost_and_claims_no_more(serve, tmp_path, name):
    plant = LINEAR[name]
    lines = learned(serve, plant, tmp_path)
    assert policy(tmp_path)["format"] == 2
    gap = least_gap(
        plant.run(exported(tmp_path), EPISODES)[0], plant.run(Lqg(plant.make()), EPISODES)[0]
    )
    assert gap < min(TARGET, policy(tmp_path)["verdict"]["gap_bound"] or TARGET)
    assert FOUND.get(name, name) in lines["note"]


@pytest.mark.parametrize("flaw", [{"load": 1}, {"jump": 1}, {"load": 1, "jump": 1}], ids=str)
def test_no_error_is_left_far_past_the_horizon(serve, tmp_path, flaw):
    plant = Hidden(Tank, **flaw)
    lines = learned(serve, plant, tmp_path)
    last = plant.run(exported(tmp_path), 20, 20 * HORIZON)[1]
    errors = last[:, 0] - (last[:, 1] if "jump" in flaw else 0)
    # An error of 1% of the load or the jump would cost 0.5% of the best.
    assert np.abs(errors).max() < 0.01
    assert ("integral action on y0" if "load" in flaw else "feedforward from y1") in lines["note"]


@pytest.mark.parametrize(
    "flaw",
    [{"spread": 1}, {"resolution": 0.1}, {"wild_share": 0.01}, {"rate_limit": 1}],
    ids=str,
)
def test_a_flawed_cart_holds_and_does_no_worse_than_lqr(serve, tmp_path, flaw):
    plant = Hidden(Cart, **flaw)
    lines = learned(serve, plant, tmp_path)
    gain = lqr([[1, 0.1], [0.03, 1]], [0, 0.1], [1, 0.1], 0.1)
    costs = plant.run(exported(tmp_path), EPISODES)[0]
    assert least_gap(costs, plant.run(lambda y: -y @ gain, EPISODES)[0]) < TARGET
    # Episodes start within 1.
    assert np.abs(plant.run(exported(tmp_path), 50, 10 * HORIZON)[1]).max() < 5
    assert float(lines["worst tenth"].split()[0]) > float(lines["cost"].split()[0])


def test_a_zero_just_outside_the_unit_circle_is_not_cancelled(serve, tmp_path):
    """Cancelling the zero at 1.006 is cheapest for 200 steps, and then the action runs away."""
    server = serve("""
        states: [slow, fast]
        actions: [u]
        next: [slow + 0.2*u, 0.9*fast + 0.2*u]
        definitions: {y: 1.06*fast - 0.06*slow}
        outputs: [y]
        cost: y^2 + 0.01*u^2
        noise_std: [0.5, 0.03]
        measurement_noise_std: 0.01
        initial_state: {gaussian: [0.5, 0.03]}
        horizon: 200
        """)
    learn(server, tmp_path)
    short, long = (
        nlq_json("evaluate", server.address, tmp_path / "policy.json", "--horizon", steps)
        for steps in (200, 4000)
    )
    # A pole at 1.006 would multiply the cost by 1e20.
    assert long["mean_cost"] / 4000 < 10 * short["mean_cost"] / 200
