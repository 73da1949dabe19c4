import contextlib
import signal
import socket
import socketserver
import struct
import threading
import types

import pytest
from programs import EXAMPLES, Server, nlq
from python_plants import ENV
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


@contextlib.contextmanager
def name_server(hosts):
    """Answers DNS queries for any name with these IPv4 addresses, as a headless Service does."""

    class Answer(socketserver.BaseRequestHandler):
        def handle(self):
            query, reply_through = self.request
            question = query[12 : query.index(0, 12) + 5]
            found = hosts if question[-4:-2] == b"\0\1" else []
            header = query[:2] + struct.pack("!5H", 0x8180, 1, len(found), 0, 0)
            record = struct.pack("!HHHIH", 0xC00C, 1, 1, 0, 4)
            records = b"".join(record + socket.inet_aton(host) for host in found)
            reply_through.sendto(header + question + records, self.client_address)

    with socketserver.UDPServer(("127.0.0.1", 0), Answer) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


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
    servers = [serve(plant, env=ENV) for _ in range(3)]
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


def test_a_name_gives_its_replicas_and_those_that_come_later(serve, tmp_path, monkeypatch):
    hosts = ["127.0.0.2", "127.0.0.3"]
    first = serve(PLANT, listen=f"{hosts[0]}:0")
    port = first.address.split(":")[1]
    second = serve(PLANT, listen=f"{hosts[1]}:{port}")
    flags = ["--method", "paper", "--rollouts", 2 * 10**9]
    with name_server(hosts) as dns:
        service = types.SimpleNamespace(address=f"dns://{dns}/plants.test:{port}")
        monkeypatch.setenv("no_grpc_proxy", "plants.test")
        with learning(service, tmp_path, *flags, lines=1):
            wait_until_working(first)
            wait_until_working(second)
            late = serve(PLANT, listen=f"127.0.0.4:{port}")
            hosts.append("127.0.0.4")
            wait_until_working(late)
    assert all(server.stop() > 0 for server in [first, second, late])


def test_replicas_of_different_plants_are_refused(serve, tmp_path):
    servers = [serve(PLANT), serve(PLANT), serve(PLANT.read_text() + "noise_std: 0.001\n")]
    errors = learn(together(servers), tmp_path / "run", status=1).stderr
    assert "describe different plants" in errors
    assert [server.stop() for server in servers] == [0, 0, 0]
