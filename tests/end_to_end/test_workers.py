"""Workers that crash, hang and leak, and a rig that must be left safe."""

import math
import os
import pathlib
import shutil
import signal

import pytest
import rig
from programs import run
from python_plants import ENV, connect, is_running, start, step
from watching import eventually

# isort: split
from nlq_plant import ServerError
from nlq_plant.endings import DIVERGED, FAILED, HORIZON, RUNNING, TERMINATED


class Bench:
    """A served rig, and a client of it."""

    def __init__(self, serve, folder):
        self.serve, self.folder = serve, folder
        self.code = pathlib.Path(shutil.copy(rig.__file__, folder))

    def open(self, *flags, episodes=1):
        path = self.folder / "rig.yaml"
        path.write_text(
            f"python: rig.py:Rig\nparameters: {{notes: '{self.folder}/notes'}}\n"
            f"states: [pid, sum]\nactions: [order]\nmax_episodes: {episodes}\n"
            "state_limit: {min: [null, -50], max: null}\n"
        )
        self.server = self.serve(path, *flags, env=ENV)
        self.client = connect(self.server)

    def start(self, episodes=1, horizon=10):
        return start(self.client, range(episodes), horizon)

    def calls(self):
        return (self.folder / "notes").read_text().split()

    def expect(self, calls):
        eventually(lambda: len(self.calls()) >= len(calls.split()))
        assert self.calls() == calls.split()


@pytest.fixture
def bench(serve, tmp_path):
    return Bench(serve, tmp_path)


def pids(batch):
    return [int(pid) for pid in batch.states[:, 0]]


def test_stop_follows_every_kind_of_ending_on_one_instance(bench):
    bench.open()
    calls = "make"
    bench.expect(calls)  # Loading doesn't drive it.
    for action, ending in [
        (0, HORIZON),
        (rig.TERMINATE, TERMINATED),
        (-60, TERMINATED),
        (math.nan, DIVERGED),
    ]:
        batch = step(bench.start(horizon=1), action)
        assert batch.endings == [ending]
        calls += " reset stop"
        bench.expect(calls)
    bench.start().close()
    bench.expect(calls + " reset stop")
    bench.server.stop()
    bench.expect(calls + " reset stop close")


def test_stop_reaches_one_episode_while_its_batch_goes_on(bench):
    bench.open(episodes=2)
    batch = step(bench.start(2), -60, 1)
    bench.expect("make reset make reset stop")
    assert step(batch, 5, 1).states[:, 1].tolist() == [-60, 2]


def test_an_exception_fails_one_episode_and_only_the_log_has_its_text(bench):
    bench.open(episodes=2)
    batch = step(bench.start(2), rig.RAISE, 1)
    assert batch.endings.tolist() == [FAILED, RUNNING]
    assert "ValueError" in batch.failure and "7.25" not in batch.failure
    assert "7.25" in bench.server.log() and "rig.py" in bench.server.log()
    bench.expect("make reset make reset stop close")
    assert step(batch, 0, 1).states[1, 1] == 2


@pytest.mark.parametrize(
    ("order", "cause", "logged", "calls"),
    [
        (rig.CRASH, "crashed", "Segmentation fault", ""),
        (rig.EXIT, "crashed", "status 3", "stop close"),
        (rig.HANG, "no answer in 2 s", "no answer", "hang stop close"),
        (rig.FREEZE, "no answer in 2 s", "signal 9", "hang"),
    ],
)
def test_a_broken_worker_is_replaced_and_the_rig_stopped(bench, order, cause, logged, calls):
    bench.open("--worker-timeout", 2)
    batch = bench.start()
    (pid,) = pids(batch)
    assert step(batch, order).endings == [FAILED]
    assert cause in batch.failure
    bench.expect(f"make reset {calls} make stop")  # Before any client asks for more.
    assert not is_running(pid) and logged in bench.server.log()
    assert step(bench.start(), 1).states[0, 1] == 1


