import itertools
import os
import re
import resource
import signal

import pytest
from programs import EXAMPLES, Server
from runs import files, gains, history, learn, learning, policy, verdict

FLAGS = ["--method", "two-point", "--seed", 7, "--rollouts", 512, "--iterations", 120]
PLANT = EXAMPLES / "paper3.yaml"


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    with Server.of_plant(PLANT) as server:
        learn(server, out, *FLAGS)
    return out


def test_kills_change_nothing_and_waste_an_iteration_each(serve, tmp_path, unbroken):
    server, out = serve(PLANT), tmp_path / "run"
    moments = [0, 1, 2, 12, 13, 40, 70]
    for lines in moments:
        with learning(server, out, *FLAGS, "--resume", lines=lines) as run:
            run.kill()
        if lines > 1:
            assert len(gains(policy(out))) == 18
    learn(server, out, "--resume")
    assert policy(out) == policy(unbroken)
    assert history(out) == history(unbroken)
    counts = [0] + [line["plant_steps"] for line in history(out)[:-1]]
    longest = max(after - before for before, after in itertools.pairwise(counts))
    assert server.stop() <= policy(out)["plant_steps"] + len(moments) * longest


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_best_policy(serve, tmp_path, unbroken, how):
    server, out = serve(PLANT), tmp_path / "run"
    with learning(server, out, *FLAGS, lines=20) as run:
        run.send_signal(how)
        summary, errors = run.communicate(timeout=30)
    assert run.returncode == 0
    assert "interrupted" in summary
    assert "--resume" in errors
    lines = history(out)
    assert gains(policy(out)) == gains(lines[-1]) != gains(lines[0])
    assert policy(out)["plant_steps"] == server.stop()
    assert (out / "report.html").exists()

    learn(serve(PLANT), out, "--resume", "--via", "step")
    assert gains(policy(out)) == gains(policy(unbroken))
    assert len(history(out)) == len(history(unbroken))


def test_the_default_method_resumes_after_a_kill(serve, tmp_path):
    server, out = serve("pendulum"), tmp_path / "run"
    learn(server, tmp_path / "unbroken")
    with learning(server, out, lines=2) as run:
        run.kill()
    learn(server, out, "--resume")
    assert history(out) == history(tmp_path / "unbroken")


def test_a_signal_cuts_a_long_iteration_short(serve, tmp_path):
    flags = ["--method", "paper", "--rollouts", 2 * 10**9, "--iterations", 1]
    with learning(serve(PLANT), tmp_path / "run", *flags, lines=1) as run:
        run.send_signal(signal.SIGINT)
        assert run.wait(timeout=20) == 0
    first, last = history(tmp_path / "run")
    assert gains(first) == gains(last)


def test_a_lost_server_leaves_the_run_ready_to_resume(serve, tmp_path):
    """The plant doesn't replay, so the learner must not wait to drive it again."""
    plant = PLANT.read_text() + "replayable: false\n"
    server, out = serve(plant), tmp_path / "run"
    with learning(server, out, *FLAGS, lines=10) as run:
        server.process.kill()
        errors = run.communicate(timeout=60)[1]
    assert run.returncode == 1
    assert "--resume" in errors
    learn(serve(plant), out, "--resume")
    assert history(out)[-1]["iteration"] == 120


def test_resuming_a_finished_run_takes_no_steps(serve, unbroken):
    server, before = serve(PLANT), files(unbroken)
    assert "finished 120 iterations" in learn(server, unbroken, "--resume").stdout
    assert server.stop() == 0
    assert files(unbroken) == before


@pytest.mark.parametrize("method", ["guided", "lqr", "two-point"])
@pytest.mark.parametrize("budget", [20, 300, 2500])
def test_a_larger_budget_takes_a_run_to_its_end(serve, tmp_path, method, budget):
    server, more = serve(PLANT), ["--resume", "--max-steps", 10**7]
    learn(server, tmp_path, "--method", method, "--max-steps", budget, status=None)
    summary = learn(server, tmp_path, *more).stdout
    assert re.search("converged|solved|finished 200", summary)
    assert verdict(tmp_path) == ("converged" if method == "guided" else "works")
    assert "--max-steps" not in summary
    counts = [line["plant_steps"] for line in history(tmp_path)]
    assert counts == sorted(counts)
    assert counts[-1] == policy(tmp_path)["plant_steps"] == server.stop()


