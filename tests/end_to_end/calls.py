"""Makes bare calls on a plant server, as a client in any language might."""

import queue
import tempfile

import grpc
from google.protobuf import descriptor_pb2, message_factory
from grpc_tools import protoc
from programs import ROOT


def _load_messages():
    with tempfile.NamedTemporaryFile() as compiled:
        protoc.main(["", f"-I{ROOT / 'proto'}", f"-o{compiled.name}", "nlq/v1/plant.proto"])
        files = descriptor_pb2.FileDescriptorSet.FromString(compiled.read()).file
    return message_factory.GetMessages(files)


MESSAGES = _load_messages()


def encode(method, **fields):
    return MESSAGES[f"nlq.v1.{method}Request"](**fields).SerializeToString()


def start(episodes=1, horizon=10):
    return {"seeds": range(episodes), "horizon": horizon}


def channel(server):
    return grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)])


def rollout(through):
    """Takes a request's bytes."""
    parse = MESSAGES["nlq.v1.RolloutResponse"].FromString
    return through.unary_unary("/nlq.v1.Plant/Rollout", response_deserializer=parse)


class Stream:
    """A Step stream, whose first request has been sent."""

    def __init__(self, through, **first):
        self._requests = queue.SimpleQueue()
        parse = MESSAGES["nlq.v1.StepResponse"].FromString
        step = through.stream_stream("/nlq.v1.Plant/Step", response_deserializer=parse)
        self.replies = step(iter(self._requests.get, None))
        self.ask(start=start(**first))

    def ask(self, **fields):
        self._requests.put(encode("Step", **fields))
        try:
            return next(self.replies)
        except grpc.RpcError:
            self._requests.put(None)
            raise

    def close(self):
        self._requests.put(None)
        return self.replies.code()