def test_a_crash_spares_the_episodes_of_other_workers(bench):
    bench.open("--workers", 3, episodes=6)
    batch = bench.start(6)
    assert sorted(map(pids(batch).count, set(pids(batch)))) == [2, 2, 2]
    step(batch, 1, 2, rig.CRASH, 4, 5, 6)
    assert batch.endings.tolist() == [RUNNING, RUNNING, FAILED, FAILED, RUNNING, RUNNING]
    assert step(batch, *[1] * 6).states[:, 1].tolist() == [2, 3, 0, 0, 6, 7]
    batch.close()
    assert len(set(pids(bench.start(6)))) == 3


def test_clients_share_a_worker(bench):
    bench.open(episodes=2)
    first, second = bench.start(), bench.start()
    for _ in range(3):
        step(first, 1), step(second, 2)
    assert pids(first) == pids(second)
    assert (first.states[0, 1], second.states[0, 1]) == (3, 6)


def test_a_rig_gets_one_worker_and_one_client(bench):
    bench.open("--workers", 4)
    held = bench.start()
    with pytest.raises(ServerError, match="RESOURCE_EXHAUSTED"):
        bench.start()
    bench.expect("make reset")
    assert step(held, 1).endings == [RUNNING]


def test_a_long_batch_is_not_a_hang(bench):
    bench.open("--worker-timeout", 2, episodes=50)
    assert (step(bench.start(50), *[rig.DAWDLE] * 50).endings == RUNNING).all()


def test_a_worker_that_leaks_is_replaced_between_episodes(bench):
    bench.open()
    (pid,) = pids(step(bench.start(horizon=1), 0))
    leaking = step(bench.start(horizon=2), rig.LEAK)
    assert pids(leaking) == [pid] and step(leaking, 0).endings == [HORIZON]
    assert pids(bench.start()) != [pid] and not is_running(pid)


def test_a_worker_that_dies_idle_fails_no_episode(bench):
    bench.open()
    (pid,) = pids(bench.start(horizon=0))
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: not is_running(pid))
    assert step(bench.start(), 1).endings == [RUNNING]


def test_a_replacement_with_other_code_is_not_served(bench):
    bench.open()
    code = bench.code.read_text()
    bench.code.write_text(code + "# Edited.\n")
    step(bench.start(), rig.CRASH)
    assert bench.start().endings == [FAILED]
    assert "the plant has changed" in bench.server.log()
    bench.code.write_text(code)
    assert bench.start().endings == [RUNNING]


def hang(bench, order):
    """A batch whose step is under way, and the ids of its worker and of that one's child."""
    batch = step(bench.start(), rig.FORK)
    processes = [int(pid) for pid in batch.states[0]]
    batch.step([order])
    bench.expect("make reset hang")
    return batch, processes


def test_a_client_that_leaves_a_hung_step_gets_the_rig_stopped(bench):
    bench.open("--worker-timeout", 600)
    batch, _ = hang(bench, rig.HANG)
    batch.close()
    bench.expect("make reset hang stop close make stop")


@pytest.mark.parametrize(
    ("how", "order"),
    [(signal.SIGTERM, rig.HANG), (signal.SIGKILL, rig.HANG), (signal.SIGKILL, rig.FREEZE)],
)
def test_no_process_outlives_the_server(bench, how, order):
    bench.open("--worker-timeout", 600)
    _batch, processes = hang(bench, order)
    bench.server.process.send_signal(how)
    eventually(lambda: not any(map(is_running, [bench.server.process.pid, *processes])))
    assert ("stop" in bench.calls()) == (order == rig.HANG)


def test_what_a_plant_prints_goes_to_the_log(bench):
    bench.open("--workers", 2)
    bench.start(horizon=0)
    bench.server.process.terminate()
    assert bench.server.process.communicate()[0] == "served 1 steps in 1 episodes\n"
    assert "a word from the rig" in bench.server.log()
    checked = run("nlq-server", bench.folder / "rig.yaml", "--validate", "--workers", 2, env=ENV)
    assert checked.stdout.count("\n") == 1
