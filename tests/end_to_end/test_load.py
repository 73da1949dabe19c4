import concurrent.futures
import os
import re

import grpc
import pytest
from calls import Stream, channel, encode, rollout, start
from programs import nlq
from runs import learn, policy
from watching import cpu_ticks, eventually, is_sanitized, mebibytes, wait_until_working

PLANT = "{A: [[0.5]], B: [[1]], Q: 1, R: 1, horizon: 10, initial_state: {box: 1}%s}"
EXHAUSTED = grpc.StatusCode.RESOURCE_EXHAUSTED
SMALL = encode("Rollout", start=start(), gains=[0])
ENDLESS = encode("Rollout", start=start(65536, 10**7), gains=[0])


def refusal(call, code=EXHAUSTED):
    with pytest.raises(grpc.RpcError) as refused:
        call()
    assert refused.value.code() == code
    return refused.value.details()


def test_a_request_past_a_limit_is_refused_and_logged(serve):
    server = serve(PLANT % "")
    past = {
        "episodes": {"start": start(65537), "gains": [0]},
        "horizon": {"start": start(1, 10**7 + 1), "gains": [0]},
        "message": {"start": start(), "gains": [0] * 600_000},
        "4096 terms": {"start": start(), "basis": [""] * 10**6},
        "bytes": {"start": start(), "basis": ["x0+" * 90_000 + "1"], "gains": [0, 0]},
        "a call like this": {"start": start(100, 10**5), "gains": [0], "record": True},
    }
    with channel(server) as bare:
        for cause, fields in past.items():
            request = encode("Rollout", **fields)
            assert cause in refusal(lambda request=request: rollout(bare)(request))
        assert "episodes" in refusal(lambda: Stream(bare, episodes=65537))
        assert server.log().count("refused with RESOURCE_EXHAUSTED") == len(past) + 1
        refusal(lambda: rollout(bare)(bytes(9 << 20)))
        refusal(lambda: rollout(bare)(b"\xff\xff"), grpc.StatusCode.INVALID_ARGUMENT)
    assert server.stop() == 0


def test_a_full_server_refuses_work_but_still_answers(serve):
    server = serve(PLANT % "", "--max-streams", 2)
    with channel(server) as bare:
        streams = [Stream(bare), Stream(bare)]
        assert refusal(lambda: Stream(bare)).startswith("busy: streams")
        assert refusal(lambda: rollout(bare)(SMALL)).startswith("busy: streams")
        nlq("health", server.address)
        nlq("describe", server.address)
        for stream in streams:
            assert stream.close() == grpc.StatusCode.OK
        assert len(rollout(bare)(SMALL).costs) == 1


@pytest.mark.parametrize(("keys", "flags"), [("", ["--max-streams", 1]), (", max_episodes: 8", [])])
def test_a_learner_waits_its_turn_at_a_busy_server(serve, tmp_path, keys, flags):
    server = serve(PLANT % keys, *flags)
    with channel(server) as bare, concurrent.futures.ThreadPoolExecutor() as pool:
        holder = Stream(bare, episodes=8)
        waiting = pool.submit(learn, server, tmp_path / "waited", "--method", "lqr")
        eventually(lambda: "busy: " in server.log())
        holder.close()
        waiting.result()
    learn(server, tmp_path / "alone", "--method", "lqr")
    assert policy(tmp_path / "waited") == policy(tmp_path / "alone")


def test_memory_is_bounded_however_many_batches_are_started(serve):
    server = serve("sine64", "--max-memory", 256)
    before = mebibytes(server, "VmHWM")
    with channel(server) as bare:
        streams = []
        for _ in range(40):  # They would take 500 MiB.
            try:
                streams.append(Stream(bare, episodes=4096))
            except grpc.RpcError as refused:
                assert refused.details().startswith("busy: memory")
        assert 2 < len(streams) < 40
        assert is_sanitized(server) or mebibytes(server, "VmHWM") - before < 256
        for stream in streams:
            stream.close()
        assert Stream(bare, episodes=4096).close() == grpc.StatusCode.OK


def test_a_huge_rollout_starves_nobody_and_stops_when_cancelled(serve):
    server = serve(PLANT % "")
    with channel(server) as bare:
        huge = rollout(bare).future(ENDLESS)
        wait_until_working(server)
        nlq("health", server.address)
        assert len(rollout(bare)(encode("Rollout", start=start(4096), gains=[0])).costs) == 4096
        assert Stream(bare).close() == grpc.StatusCode.OK
        assert huge.cancel()
        eventually(lambda: server.log().count("cancelled") == 1)
        refusal(lambda: rollout(bare)(ENDLESS, timeout=1), grpc.StatusCode.DEADLINE_EXCEEDED)
        eventually(lambda: server.log().count("cancelled") == 2)
        stopped = cpu_ticks(server)
        nlq("health", server.address)
        assert cpu_ticks(server) < stopped + 10


def test_an_idle_stream_is_closed_and_frees_its_episodes(serve):
    server = serve(PLANT % ", max_episodes: 1", "--idle-timeout", 0.5)
    with channel(server) as bare:
        idle = Stream(bare)
        assert "idle" in refusal(lambda: next(idle.replies), grpc.StatusCode.DEADLINE_EXCEEDED)
        idle.close()
        assert len(rollout(bare)(SMALL).costs) == 1
    assert "idle for 0.5 s" in server.log()


def test_64_learners_get_what_they_get_alone(serve, tmp_path):
    server = serve("paper3")

    def learned(index):
        flags = ["--method", "two-point", "--iterations", 3, "--seed", index % 4, "--wait", 60]
        learn(server, tmp_path / str(index), *flags, "--via", ["rollout", "step"][index % 8 == 7])
        return policy(tmp_path / str(index))

    alone = [learned(index) for index in range(64, 68)]
    assert alone[0] != alone[1]
    with concurrent.futures.ThreadPoolExecutor(64) as pool:
        assert list(pool.map(learned, range(64))) == alone * 16
    served = server.stop()
    assert served == 17 * sum(run["plant_steps"] for run in alone)
    lines = re.findall(r"info (\S+): (\d+) plant steps", server.log())
    assert sum(int(steps) for _, steps in lines) == served
    assert len({client for client, _ in lines}) > 60


def test_memory_is_flat_over_many_streams(serve, tmp_path):
    """NLQ_STREAMS=100000 makes it a soak test."""
    server = serve(PLANT % ", max_episodes: 1")
    if is_sanitized(server):
        pytest.skip("the sanitizer looks for leaks itself")
    learn(server, tmp_path, "--method", "lqr")

    def after(streams):
        flags = ["--via", "step", "--horizon", 1, "--episodes", streams]
        nlq("evaluate", server.address, tmp_path / "policy.json", *flags, timeout=600)
        return mebibytes(server, "VmRSS")

    warm = after(1000)
    assert after(os.environ.get("NLQ_STREAMS", "5000")) < warm + 3
