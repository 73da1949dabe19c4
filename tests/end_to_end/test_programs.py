"""nlq-server with describe, evaluate and bench, as separate processes."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess

import pytest
from logs import csv, steps, two_lags
from programs import BIN, EXAMPLES, ROOT, Server, nlq, nlq_json, run
from runs import learn

HALVING = "{A: 0.5, B: 1, Q: 1, R: 1, horizon: 20, initial_state: {sphere: 1}}"


@pytest.fixture
def policy(tmp_path):
    def write(k1):
        path = tmp_path / "policy.json"
        path.write_text(json.dumps({"K1": k1}))
        return path

    return write


def test_describe_gives_what_is_public(serve):
    server = serve("tanks")
    plant = nlq_json("describe", server.address)
    assert plant["states"] == ["upper", "lower"]
    assert plant["basis"] == ["1", "sqrt(upper)"]
    assert plant["action_limit"] == {"min": [0], "max": [0.15]}
    assert (plant["horizon"], plant["dt"], plant["trim"]) == (120, 1, [0.04])
    assert "pump: trim 0.04, from 0 to 0.15" in nlq("describe", server.address).stdout
    assert server.stop(signal.SIGINT) == 0


def test_a_name_cannot_drive_the_terminal(serve):
    server = serve(HALVING.replace("{A", '{name: "\\e[2Jx", A'))
    assert "\\x1b[2Jx" in nlq("describe", server.address).stdout


def test_evaluate_gives_the_exact_cost_and_the_servers_count(serve, policy):
    server = serve(HALVING)
    result = nlq_json("evaluate", server.address, policy(0.25), "--episodes", 100)
    assert result["mean_cost"] == pytest.approx((1 + 1 / 16) / (1 - 1 / 16))
    assert result["standard_error"] == pytest.approx(0, abs=1e-12)
    assert (result["horizon"], result["diverged"]) == (100, 0)
    assert result["plant_steps"] == server.stop() == 2100


def test_a_runs_directory_stands_for_its_policy(serve, policy, tmp_path):
    server, path, run = serve(HALVING), policy(0.25), tmp_path / "run"
    run.mkdir()
    (run / "policy.json").write_text(path.read_text())
    assert nlq_json("evaluate", server.address, run) == nlq_json("evaluate", server.address, path)


def test_evaluate_depends_on_the_seed_but_not_on_the_call_or_the_cores(serve, policy):
    gains = policy([[0.1, 0, 0], [0, 0.1, 0], [0, 0, 0.1]])

    def cost(server, *flags):
        return nlq_json("evaluate", server.address, gains, "--episodes", 300, *flags)["mean_cost"]

    server = serve("laplacian")
    one_core = {min(os.sched_getaffinity(0))}
    pinned = serve("laplacian", preexec_fn=lambda: os.sched_setaffinity(0, one_core))
    assert cost(server) == cost(server, "--via", "step") == cost(pinned)
    assert cost(server) != cost(server, "--seed", 2)


def test_evaluate_exits_1_when_episodes_diverge(serve, policy):
    result = nlq_json("evaluate", serve(HALVING).address, policy(100), status=1)
    assert result["mean_cost"] is None
    assert result["diverged"] == result["episodes"]


@pytest.mark.parametrize("via", ["step", "rollout"])
def test_bench_counts_what_the_server_counts(serve, policy, via):
    server = serve(HALVING)
    flags = ["--episodes", 50, "--seconds", 0.1, "--via", via]
    result = nlq_json("bench", server.address, policy(0.2), *flags)
    assert result["steps_per_second"] == pytest.approx(result["transitions"] / result["seconds"])
    assert result["transitions"] == 20 * result["episodes"]
    assert result["transitions"] + result["episodes"] == server.stop()


def test_a_wrong_plant_file_exits_2(tmp_path):
    path = tmp_path / "plant.yaml"
    path.write_text("A: 1\nhorizn: 5\n")
    error = run("nlq-server", path, status=2).stderr
    assert f"{path}: line 2: unknown key 'horizn'; did you mean 'horizon'?" in error
    assert "No such file" in run("nlq-server", tmp_path / "absent.yaml", status=2).stderr
    assert "is valid" in run("nlq-server", EXAMPLES / "tanks.yaml", "--validate").stdout


def test_a_port_in_use_is_an_error(serve):
    address = serve("tanks").address
    done = run("nlq-server", EXAMPLES / "tanks.yaml", "--listen", address, status=1)
    assert "already in use" in done.stderr


def test_an_address_with_no_server_fails_and_says_so():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        error = nlq("describe", address, status=1, timeout=30).stderr
    assert "no plant server" in error
    assert address in error


def test_a_proxy_in_the_environment_is_not_used_for_loopback(serve):
    with socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        environment = {k: v for k, v in os.environ.items() if "proxy" not in k.lower()}
        done = nlq("describe", serve("tanks").address, env={**environment, "http_proxy": url})
    assert "tanks" in done.stdout


@pytest.mark.parametrize("episodes", ["0", "-1", "1.5", "many"])
def test_a_wrong_flag_exits_2(episodes):
    done = nlq("evaluate", "unix:unused", "policy.json", f"--episodes={episodes}", status=2)
    assert "--episodes: expected a positive whole number" in done.stderr


def test_a_missing_or_misspelt_command_gets_the_list():
    assert "evaluate" in nlq(status=2).stderr
    assert "did you mean 'learn'?" in nlq("lern", "unix:unused", status=2).stderr


def example(program, *command):
    return run(program, *command, "--help").stdout.split("Example:")[1].strip()


def test_every_help_has_an_example_that_works(tmp_path):
    listing = nlq("--help").stdout.lower().split("subcommands:")[1].split("example:")[0]
    commands = re.findall(r"^  (\w+)", listing, re.MULTILINE)
    assert {"describe", "evaluate", "bench"} <= set(commands)
    assert example("nlq") == example("nlq", "learn")
    environment = {**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}"}
    log = csv(*two_lags(steps(400, seed=1))).replace("u,y", "heater,temperature")
    (tmp_path / "log.csv").write_text(log)
    with Server(example("nlq-server").split(), cwd=ROOT, env=environment) as server:
        learn(server, tmp_path / "runs/second", "--method", "lqr")
        for command in sorted(commands, key=lambda name: name != "learn"):
            line = example("nlq", command).replace("127.0.0.1:50051", server.address)
            assert line.startswith(f"nlq {command} ")
            subprocess.run(line, shell=True, check=True, cwd=tmp_path, env=environment)


@pytest.mark.skipif(not shutil.which("grpcurl"), reason="grpcurl is not installed")
def test_grpcurl_can_explore_a_server(serve):
    address = serve("tanks").address

    def grpcurl(*arguments):
        return subprocess.check_output(["grpcurl", "-plaintext", address, *arguments], text=True)

    assert "nlq.v1.Plant" in grpcurl("list")
    assert json.loads(grpcurl("nlq.v1.Plant/Describe"))["name"] == "tanks"
