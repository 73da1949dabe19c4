"""A plant server as a Gymnasium environment."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from certificates import make_certificates
from programs import nlq_json
from python_plants import ENV, write_plant

gymnasium = pytest.importorskip("gymnasium")

from gymnasium.utils.env_checker import check_env  # noqa: E402
from nlq_plant import RemoteEnv, RemoteVectorEnv, ServerError, episode_seeds  # noqa: E402

# Some episodes start outside the limit, some drift out and some last.
DRIFT = """
A: 1
B: 1
Q: 1
R: 1
horizon: 6
initial_state: {box: 1.2}
noise_std: 0.3
state_limit: 1
action_limit: 0.5
"""


@pytest.mark.filterwarnings("ignore:.*Box")
@pytest.mark.parametrize("plant", ["cartpole", DRIFT, DRIFT + "max_episodes: 1\nreplayable: false"])
def test_it_passes_gymnasiums_check(serve, plant):
    with RemoteEnv(serve(plant).address) as env:
        check_env(env)


def test_seeds_costs_and_steps_are_those_of_nlq(serve, tmp_path):
    server = serve(DRIFT.replace("state_limit: 1", ""))
    total = 0
    with RemoteEnv(server.address) as env:
        for seed in episode_seeds(9, 20):
            state, _ = env.reset(seed=seed)
            truncated = False
            while not truncated:
                state, reward, _, truncated, info = env.step(-0.75 * state)
                total -= reward
            assert info == {"ending": "horizon"}
        with pytest.raises(gymnasium.error.ResetNeeded):
            env.step([0])
    policy = tmp_path / "policy.json"
    policy.write_text(json.dumps({"format": 1, "K1": [[0.75]], "K2": [[]], "basis": []}))
    result = nlq_json("evaluate", server.address, policy, "--episodes", 20, "--seed", 9)
    assert total / 20 == pytest.approx(result["mean_cost"], rel=1e-12)
    assert server.stop() == 2 * env.plant_steps == 2 * 20 * 7


def test_the_vector_form_is_so_many_single_ones(serve):
    address = serve(DRIFT).address
    vector = RemoteVectorEnv(address, 8)
    singles = gymnasium.vector.SyncVectorEnv([lambda: RemoteEnv(address)] * 8)
    seen = set()
    for seed in (3, None):
        np.testing.assert_equal(vector.reset(seed=seed), singles.reset(seed=seed))
        for actions in np.random.default_rng(0).normal(0, 0.2, (30, 8, 1)):
            results = vector.step(actions)
            np.testing.assert_equal(results, singles.step(actions))
            seen.update(results[4].get("ending", ()))
    assert seen >= {"horizon", "terminated"}
    assert vector.plant_steps == sum(singles.get_attr("plant_steps"))
    vector.close(), singles.close()


def test_seeds_may_be_missing_and_a_mask_resets_only_some(serve):
    address = serve(DRIFT).address
    vector = RemoteVectorEnv(address, 4)
    singles = gymnasium.vector.SyncVectorEnv([lambda: RemoteEnv(address)] * 4)
    with pytest.raises(gymnasium.error.ResetNeeded):
        vector.reset(options={"reset_mask": np.arange(4) < 2})
    for seed in (3, [1, None, 8, None]):
        np.testing.assert_equal(vector.reset(seed=seed), singles.reset(seed=seed))
    random = np.random.default_rng(0)
    for turn in range(60):
        actions = random.normal(0, 0.2, (4, 1))
        np.testing.assert_equal(vector.step(actions), singles.step(actions))
        if (mask := random.random(4) < 0.2).any():
            seed = [turn, None, None, 2 * turn]
            ours, theirs = (
                env.reset(seed=seed, options={"reset_mask": mask}) for env in (vector, singles)
            )
            np.testing.assert_equal(ours, theirs)
    with pytest.raises(ValueError, match="expected 4 booleans"):
        vector.reset(options={"reset_mask": [0, 1]})
    assert singles.envs[0].spec.max_episode_steps == 6
    vector.close(), singles.close()


def test_a_forked_vector_works_while_the_parent_holds_an_episode(serve):
    program = """if True:
        import sys, gymnasium, nlq_plant, numpy as np, pytest
        make = lambda: nlq_plant.RemoteEnv(sys.argv[1])
        held = make()
        first, _ = held.reset(seed=1)
        forked = gymnasium.vector.AsyncVectorEnv([make] * 2, context="fork")
        assert (forked.reset(seed=1)[0][0] == first).all()
        assert (forked.step(np.ones((2, 1)))[0][0] == held.step([1])[0]).all()
        assert forked.get_attr("plant_steps") == (2, 2)
        forked.close()
        shared = gymnasium.vector.AsyncVectorEnv([lambda: held], context="fork")
        with pytest.raises(nlq_plant.ServerError, match="fork"):
            shared.reset()
    """
    command = [sys.executable, "-c", program, serve("pendulum").address]
    subprocess.run(command, env=ENV, check=True, timeout=60)


def test_starts_and_mistakes(serve):
    with RemoteEnv(serve("cartpole").address, horizon=1) as env:
        assert env.reset(options={"state": [1, 0, 0, 0]})[0].tolist() == [1, 0, 0, 0]
        with pytest.raises(ValueError, match=r"shape \(1,\), got \(2,\)"):
            env.step([0, 0])
        assert env.step([0])[1:4] == (-1, False, True)
        with pytest.raises(ServerError, match="expected 4 values, got 1"):
            env.reset(options={"state": [1]})
        assert env.reset()[0].shape == (4,)


def test_a_failed_episode_is_truncated_with_a_warning(serve, tmp_path):
    code = """
    class Plant:
        def reset(self, seed): return [0], {}
        def step(self, action): raise OSError
    """
    server = serve(write_plant(tmp_path, code, "actions: u"), env=ENV)
    with pytest.raises(ValueError, match="horizon"):
        RemoteEnv(server.address)
    with RemoteEnv(server.address, horizon=5) as env:
        env.reset()
        with pytest.warns(RuntimeWarning, match="OSError"):
            _, _, terminated, truncated, info = env.step([0])
    assert (terminated, truncated, info["ending"]) == (False, True, "failed")


def test_a_frozen_restarted_or_changed_server(serve, tmp_path):
    address = f"unix:{tmp_path}/socket"
    with pytest.raises(ServerError, match="UNAVAILABLE"):
        RemoteEnv(address, wait=0)
    server = serve(DRIFT, listen=address)
    with RemoteEnv(address, timeout=2) as env:
        first, _ = env.reset(seed=1)
        server.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, server.process.pid, os.WSTOPPED)
        with pytest.raises(ServerError, match="no reply in 2 s"):
            env.reset()
        server.process.kill()
        server = serve(DRIFT, listen=address)
        assert env.reset(seed=1)[0] == first
        server.process.kill()
        serve(DRIFT.replace("B: 1", "B: 2"), listen=address)
        with pytest.raises(ServerError, match="different plant"):
            env.reset()


def test_mutual_tls_with_a_token(serve, tmp_path, monkeypatch):
    pem = make_certificates(tmp_path)
    token = tmp_path / "token"
    token.write_text("\ufeffcorrect-horse-battery-staple\r\n", encoding="utf-8")
    identity = ["--tls-cert", pem / "server.pem", "--tls-key", pem / "server.key"]
    server = serve(DRIFT, *identity, "--tls-client-ca", pem / "ca.pem", "--token-file", token)
    tls = {"tls_ca": pem / "ca.pem", "tls_cert": pem / "client.pem", "tls_key": pem / "client.key"}
    with RemoteEnv(server.address, token_file=token, tls_name="plant.test", **tls) as env:
        assert env.reset()[0].shape == (1,)
    with pytest.raises(ServerError, match="UNAUTHENTICATED"):
        RemoteEnv(server.address, **tls)
    monkeypatch.setenv("NLQ_TOKEN", "correct-horse-battery-staple")
    RemoteVectorEnv(server.address, 2, **tls).close()
    for mistake in (
        {"tls_ca": pem / "stranger.pem"},
        {"tls_name": "other.test"},
        {"tls_cert": None, "tls_key": None},
    ):
        with pytest.raises(ServerError, match="UNAVAILABLE"):
            RemoteEnv(server.address, wait=0, **tls | mistake)


def test_a_token_stays_off_the_network_in_clear_text(serve, monkeypatch):
    monkeypatch.setenv("NLQ_TOKEN", "correct-horse-battery-staple")
    address = serve(DRIFT).address
    RemoteEnv(address).close()
    # The same server, in a spelling that isn't taken for loopback.
    elsewhere = address.replace("127.0.0.1", "[::ffff:127.0.0.1]")
    with pytest.raises(ValueError, match="clear text"):
        RemoteEnv(elsewhere)
    for proxy in ("grpc_proxy", "https_proxy", "http_proxy"):
        monkeypatch.delenv(proxy, raising=False)
    RemoteEnv(elsewhere, insecure=True).close()
