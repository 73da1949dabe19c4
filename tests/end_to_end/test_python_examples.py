"""The examples of docs/python.md and docs/protocol.md, run as the pages show them."""

import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from guides import cartpole_gap, follow
from programs import ROOT, nlq
from python_plants import ENV, EXAMPLES, PACKAGE, connect, start, step
from runs import gains, learn, policy


def execute(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("name", ["cartpole", "cartpole_vectorised"])
def test_a_python_cartpole_conforms_and_is_the_built_in_one(serve, name):
    server = serve(EXAMPLES / f"{name}.yaml", "--workers", 2, env=ENV)
    nlq("check", server.address)
    ours = start(connect(server), range(5))
    built_in = start(connect(serve("cartpole")), range(5), starts=ours.states)
    for force in range(-4, 5):
        for batch in (ours, built_in):
            step(batch, *[force] * 5)
        np.testing.assert_allclose(ours.states, built_in.states, atol=1e-10)
        np.testing.assert_allclose(ours.costs, built_in.costs, rtol=1e-10)


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """A copy to follow a guide in, with nlq_plant installed."""
    for name in ("PATH", "PYTHONPATH"):
        monkeypatch.setenv(name, ENV[name])
    for part in ("examples", "proto"):
        shutil.copytree(ROOT / part, tmp_path / part)
    return tmp_path


def test_the_guide_learns_the_cartpole(serve, checkout):
    follow("python.md", "Start here", checkout)
    assert cartpole_gap(serve, checkout / "runs/cartpole/policy.json") < 0.003


def test_the_minimal_server_conforms_and_can_be_learned_on(checkout):
    follow("protocol.md", "A minimal server", checkout)
    stiffness, damping, _ = gains(policy(checkout / "runs/minimal"))
    assert stiffness > 9.81 and damping > 0  # What holding it up takes.


def test_gymnasiums_pendulum_is_held_upright(serve, tmp_path):
    pytest.importorskip("gymnasium")
    server = serve(EXAMPLES / "pendulum.yaml", env=ENV)
    nlq("check", server.address)
    learn(server, tmp_path / "run")
    batch = start(connect(server), range(20), horizon=200)
    learned = gains(policy(tmp_path / "run"))
    while not batch.endings.any():
        theta, omega = batch.states.T
        step(batch, *-np.dot(learned, [theta, omega, np.sin(theta) - theta]))
    assert np.abs(batch.states).max() < 1e-2


def test_a_pendulum_that_needs_a_swing_up_is_said_not_to_be_regulated(serve, tmp_path):
    pytest.importorskip("gymnasium")
    plant = re.sub(r"reset_options.*", "", (EXAMPLES / "pendulum.yaml").read_text())
    summary = learn(serve(plant, env=ENV), tmp_path / "run").stdout
    assert "theta isn't regulated" in summary
    assert "converged" not in summary


def test_the_grpcurl_calls_work(serve):
    if not shutil.which("grpcurl"):
        pytest.skip("grpcurl is not installed")
    address = serve("pendulum").address
    page = (ROOT / "docs/protocol.md").read_text()
    listed, described, stepped = (
        execute("sh", "-c", command.replace("127.0.0.1:50051", address))
        for command in re.findall(r"^grpcurl (?:.*\\\n)*.*", page, re.MULTILINE)
    )
    assert "nlq.v1.Plant" in listed
    assert json.loads(described)["horizon"] > 0
    assert stepped.count('"states"') == 3 and "ENDING_HORIZON" in stepped


@pytest.mark.parametrize("source", ["folder", "wheel", "git"])
def test_the_package_installs(serve, tmp_path, source):
    clone = tmp_path / "clone"
    wanted = shutil.copytree(
        PACKAGE, clone / "server/python", ignore=shutil.ignore_patterns("build", "*.egg-info")
    )
    pip = [sys.executable, "-m", "pip"]
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
    if source == "wheel":
        execute(*pip, "wheel", *offline, "--wheel-dir", tmp_path, wanted)
        (wanted,) = tmp_path.glob("*.whl")
    if source == "git":
        author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        for command in (["init"], ["add", "."], [*author, "commit", "-m", "Test"]):
            execute("git", *command, cwd=clone)
        wanted = f"git+{clone.as_uri()}#subdirectory=server/python"
    site = tmp_path / "site"
    execute(*pip, "install", *offline, "--target", site, wanted)
    assert (site / "nlq_plant/py.typed").exists()
    env = ENV | {"PYTHONPATH": str(site)}
    execute(sys.executable, "-c", "import nlq_plant.client", env=env)
    assert start(connect(serve(EXAMPLES / "cartpole.yaml", env=env))).states.shape == (1, 4)


def test_the_packages_descriptors_are_the_protocols(tmp_path):
    execute("protoc", "-Iproto", "-o", tmp_path / "now", "nlq/v1/plant.proto", cwd=ROOT)
    assert (tmp_path / "now").read_bytes() == (PACKAGE / "nlq_plant/plant.binpb").read_bytes()


def test_a_learner_of_ones_own_spends_the_steps_that_it_counts(serve):
    pytest.importorskip("gymnasium")
    server = serve("pendulum")
    output = execute(sys.executable, EXAMPLES / "remote_learner.py", server.address, env=ENV)
    first, last = map(float, re.findall(r"cost (\S+)", output))
    assert last < first
    assert f"after {server.stop()} plant steps" in output
