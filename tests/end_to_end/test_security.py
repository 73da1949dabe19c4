import os
import re
import socket

import grpc
import pytest
from calls import Stream, channel, encode, rollout, start
from certificates import make_certificates
from programs import EXAMPLES, nlq, run
from runs import learn, policy
from watching import eventually

PLANT = EXAMPLES / "paper3.yaml"
TOKEN = "correct-horse-battery-staple"
# This machine's loopback, in a spelling that the programs take for another host.
ELSEWHERE = "[::ffff:127.0.0.1]"


def with_token(token=TOKEN):
    return {"env": {**os.environ, "NLQ_TOKEN": token}}


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    return make_certificates(tmp_path_factory.mktemp("certificates"))


def identity(pem, name):
    return ["--tls-cert", pem / f"{name}.pem", "--tls-key", pem / f"{name}.key"]


def only_error(done):
    """The message, which none of gRPC's own lines may accompany."""
    assert re.fullmatch(r"error: .*\n", done.stderr), done.stderr
    return done.stderr


def refusal(address, *flags, status=1, **options):
    return only_error(nlq("describe", address, "--wait", 1, *flags, status=status, **options))


def test_tls_with_a_token_changes_no_result(serve, pem, tmp_path):
    server = serve(PLANT, *identity(pem, "server"), **with_token())
    trust = ["--tls-ca", pem / "ca.pem"]
    learn(serve(PLANT), tmp_path / "plain", "--method", "lqr")
    for via in ["rollout", "step"]:
        learn(server, tmp_path / via, "--method", "lqr", "--via", via, *trust, **with_token())
        assert policy(tmp_path / via) == policy(tmp_path / "plain")
    nlq("check", server.address, *trust, **with_token())
    assert nlq("health", server.address, *trust).stdout == "serving\n"


def test_each_tls_mistake_is_named(serve, pem):
    address = serve(PLANT, *identity(pem, "server")).address
    trust = ["--tls-ca", pem / "ca.pem"]
    assert "may want TLS" in refusal(address)
    assert "isn't trusted" in refusal(address, "--tls-ca", pem / "stranger.pem")
    assert "isn't trusted" in refusal(address, "--tls")
    assert "another host" in refusal(address, *trust, "--tls-name", "other.test")
    nlq("describe", address, *trust, "--tls-name", "plant.test")
    assert "may have no TLS" in refusal(serve(PLANT).address, *trust)


def test_mutual_tls_admits_only_signed_clients(serve, pem):
    flags = ["--tls-client-ca", pem / "ca.pem", "--health-listen", "127.0.0.1:0"]
    server = serve(PLANT, *identity(pem, "server"), *flags, listen=f"{ELSEWHERE}:0")
    trust = ["--tls-ca", pem / "ca.pem", "--tls-name", "plant.test"]
    nlq("describe", server.address, *trust, *identity(pem, "client"))
    assert "client certificate" in refusal(server.address, *trust)
    assert "client certificate" in refusal(server.address, *trust, *identity(pem, "stranger"))
    assert "andshake failed" in server.log()

    probes = re.search(r"health checks on (\S+)", server.log())[1]
    nlq("health", probes)
    nlq("describe", probes, status=1)


def test_replicas_share_a_certificate(serve, pem, tmp_path):
    servers = [serve(PLANT, *identity(pem, "server"), **with_token()) for _ in range(2)]
    address = "ipv4:" + ",".join(server.address for server in servers)
    flags = ["--method", "lqr", "--tls-ca", pem / "ca.pem"]
    nlq("learn", address, "--out", tmp_path / "run", *flags, **with_token())
    assert all(server.stop() > 0 for server in servers)


def test_every_call_but_health_needs_the_token(serve):
    server = serve(PLANT, **with_token())
    assert "wants a token" in refusal(server.address)
    for wrong in [TOKEN[:-1], TOKEN + "s", TOKEN.upper()]:
        assert "token is wrong" in refusal(server.address, **with_token(wrong))
    nlq("health", server.address)
    with channel(server) as bare:
        reflect = bare.stream_stream(
            "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
        )
        list_services = b"\x3a\x00"
        for call in [
            lambda: Stream(bare),
            lambda: rollout(bare)(encode("Rollout", start=start(), gains=[0] * 9)),
            lambda: next(reflect(iter([list_services]))),
        ]:
            with pytest.raises(grpc.RpcError) as refused:
                call()
            assert refused.value.code() == grpc.StatusCode.UNAUTHENTICATED
        bearer = [("authorization", f"bearer {TOKEN}")]
        assert b"nlq.v1.Plant" in next(reflect(iter([list_services]), metadata=bearer))
    eventually(lambda: server.log().count("refused with UNAUTHENTICATED") == 7)
    assert server.stop() == 0
    assert "horse" not in server.log().lower()


def test_a_token_file_may_come_from_any_editor(serve, tmp_path):
    file = tmp_path / "token"
    file.write_bytes(f"\ufeff{TOKEN} \r\n\r\n".encode())
    address = serve(PLANT, "--token-file", file, **with_token("overruled")).address
    nlq("describe", address, **with_token())
    nlq("describe", address, "--token-file", file)
    for bad in [b"\n", b"two words", b"two\nlines", TOKEN.encode("utf-16"), b"a" * 4097]:
        file.write_bytes(bad)
        done = run("nlq-server", PLANT, "--token-file", file, status=2)
        assert "expected a token" in only_error(done)


def test_beyond_loopback_a_server_needs_authentication(serve, pem):
    listen = f"{ELSEWHERE}:0"
    for flags in [[], identity(pem, "server")]:
        done = run("nlq-server", PLANT, "--listen", listen, *flags, status=2, **with_token(""))
        assert "--insecure" in only_error(done)
    nlq("describe", serve(PLANT, "--insecure", listen=listen).address)


def test_beyond_loopback_a_token_needs_tls(serve):
    server = serve(PLANT, listen=f"{ELSEWHERE}:0", **with_token())
    assert "network can read the token" in server.log()
    assert "clear text" in refusal(server.address, status=2, **with_token())
    nlq("describe", server.address, "--insecure", **with_token())


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--tls-cert server.pem", "go together"),
        ("--tls-client-ca ca.pem", "needs --tls-cert"),
        ("--tls-cert server.pem --tls-key client.key", "not the key of server.pem"),
        ("--tls-cert server.key --tls-key server.pem", "expected a certificate"),
        ("--tls-cert server.pem --tls-key server.pem", "expected a private key"),
        ("--token-file absent", "absent: can't be read"),
        ("--tls-client-ca /dev/zero", "limit of 4194304 bytes"),
        ("--workers 257", "the limit is 256"),
        ("--listen nowhere", "HOST:PORT"),
        ("--listen 127.0.0.1:65536", "HOST:PORT"),
    ],
)
def test_bad_server_options_are_named(pem, flags, cause):
    assert cause in only_error(run("nlq-server", PLANT, *flags.split(), status=2, cwd=pem))


def test_an_address_in_use_is_not_taken_over(serve, tmp_path):
    with socket.socket(socket.AF_UNIX) as left_behind:
        left_behind.bind(str(tmp_path / "s"))
    for listen in ["127.0.0.1:0", f"unix:{tmp_path}/s"]:
        address = serve(PLANT, listen=listen).address
        done = run("nlq-server", PLANT, "--listen", address, status=1)
        assert "already in use" in only_error(done)
        nlq("describe", address)
