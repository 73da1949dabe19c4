import signal
import types

import pytest
from programs import EXAMPLES, Server, nlq
from runs import history, learn, learning, policy
from watching import wait_until_working

PLANT = EXAMPLES / "paper3.yaml"
FLAGS = ["--method", "two-point", "--seed", 7, "--rollouts", 512, "--iterations", 100]
# Each episode waits until every replica has one, so only a client that keeps them all busy
# ever finishes.
MEETING = """
import os, pathlib, time

class Meeting:
    def __init__(self):
        self.round = 0

    def reset(self, seed=None):
        return [0.5], {}

    def step(self, action):
        self.round += 1
        folder = pathlib.Path(__file__).parent
        (folder / f"{self.round}-{os.getpid()}").touch()
        while len(list(folder.glob(f"{self.round}-*"))) < 3:
            time.sleep(0.01)
        return [0.25], -1.0, False, False, {}
"""


def together(servers):
    return types.SimpleNamespace(address="ipv4:" + ",".join(s.address for s in servers))


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    out = tmp_path_factory.mktemp("alone")
    with Server.of_plant(PLANT) as server:
        learn(server, out, *FLAGS)
    return out


@pytest.mark.parametrize("via", ["rollout", "step"])
def test_replicas_share_the_work_and_change_nothing(serve, tmp_path, alone, via):
    servers = [serve(PLANT) for _ in range(3)]
    learn(together(servers), tmp_path, *FLAGS, "--via", via)
    assert policy(tmp_path) == policy(alone)
    assert history(tmp_path) == history(alone)
    served = [server.stop() for server in servers]
    assert sum(served) == policy(alone)["plant_steps"]
    assert min(served) > sum(served) / 20


def test_replicas_of_one_episode_each_all_run_at_once(serve, tmp_path):
    (tmp_path / "meeting.py").write_text(MEETING)
    plant = tmp_path / "meeting.yaml"
    plant.write_text("{python: 'meeting.py:Meeting', states: [x], actions: [u], horizon: 1}")
    (tmp_path / "policy.json").write_text('{"format": 1, "basis": [], "K1": [[0]], "K2": [[]]}')
    servers = [serve(plant) for _ in range(3)]
    nlq("evaluate", together(servers).address, tmp_path / "policy.json", "--episodes", 6)
    assert [server.stop() for server in servers] == [4, 4, 4]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
def test_a_lost_replica_changes_nothing(serve, tmp_path, alone, how):
    servers = [serve(PLANT) for _ in range(3)]
    with learning(together(servers), tmp_path, *FLAGS, "--frozen-after", 2, lines=10) as run:
        servers[0].process.send_signal(how)
        errors = run.communicate(timeout=60)[1]
    servers[0].process.kill()
    assert run.returncode == 0, errors
    assert f"lost the server at ipv4:{servers[0].address}" in errors
    assert ("frozen" in errors) == (how == signal.SIGSTOP)
    assert policy(tmp_path) == policy(alone)


def test_a_late_replica_joins_in(serve, tmp_path):
    servers = [serve(PLANT), serve(PLANT)]
    servers[1].process.send_signal(signal.SIGSTOP)
    flags = ["--method", "paper", "--rollouts", 2 * 10**9]
    try:
        with learning(together(servers), tmp_path, *flags, lines=1) as run:
            servers[1].process.send_signal(signal.SIGCONT)
            assert f"connected to ipv4:{servers[1].address}\n" in iter(run.stderr)
            wait_until_working(servers[1])
    finally:
        servers[1].process.send_signal(signal.SIGCONT)
    assert servers[1].stop() > 0


def test_replicas_of_different_plants_are_refused(serve, tmp_path):
    servers = [serve(PLANT), serve(PLANT), serve(PLANT.read_text() + "noise_std: 0.001\n")]
    errors = learn(together(servers), tmp_path / "run", status=1).stderr
    assert "describe different plants" in errors
    assert [server.stop() for server in servers] == [0, 0, 0]
