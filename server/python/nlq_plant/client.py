"""Describe and Step of plant.proto. It needs gRPC, but not Gymnasium."""

import importlib.resources
import os
import queue
import threading
import time
import weakref
from collections.abc import Sequence
from typing import Any

import grpc
import numpy as np
from google.protobuf import descriptor_pb2, message_factory
from numpy.typing import ArrayLike

from .channel import ConnectOptions, call_metadata, open_channel
from .endings import RUNNING
from .errors import ServerError

PROTOCOL_VERSION = 1

# Descriptors, unlike generated code, suit every release of protobuf. After a change to the
# protocol: protoc -I proto -o server/python/nlq_plant/plant.binpb nlq/v1/plant.proto
_DESCRIPTORS = importlib.resources.files("nlq_plant").joinpath("plant.binpb").read_bytes()
_MESSAGES: dict[str, Any] = message_factory.GetMessages(
    list(descriptor_pb2.FileDescriptorSet.FromString(_DESCRIPTORS).file)
)
_StepRequest = _MESSAGES["nlq.v1.StepRequest"]

parse_description = _MESSAGES["nlq.v1.DescribeResponse"].FromString

# The process of each client that gRPC may have threads for, by the client's id.
_users_of_grpc: dict[int, int] = {}


def grpc_is_inherited() -> bool:
    """Whether this process was forked while gRPC ran. Its calls would then wait for ever."""
    return any(pid != os.getpid() for pid in _users_of_grpc.values())


class Client:
    def __init__(self, address: str, options: ConnectOptions) -> None:
        self.address = address
        self.options = options
        self.plant_steps = 0  # Transitions and starts, as the server counts them.
        self._metadata = call_metadata(address, options)
        self._channel = open_channel(address, options)
        self._pid = _users_of_grpc[id(self)] = os.getpid()
        try:
            self.description = self._describe()
        except ServerError:
            self.close()
            raise

    @property
    def is_own(self) -> bool:
        return self._pid == os.getpid()

    def expect_own(self) -> None:
        if not self.is_own:
            raise ServerError("a connection doesn't survive a fork: make the environment anew")

    def batch(self) -> "Batch":
        return Batch(self)

    def close(self) -> None:
        if self.is_own:
            self._channel.close()
            _users_of_grpc.pop(id(self), None)

    def call_step(self, requests: Any) -> Any:
        _users_of_grpc[0] = self._pid  # For good, as a stream's threads outlast its channel.
        step = self._channel.stream_stream(
            "/nlq.v1.Plant/Step",
            _StepRequest.SerializeToString,
            _MESSAGES["nlq.v1.StepResponse"].FromString,
        )
        return step(requests, metadata=self._metadata, wait_for_ready=True)

    def failure(self, error: Any) -> ServerError:
        return ServerError(f"{self.address}: {error.code().name}: {error.details()}")

    def _describe(self) -> Any:
        describe = self._channel.unary_unary(
            "/nlq.v1.Plant/Describe", response_deserializer=parse_description
        )
        deadline = time.monotonic() + self.options.wait
        # Asked again and again, because wait_for_ready would hide why it can't connect.
        while True:
            try:
                plant = describe(b"", self.options.timeout, self._metadata)
                break
            except grpc.RpcError as error:
                if error.code() != grpc.StatusCode.UNAVAILABLE or time.monotonic() > deadline:
                    raise self.failure(error) from None
                time.sleep(0.1)
        if plant.protocol_version != PROTOCOL_VERSION:
            raise ServerError(
                f"{self.address} speaks protocol version {plant.protocol_version}, "
                f"and this package speaks version {PROTOCOL_VERSION}"
            )
        return plant


class _Call:
    """One Step call, which is cancelled if a reply is overdue."""

    def __init__(self, client: Client) -> None:
        self.requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.responses = client.call_step(iter(self.requests.get, None))
        self._client = client
        self.deadline = float("inf")
        self.overdue = False
        self._done = threading.Event()
        if self.responses.add_callback(self._done.set):
            threading.Thread(target=self._watch, daemon=True).start()

    def abandon(self) -> None:
        if self._client.is_own:
            self.requests.put(None)
            self.responses.cancel()

    def _watch(self) -> None:
        while not self._done.wait(0.25):
            if time.monotonic() > self.deadline:
                self.overdue = True
                self.abandon()


class Batch:
    """Episodes in lockstep. Each start or step is sent at once, and answered in receive."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._call: _Call | None = None
        self._awaited: Any = None  # The request that has yet to be answered.
        self.states = np.zeros((0, 0))
        self.costs = np.zeros(0)
        self.endings = np.zeros(0, int)
        self.failure = ""

    def start(self, seeds: Sequence[int], horizon: int, starts: ArrayLike = ()) -> None:
        self._client.expect_own()
        request = _StepRequest(
            start={"seeds": seeds, "horizon": horizon, "starts": np.ravel(starts).tolist()}
        )
        if self._call is None or self._awaited or not self._call.responses.is_active():
            self.close()
            self._call = _Call(self._client)
            # A batch that is dropped must not leave a rig running.
            self._abandon = weakref.finalize(self, self._call.abandon)
        self.endings = np.full(len(seeds), RUNNING)
        self._send(request)

    def step(self, actions: ArrayLike) -> None:
        self._client.expect_own()
        if self._awaited:
            self.close()  # Interrupted: nobody knows where the episodes stand.
        self._send(_StepRequest(actions=np.ravel(actions).tolist()))

    def receive(self) -> None:
        response = self._next_response()
        started = self._awaited.HasField("start")
        self._awaited = None
        plant, episodes = self._client.description, len(self.endings)
        if started and response.plant_id != plant.plant_id:
            self.close()
            raise ServerError(f"{self._client.address} now serves a different plant")
        sizes = len(response.states), len(response.costs), len(response.endings) or episodes
        if sizes != (episodes * len(plant.states), 0 if started else episodes, episodes):
            self.close()
            raise ServerError(f"{self._client.address} broke the protocol; see `nlq check`")
        self._client.plant_steps += int(np.count_nonzero(self.endings == RUNNING))
        self.states = np.array(response.states[:]).reshape(episodes, -1)
        self.costs = np.zeros(episodes) if started else np.array(response.costs[:])
        if response.endings:
            self.endings = np.array(response.endings[:])
        self.failure = response.failure

    def close(self) -> None:
        if self._call is not None:
            self._abandon()
        self._call = self._awaited = None

    def _send(self, request: Any) -> None:
        if self._call is None:
            raise ServerError("the episode was lost; reset to start another")
        self._awaited = request
        self._call.requests.put(request)

    def _next_response(self) -> Any:
        call = self._call
        assert call is not None
        timeout = self._client.options.timeout
        call.deadline = time.monotonic() + timeout
        try:
            return next(call.responses)
        except StopIteration:
            error = ServerError(f"{self._client.address} closed the stream without a reply")
        except grpc.RpcError as cause:
            error = self._client.failure(cause)
        finally:
            call.deadline = float("inf")
        self.close()
        if call.overdue:
            raise ServerError(f"{self._client.address} gave no reply in {timeout} s")
        raise error
