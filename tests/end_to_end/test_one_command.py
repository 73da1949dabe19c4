"""A plant file in place of an address."""

import os
import pathlib
import shutil
import signal
import subprocess

import pytest
from programs import BIN, EXAMPLES, nlq, nlq_json, run
from python_plants import ENV, is_running, write_plant
from watching import eventually

PENDULUM = EXAMPLES / "pendulum.yaml"

# Leaves its own process's id and its server's, and then takes its time.
SLOW_RIG = """
import os, pathlib, time
class Plant:
    def reset(self, seed): return [1.0], {}
    def step(self, action):
        pathlib.Path("new").write_text(f"{os.getpid()} {os.getppid()}")
        os.rename("new", "pids")
        time.sleep(0.05)
        return [1.0], -1.0, False, False, {}
    def stop(self): pathlib.Path("stopped").touch()
"""


def test_a_run_is_that_of_a_server_and_can_be_resumed(serve, tmp_path):
    def learn(plant, name, *flags):
        done = nlq("learn", plant, "--out", tmp_path / name, "--method", "lqr", *flags)
        return (tmp_path / name / "policy.json").read_text(), done.stderr

    served, _ = learn(serve("pendulum").address, "served")
    assert learn(PENDULUM, "own")[0] == served
    again, log = learn(PENDULUM, "own", "--resume")
    assert (again, log) == (served, "")
    changed = nlq(
        "learn", PENDULUM, "--set", "R: 2", "--out", tmp_path / "own", "--resume", status=1
    )
    assert "the plant has changed" in changed.stderr


def test_every_kind_of_command_takes_one_whatever_the_environment_says():
    env = os.environ | {"NLQ_TOKEN": "other", "NLQ_LISTEN": "bad", "NLQ_HEALTH_LISTEN": "bad"}
    assert nlq("health", PENDULUM, env=env).stdout == "serving\n"
    assert nlq("check", PENDULUM, env=env).stderr == ""
    assert nlq_json("describe", "/dev/stdin", input=PENDULUM.read_text())["horizon"] == 100


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_the_server_is_private_and_ends_with_the_command(tmp_path, how):
    plant = write_plant(tmp_path, SLOW_RIG, "actions: u\nhorizon: 1000")
    command = [BIN / "nlq", "learn", plant, "--out", "run"]
    with subprocess.Popen(command, cwd=tmp_path, env=ENV, start_new_session=True) as learner:
        try:
            eventually((tmp_path / "pids").exists)
            worker, server = (tmp_path / "pids").read_text().split()
            words = pathlib.Path(f"/proc/{server}/cmdline").read_text().split("\0")
            stranger = nlq("describe", words[words.index("--listen") + 1], status=1)
            assert "wants a token" in stranger.stderr
        finally:
            (tmp_path / "stopped").unlink(missing_ok=True)
            os.killpg(learner.pid, how)
    if how == signal.SIGKILL:
        eventually(lambda: not is_running(server) and not is_running(worker))
    assert not is_running(server) and not is_running(worker)
    assert (tmp_path / "stopped").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["week.csv"], "is a log"),
        (["rig.fmu"], "after 'fmu:'"),
        (["runs"], "is a folder"),
        (["runs/absent"], "No such file"),
        (["plant.yam"], "No such file"),
        (["pendulum"], "No such file"),
        (["absent.yaml", "--tls"], "No such file"),
        (["wrong"], "wrong: line 2: unknown key 'horizn'"),
        (["wrong", "--set", "R: 1"], "wrong: line 2: unknown key 'horizn'"),
        ([PENDULUM, "--set", "R: [1"], "--set: "),
        ([PENDULUM, "--set", "R: -1"], "R: "),
        ([PENDULUM, "--tls"], "is a plant file"),
        (["unix:unused", "--workers", 2], "--workers is for a plant file"),
    ],
)
def test_what_is_no_good_plant_file_gets_one_error(tmp_path, words, cause):
    (tmp_path / "runs").mkdir()
    for name in ("week.csv", "rig.fmu", "wrong"):
        (tmp_path / name).write_text("A: 1\nhorizn: 5\n")
    (error,) = nlq("describe", *words, cwd=tmp_path, status=2).stderr.splitlines()
    assert cause in error


def test_a_learner_without_its_server_says_so(tmp_path):
    error = run(shutil.copy(BIN / "nlq", tmp_path), "describe", PENDULUM, status=1).stderr
    assert f"needs {tmp_path}/nlq-server" in error


def test_set_gives_the_plant_that_the_edited_file_would(tmp_path):
    text = """
    name: "a: \\"b\\" \\U0001F600"
    states: [x, y]
    parameters: {a: 1, b: 2}
    next:
      x: atan2(a*x, b) + u0
      y: >-
        x
    actions: [u0]
    initial_state: {box: 1}
    horizon: 5
    """
    (tmp_path / "before.yaml").write_text(text + "Q: 1\n    R: 1")
    edited = text.replace("b: 2", "b: 3").replace("box", "sphere")
    (tmp_path / "after.yaml").write_text(edited + "cost: x^2")
    keys = "parameters: {b: 3}, initial_state: {sphere: 1}, Q: null, R: null, cost: x^2"
    before = nlq_json("describe", tmp_path / "before.yaml", "--set", keys)
    assert before == nlq_json("describe", tmp_path / "after.yaml")
