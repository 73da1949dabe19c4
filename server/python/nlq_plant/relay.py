"""A Client in a fresh interpreter, for a forked process whose own gRPC would hang."""

import contextlib
import os
import pickle
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from .channel import ConnectOptions
from .client import Batch, Client, parse_description
from .errors import ServerError

_RESULTS = ("states", "costs", "endings", "failure")


class RelayedClient(Client):
    def __init__(self, address: str, options: ConnectOptions) -> None:
        self.address = address
        self.plant_steps = 0
        self._pid = os.getpid()
        self._relay = subprocess.Popen(
            [sys.executable, "-c", f"from {__name__} import main; main()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,
        )
        try:
            self.description = parse_description(self.ask(address, options))
        except BaseException:
            self.close()
            raise

    def batch(self) -> Batch:
        return _RelayedBatch(self)

    def ask(self, *request: Any) -> Any:
        self.expect_own()
        assert self._relay.stdin and self._relay.stdout
        if self._relay.stdin.closed:
            raise ServerError(f"the connection to {self.address} is closed")
        try:
            pickle.dump(request, self._relay.stdin)
            self._relay.stdin.flush()
            answer = pickle.load(self._relay.stdout)
        except BaseException:
            self.close()  # The next answer would be taken for another request's.
            raise
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        if self.is_own:
            with contextlib.suppress(BrokenPipeError), self._relay:
                self._relay.kill()


class _RelayedBatch(Batch):
    _client: RelayedClient

    def start(self, seeds: Sequence[int], horizon: int, starts: ArrayLike = ()) -> None:
        self._call_there("start", seeds, horizon, starts)

    def step(self, actions: ArrayLike) -> None:
        self._call_there("step", actions)

    def receive(self) -> None:
        self._call_there("receive")

    def close(self) -> None:
        with contextlib.suppress(ServerError):
            self._call_there("close")

    def _call_there(self, method: str, *arguments: Any) -> None:
        self._client.plant_steps, results = self._client.ask(id(self), method, arguments)
        vars(self).update(results)


def main() -> None:
    """Answers a RelayedClient until that hangs up."""
    client: Client | None = None
    batches: dict[int, Batch] = {}
    while True:
        try:
            request = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        answer: Any
        try:
            if client is None:
                client = Client(*request)
                answer = client.description.SerializeToString()
            else:
                key, method, arguments = request
                batch = batches.setdefault(key, client.batch())
                getattr(batch, method)(*arguments)
                answer = client.plant_steps, {name: getattr(batch, name) for name in _RESULTS}
        except Exception as error:
            answer = error
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()
