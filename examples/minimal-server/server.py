"""A whole plant server on bare grpcio: an upright pendulum. docs/protocol.md explains it."""

import argparse
import hashlib
import math
import pathlib
import random
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
import plant_pb2 as pb
import plant_pb2_grpc

DT, MAX_TORQUE = 0.05, 8.0
DESCRIPTION = pb.DescribeResponse(
    protocol_version=1,
    plant_id=hashlib.sha256(pathlib.Path(__file__).read_bytes()).hexdigest(),
    name="pendulum",
    states=["theta", "omega"],
    actions=["torque"],
    basis=["sin(theta) - theta"],
    horizon=100,
    dt=DT,
    action_min=[-MAX_TORQUE],
    action_max=[MAX_TORQUE],
    replayable=True,
)


class Episode:
    def __init__(self, seed: int, horizon: int) -> None:
        generator = random.Random(seed)
        self.state = [generator.uniform(-0.5, 0.5), generator.uniform(-0.5, 0.5)]
        self.horizon, self.steps = horizon, 0
        self.ending = pb.ENDING_RUNNING if horizon else pb.ENDING_HORIZON

    def step(self, torque: float) -> float:
        """Returns the cost: of the state before the step, and of the action as requested."""
        if self.ending != pb.ENDING_RUNNING:
            return 0
        theta, omega = self.state
        cost = theta * theta + 0.1 * omega * omega + 0.01 * torque * torque
        self.steps += 1
        if not math.isfinite(cost):
            self.ending = pb.ENDING_DIVERGED
            return cost
        omega += DT * (9.81 * math.sin(theta) + min(max(torque, -MAX_TORQUE), MAX_TORQUE))
        self.state = [theta + DT * omega, omega]
        if self.steps == self.horizon:
            self.ending = pb.ENDING_HORIZON
        return cost


class Plant(plant_pb2_grpc.PlantServicer):  # type: ignore[misc]
    def Describe(self, request: Any, context: grpc.ServicerContext) -> Any:
        return DESCRIPTION

    def Step(self, requests: Iterator[Any], context: grpc.ServicerContext) -> Iterator[Any]:
        def expect(holds: object, what: str) -> None:
            if not holds:
                context.abort(grpc.StatusCode.INVALID_ARGUMENT, f"expected {what}")

        episodes: list[Episode] = []
        for request in requests:
            start, actions, costs = request.start, request.actions, []
            if request.HasField("start"):
                expect(start.seeds and not start.starts and not actions, "seeds, and no more")
                episodes = [Episode(seed, start.horizon) for seed in start.seeds]
            else:
                expect(episodes, "a start first")
                expect(
                    len(actions) == len(episodes), f"{len(episodes)} actions, got {len(actions)}"
                )
                costs = [one.step(action) for one, action in zip(episodes, actions, strict=True)]
            yield pb.StepResponse(
                states=[x for episode in episodes for x in episode.state],
                costs=costs,
                endings=[episode.ending for episode in episodes],
                steps=[episode.steps for episode in episodes],
                plant_id=DESCRIPTION.plant_id,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--listen", default="127.0.0.1:50051")
    address = parser.parse_args().listen
    # An open stream holds a thread. Without the option, a second server would share the port.
    server = grpc.server(ThreadPoolExecutor(64), options=[("grpc.so_reuseport", 0)])
    plant_pb2_grpc.add_PlantServicer_to_server(Plant(), server)
    port = server.add_insecure_port(address)
    server.start()
    print(f"listening on {address.rpartition(':')[0]}:{port}", flush=True)
    server.wait_for_termination()
