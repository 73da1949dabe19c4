import concurrent.futures
import json
import signal
import socket
import subprocess
import time

import pytest
from programs import BIN, EXAMPLES, Server, nlq
from python_plants import ENV
from runs import history, learn, learning, policy
from watching import wait_until_working

PLANT = EXAMPLES / "paper3.yaml"
FLAGS = ["--method", "two-point", "--seed", 7, "--rollouts", 512, "--iterations", 150]
SLEEPER = """
import time

class Sleeper:
    def reset(self, seed=None):
        return [0.5], {}

    def step(self, action):
        time.sleep(3)
        return [0.25], -1.0, False, False, {}
"""


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    with Server.of_plant(PLANT) as server:
        learn(server, out, *FLAGS)
    return out


@pytest.fixture
def address(tmp_path_factory):
    """One that no other test can take between a server and its successor."""
    return f"unix:{tmp_path_factory.mktemp('socket')}/s"


def restart(serve, server, run, plant):
    """The learner is held meanwhile, so that it can't finish first."""
    run.send_signal(signal.SIGSTOP)
    server.process.kill()
    server.process.wait()
    successor = serve(plant, listen=server.address)
    run.send_signal(signal.SIGCONT)
    return successor


def ending(run):
    errors = run.communicate(timeout=60)[1]
    return run.returncode, errors


def write_policy(folder, states, actions):
    path = folder / "policy.json"
    gains = {"K1": [[0] * states] * actions, "K2": [[]] * actions}
    path.write_text(json.dumps({"format": 1, "basis": [], **gains}))
    return path


def test_a_client_waits_for_a_starting_server(serve, address):
    with concurrent.futures.ThreadPoolExecutor() as pool:
        early = pool.submit(nlq, "describe", address, "--wait", 60)
        time.sleep(0.3)
        serve(PLANT, listen=address)
        assert "paper3" in early.result().stdout


def test_a_wrong_address_fails_with_its_cause():
    with socket.socket() as other:
        other.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{other.getsockname()[1]}"
        assert "refused" in nlq("describe", address, "--wait", 0.3, status=1).stderr
        assert "refused" in nlq("health", address, status=1).stderr
        other.listen()
        assert "no reply" in nlq("describe", address, "--wait", 0.3, status=1).stderr


@pytest.mark.parametrize(("via", "how"), [("rollout", signal.SIGKILL), ("step", signal.SIGTERM)])
def test_a_restart_changes_nothing(serve, tmp_path, address, unbroken, via, how):
    server = serve(PLANT, listen=address)
    with learning(server, tmp_path, *FLAGS, "--via", via, lines=10) as run:
        server.process.send_signal(how)
        server.process.wait()
        successor = serve(PLANT, listen=address)
        status, errors = ending(run)
    assert status == 0, errors
    assert "lost the server" in errors
    assert successor.stop() > 0
    assert policy(tmp_path) == policy(unbroken)
    assert history(tmp_path) == history(unbroken)


def test_a_server_that_stays_away_leaves_the_run_resumable(serve, tmp_path, address, unbroken):
    server = serve(PLANT, listen=address)
    with learning(server, tmp_path, *FLAGS, "--retry-for", 0.5, lines=10) as run:
        server.process.kill()
        status, errors = ending(run)
    assert status == 1
    assert "none was back within 0.5 s" in errors
    assert "--resume" in errors
    learn(serve(PLANT), tmp_path, "--resume")
    assert policy(tmp_path) == policy(unbroken)


def test_a_plant_that_cannot_replay_is_not_driven_again(serve, tmp_path, address):
    rig, out = PLANT.read_text() + "replayable: false\n", tmp_path / "run"
    server = serve(rig, listen=address)
    with learning(server, out, *FLAGS, lines=10) as run:
        successor = restart(serve, server, run, rig)
        status, errors = ending(run)
    assert status == 1
    assert "may be hardware" in errors
    assert "--resume" in errors
    assert successor.stop() == 0
    learn(serve(rig), out, "--resume")


@pytest.mark.parametrize("other", [PLANT.read_text() + "noise_std: 0.001\n", "cartpole"], ids=len)
def test_a_changed_plant_stops_the_run(serve, tmp_path, address, other):
    server = serve(PLANT, listen=address)
    with learning(server, tmp_path / "run", *FLAGS, lines=10) as run:
        successor = restart(serve, server, run, other)
        status, errors = ending(run)
    assert status == 1
    # Which it says depends on whether a call was under way.
    assert "the plant has changed" in errors or "a different plant" in errors
    assert successor.stop() == 0


@pytest.mark.parametrize("via", ["rollout", "step"])
def test_a_frozen_server_is_detected(serve, tmp_path, address, via):
    # Its messages are large enough to fill the socket, and leave a write stuck.
    server = serve("sine64", listen=address)
    command = [BIN / "nlq", "bench", server.address, write_policy(tmp_path, 64, 16), "--via", via]
    flags = ["--seconds", "600", "--episodes", "20000", "--frozen-after", "1", "--retry-for", "0"]
    with subprocess.Popen([*command, *flags], stderr=subprocess.PIPE, text=True) as run:
        wait_until_working(server)
        server.process.send_signal(signal.SIGSTOP)
        try:
            status, errors = ending(run)
        finally:
            run.kill()
            server.process.kill()
    assert status == 1
    assert "it is frozen" in errors


def test_a_slow_server_is_not_taken_for_frozen(serve, tmp_path):
    (tmp_path / "sleeper.py").write_text(SLEEPER)
    plant = tmp_path / "sleeper.yaml"
    plant.write_text("{python: 'sleeper.py:Sleeper', states: [x], actions: [u], horizon: 1}")
    flags = ["--episodes", 1, "--frozen-after", 1.5]
    nlq("evaluate", serve(plant, env=ENV).address, write_policy(tmp_path, 1, 1), *flags)


@pytest.mark.parametrize("how", [signal.SIGSTOP, signal.SIGKILL])
def test_ctrl_c_does_not_wait_for_a_server(serve, tmp_path, address, how):
    server = serve(PLANT, listen=address)
    flags = ["--frozen-after", 0, "--retry-for", 600]
    with learning(server, tmp_path, *FLAGS, *flags, lines=10) as run:
        server.process.send_signal(how)
        time.sleep(0.2)
        run.send_signal(signal.SIGINT)
        status, errors = ending(run)
    server.process.kill()
    assert status == 0, errors
    assert "--resume" in errors