def test_a_raised_budget_is_a_budget_too(serve, tmp_path):
    server = serve(PLANT)
    assert "larger --max-steps" in learn(server, tmp_path, *FLAGS, "--max-steps", 10**5).stdout
    first = history(tmp_path)
    assert "larger" in learn(server, tmp_path, "--resume", "--max-steps", 10**4, status=2).stderr
    learn(server, tmp_path, "--resume", "--max-steps", 3 * 10**5)
    assert history(tmp_path)[: len(first) - 2] == first[:-2]
    assert 2 * 10**5 < policy(tmp_path)["plant_steps"] == server.stop() <= 3 * 10**5


def test_a_budget_raised_too_little_loses_nothing(serve, tmp_path):
    server = serve(PLANT)
    learn(server, tmp_path, "--method", "two-point", "--max-steps", 600)
    before = files(tmp_path)
    refusal = learn(server, tmp_path, "--resume", "--max-steps", 610, status=2).stderr
    assert files(tmp_path) == before
    learn(server, tmp_path, "--resume", "--max-steps", re.search(r"at least (\d+)", refusal)[1])
    assert policy(tmp_path)["plant_steps"] == server.stop()


def test_a_changed_plant_or_option_is_refused(serve, unbroken):
    before = files(unbroken)
    changed = serve(PLANT.read_text().replace("0.3211", "0.3212"))
    assert "plant has changed" in learn(changed, unbroken, "--resume", status=1).stderr
    server = serve(PLANT)
    for flag, value in [
        ("--seed", 8),
        ("--method", "paper"),
        ("--step-size", 0.1),
        ("--basis", "x0^2"),
    ]:
        assert (
            f"another {flag}" in learn(server, unbroken, "--resume", flag, value, status=2).stderr
        )
    assert server.stop() == changed.stop() == 0
    assert files(unbroken) == before


def test_a_damaged_or_newer_checkpoint_is_refused(serve, tmp_path, unbroken):
    server, whole = serve(PLANT), (unbroken / "checkpoint").read_bytes()
    for content, message in [
        (b"", "damaged"),
        (whole[:-9], "damaged"),
        (whole.replace(b"two-point", b"two-paint"), "damaged"),
        (whole.replace(b"format\x02", b"format\x03"), "format 3"),
    ]:
        (tmp_path / "checkpoint").write_bytes(content)
        assert message in learn(server, tmp_path, "--resume", status=2).stderr
        assert files(tmp_path) == {"checkpoint": content}


def room_for(size):
    """Writes then fail as on a full disk, which only root could mount."""
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def test_a_disk_that_fills_damages_nothing(serve, tmp_path, unbroken):
    server, out = serve(PLANT), tmp_path / "run"
    done = learn(server, out, *FLAGS, status=1, **room_for(30_000))
    assert "can't write" in done.stderr
    assert "--resume" in done.stderr
    assert len(history(out)) > 10
    assert sorted(files(out)) == ["checkpoint", "history.jsonl", "policy.json"]
    learn(server, out, "--resume")
    assert policy(out) == policy(unbroken)


def test_a_full_disk_is_found_before_any_step(serve, unbroken):
    server, before = serve(PLANT), files(unbroken)
    done = learn(server, unbroken, "--overwrite", status=1, **room_for(0))
    assert "can't write" in done.stderr
    assert server.stop() == 0
    assert files(unbroken) == before


def test_an_unwritable_directory_is_found_before_any_step(serve, tmp_path):
    server = serve(PLANT)
    (tmp_path / "file").touch()
    (tmp_path / "locked").mkdir(0o555)
    for out in ["file", "file/run"] + ["locked"] * (os.geteuid() != 0):
        assert out in learn(server, tmp_path / out, status=1).stderr
    assert server.stop() == 0
