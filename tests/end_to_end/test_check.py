"""nlq check, on sound servers and on one that is broken for each rule."""

import re

import pytest
from faulty import FaultyServer
from programs import nlq

# The fault, the rule that it breaks, and what the report must say.
FAULTS = [
    ("version-2", "version", "speaks protocol version 2"),
    ("other-service", "version", "another protocol version"),
    ("same-names", "description", "'a'"),
    ("restless", "description", "another answer"),
    ("one-start", "stream", "a second start"),
    ("chatters only-step", "stream", "more responses than requests"),
    ("few-states", "shapes", "states: expected 10 values, got 9"),
    ("one-cost", "shapes", "costs: expected 5 values, got 1"),
    ("no-steps", "shapes", "steps: expected 5 values, got 0"),
    ("no-id", "plant id", "'mock'"),
    ("nan-state", "finite", "'b' is nan at step 1"),
    ("infinite-cost", "finite", "the cost is inf"),
    ("breaks", "finite", "the solver gave up"),
    ("long", "horizon", "past a horizon of 6"),
    ("short", "horizon", "after 5 of 6 steps"),
    ("no-horizon-0", "horizon", "past a horizon of 0"),
    ("miscounts only-step", "endings", "took 1 steps reports 2"),
    ("ends-early drifts only-step", "endings", "still changes"),
    ("ends-early charges only-step", "endings", "had ended costs 1"),
    ("unseeded", "replay", "with the same seed and actions"),
    ("32-bit", "seeds", "bit 62"),
    ("double", "seeds", "bit 0"),
    ("by-place", "neighbours", "reverse order"),
    ("transposed", "neighbours", "reverse order"),
    ("ignores-starts", "starts", "moved it by 0"),
    ("takes-no-seeds", "refusals", "no seeds was accepted"),
    ("takes-both", "refusals", "both a start and actions"),
    ("takes-extra-actions", "refusals", "one action too many"),
    ("takes-bad-starts", "refusals", "one starting value too many"),
    ("takes-bad-starts rig", "refusals", "doesn't offer"),
    ("takes-extra-gains", "refusals", "one gain too many"),
    ("wrong-code", "refusals", "got UNKNOWN"),
    ("wrong-sign", "rollout", "action[0] at step 0"),
    ("wrong-sign rig", "rollout", "action[0] at step 0"),
    ("one-policy", "rollout", "action[0]"),
    ("other-seeds", "rollout", "compared with Step"),
    ("mean-cost", "rollout", "sum to"),
    ("plain-differs", "rollout", "without record"),
    ("memory wrong-sign", "rollout", "action[0] at step 0"),
    ("memory unstarted-memory", "memory", "action[0] at step 0"),
    ("memory frozen-memory", "memory", "action[0] at step 1"),
    ("memory deaf-memory", "memory", "action[0] at step 1"),
    ("memory no-terms", "memory", "action[0] at step 1"),
    ("memory takes-bad-memory", "refusals", "memory's update"),
    ("perturbation unperturbed", "perturbation", "action[0] at step 0"),
    ("perturbation other-stream", "perturbation", "action[0] at step 0"),
]


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    with FaultyServer(tmp_path_factory.mktemp("faulty")) as server:

        def check(faults, *flags, status):
            """Returns the command's result, and all that the server was asked to do."""
            server.misbehave(faults)
            return nlq("check", server.address, *flags, status=status), server.seen()

        yield check


def rules(done, verdict):
    return re.findall(rf"^{verdict} +([a-z ]+)", done.stdout, re.MULTILINE)


@pytest.mark.parametrize("plant", ["cartpole", "laplacian", "tanks", "quadrotor", "sine64"])
def test_own_server_passes_every_rule(serve, plant):
    assert len(rules(nlq("check", serve(plant).address), "ok")) == 17


def test_noisy_sensors_and_few_episodes_pass(serve):
    server = serve(
        "{A: 0.9, B: 1, Q: 1, R: 1, horizon: 3, initial_state: {box: 1}, noise_std: 0.1,"
        " measurement_noise_std: 0.5, state_limit: 1.1, max_episodes: 2}"
    )
    assert len(rules(nlq("check", server.address), "ok")) == 17


@pytest.mark.parametrize(
    ("faults", "skipped"),
    [
        ("", ["memory", "perturbation"]),
        ("memory perturbation", []),
        ("memory perturbation ends-early", []),
        ("fixed-start", ["memory", "perturbation"]),
        ("only-step", ["rollout", "memory", "perturbation"]),
        ("memory perturbation rig unseeded", ["replay", "neighbours", "starts"]),
    ],
)
def test_sound_servers_pass(faulty, faults, skipped):
    done, _ = faulty(faults, status=0)
    assert rules(done, "skipped") == skipped
    assert ("every seed gave the same" in done.stdout) == (faults == "fixed-start")


@pytest.mark.parametrize(("faults", "rule", "evidence"), FAULTS)
def test_a_fault_breaks_its_own_rule_alone(faulty, faults, rule, evidence):
    done, _ = faulty(faults, status=1)
    assert rules(done, "FAILED") == [rule], done.stdout
    assert re.search(rf"{re.escape(evidence)}.*\n +fix: \w+", done.stdout), done.stdout
    assert done.stderr.endswith(f"breaks these rules: {rule}\n")


def test_one_draw_for_a_whole_batch_is_caught(faulty):
    done, _ = faulty("one-draw", status=1)
    assert "neighbours" in rules(done, "FAILED")


def test_a_server_that_holds_its_replies_back_is_late(faulty):
    done, _ = faulty("buffers", "--max-latency", 1.5, status=1)
    assert rules(done, "FAILED") == ["latency"]
    assert "no answer to a start within 1.5 s" in done.stdout


def test_a_rig_gets_a_few_short_episodes_of_small_actions(faulty):
    _, seen = faulty("memory perturbation rig unseeded", status=0)
    batches = [line for line in seen if "episodes" in line]
    assert {batch["episodes"] for batch in batches} == {1}
    assert len(batches) <= 10
    assert max(batch["horizon"] for batch in batches) == 4
    actions = [line["actions"] for line in seen if "actions" in line]
    assert 0 < len(actions) <= 24
    assert all(abs(u - 2) < 0.02 and 0 <= v < 0.01 for u, v in actions)


def test_no_server_is_an_error_not_a_verdict(tmp_path):
    done = nlq("check", f"unix:{tmp_path}/absent", status=1)
    assert not done.stdout
    assert "absent" in done.stderr
