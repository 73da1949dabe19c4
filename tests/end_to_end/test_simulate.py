"""nlq simulate."""

import csv
import io

import pytest
from programs import nlq, nlq_json

INTEGRATOR = """
states: [level]
actions: [flow]
next: [level + flow]
Q: 1
R: 2
horizon: 3
dt: 0.1
setpoint: 1
action_limit: 1
state_limit: 9
initial_state: {box: 1}
"""


@pytest.fixture
def policy(tmp_path):
    def write(gains):
        path = tmp_path / "policy.json"
        path.write_text(f'{{"K1": {gains}}}')
        return path

    return write


def rows_of(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


def test_an_episode_worked_by_hand(serve, policy):
    assert nlq("simulate", serve(INTEGRATOR).address, policy(0.5), "--from", "-3").stdout == (
        "episode,step,time,level,flow,flow.requested,cost,ending\n"
        "0,0,0,-3,1,2,24,\n"
        "0,1,0.1,-2,1,1.5,13.5,\n"
        "0,2,0.2,-1,1,1,6,\n"
        "0,3,0.3,0,,,,horizon\n"
    )


def test_episodes_are_those_that_evaluate_runs_by_either_route(serve, policy):
    arguments = [serve("pendulum").address, policy([20, 5]), "--episodes", 40, "--seed", 7]
    done = nlq("simulate", *arguments)
    assert done.stdout == nlq("simulate", *arguments, "--via", "step").stdout
    rows = rows_of(done)
    assert len(rows) == 40 * 101
    mean = sum(float(row["cost"] or 0) for row in rows) / 40
    assert mean == pytest.approx(nlq_json("evaluate", *arguments)["mean_cost"], rel=1e-12)


def test_batches_continue_the_numbering_and_the_seeds(serve, policy):
    address = serve(INTEGRATOR).address
    # These leave the state limit in a few steps, but fill a batch each.
    rows = rows_of(nlq("simulate", address, policy(-9), "--episodes", 3, "--horizon", 400_000))
    assert rows == rows_of(nlq("simulate", address, policy(-9), "--episodes", 3, "--horizon", 99))
    ends = [(row["episode"], row["ending"]) for row in rows if row["ending"]]
    assert ends == [("0", "terminated"), ("1", "terminated"), ("2", "terminated")]


def test_a_diverged_episode_is_written_before_the_error(serve, policy):
    server = serve("A: 1000\nB: 1\nQ: 1\nR: 1\nhorizon: 20\ninitial_state: {sphere: 2}")
    done = nlq("simulate", server.address, policy(0), status=1)
    assert [row["ending"] for row in rows_of(done)] == ["", "", "", "", "diverged"]
    assert "1 diverged" in done.stderr


def test_a_plants_names_keep_their_columns(serve, policy):
    server = serve(
        "states: [cost, cost_, θ]\nactions: [step]\nnext: [step, 0, 0]\n"
        "Q: 1\nR: 1\nhorizon: 1\ninitial_state: {box: 1}"
    )
    header = nlq("simulate", server.address, policy([0, 0, 0])).stdout.splitlines()[0]
    assert header == "\ufeffepisode,step_,cost,cost_,θ,step,cost__,ending"


@pytest.mark.parametrize(
    ("start", "message"),
    [("1,2", "a number for each of level, got 2"), ("1;2", "got '1;2'"), ("nan", "got 'nan'")],
)
def test_a_bad_start_is_named(serve, policy, start, message):
    done = nlq("simulate", serve(INTEGRATOR).address, policy(1), "--from", start, status=2)
    assert message in done.stderr
    assert not done.stdout
