"""What a server sends is input too: each command gives a clear error or a sound result."""

import math
import re

import pytest
from faulty import FaultyServer
from programs import nlq
from runs import gains, policy

LEARN = "learn --out run --overwrite --max-steps 3000 --method"
COMMANDS = [
    *(f"{LEARN} {method}" for method in ("guided", "lqr", "paper", "two-point")),
    f"{LEARN} two-point --start p.json",
    "evaluate p.json --episodes 20",
    "simulate p.json --episodes 20",
    "diagnose p.json --episodes 10",
    "bench p.json --episodes 8 --seconds 0.001",
]
ESCAPE = "\x1b[2J\x9b"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with FaultyServer(tmp_path_factory.mktemp("faulty")) as running:
        yield running


@pytest.fixture
def attempt(server, tmp_path):
    (tmp_path / "p.json").write_text('{"K1": [[0.3, 0.5], [0, 0.3]]}')

    def run(command, status):
        name, *words = command.split()
        done = nlq(name, server.address, *words, status=status, cwd=tmp_path)
        assert not re.search("[\x1b\x07\x9b]", done.stdout + done.stderr)
        return done

    return run


@pytest.mark.parametrize("faults", ["one-cost", "few-states only-step", "miscounts"])
def test_wrong_sizes_and_counts_are_errors(server, attempt, faults):
    server.misbehave(faults, horizon=10)
    for command in COMMANDS:
        assert "the server broke the protocol" in attempt(command, 1).stderr


@pytest.mark.parametrize("faults", ["nan-start", "infinite-state only-step", "nan-cost", "breaks"])
def test_episodes_that_are_all_unsound_are_no_result(server, attempt, faults):
    server.misbehave(faults, horizon=10, name=ESCAPE)
    for command in COMMANDS[:-1]:
        assert re.search("diverge|gave up|don't settle", attempt(command, 1).stderr)
    assert re.search(r"(\d+) episodes .* \1 ended early", attempt(COMMANDS[-1], 0).stdout)


@pytest.mark.parametrize("fault", ["nan-state", "huge-state", "huge-cost"])
def test_a_few_unsound_episodes_are_counted_and_left_out(server, attempt, tmp_path, fault):
    server.misbehave(f"rare {fault}", horizon=10, basis=[])
    summary = attempt(f"{LEARN} guided", 1).stdout
    assert re.search(r"fails: \d\d% of episodes are lost.*leaving out", summary, re.DOTALL)
    assert all(map(math.isfinite, gains(policy(tmp_path / "run"))))
    assert "nan%" not in attempt(COMMANDS[7], 0).stdout
    assert re.search(r"cost +0\.\d+ .*diverged +4 of", attempt(COMMANDS[5], 1).stdout, re.DOTALL)


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("states", [f"x{i}" for i in range(100_000)], "1 to 1024"),
        ("states", ["a", "b" * 2_000_000], "200"),
        ("states", ["a", ESCAPE], "\\x1b"),
        ("actions", [], "actions"),
        ("basis", ["a"] * 100_000, "4096"),
        ("basis", ["(" * 100_000], "200"),
        ("name", "n" * 5_000_000, "larger than"),
        ("horizon", 2**32 - 1, "horizon"),
        ("dt", math.nan, "dt"),
        ("setpoint", [math.inf, 0], "setpoint"),
        ("trim", [0], "trim"),
        ("action_min", [math.nan, 0], "action_limit"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_description_is_refused_in_few_words(server, attempt, field, value, message):
    server.misbehave("", **{field: value})
    for command in ("describe", COMMANDS[0]):
        error = attempt(command, 1).stderr
        assert message in error
        assert len(error) < 1000
    assert not server.seen()


def test_text_cannot_drive_the_terminal(server, attempt):
    server.misbehave("", name=ESCAPE, plant_id=ESCAPE)
    assert attempt("describe", 0).stdout.count("\\x1b[2J") == 2
    assert "\\u001b" in attempt("describe --json", 0).stdout


def test_episodes_too_long_to_hold_are_refused_before_any_step(server, attempt, tmp_path):
    states = [f"x{i}" for i in range(1000)]
    server.misbehave("", states=states, basis=[], horizon=10**7)
    (tmp_path / "p.json").write_text(str({"K1": [[0] * 1000] * 2}))
    for command in COMMANDS[1:5] + COMMANDS[6:8]:
        assert "--horizon" in attempt(command, 2).stderr
    assert not server.seen()
