"""A plant server that breaks one rule at a time.

Each call reads the faults, separated by spaces, from the file FOLDER/faults, and Describe reads
fields to replace from FOLDER/description, as JSON. Each batch and action is appended
to FOLDER/seen as a JSON line.
"""

import concurrent.futures
import json
import math
import pathlib
import random
import sys
import threading
import types

import grpc
from calls import MESSAGES

FOLDER = pathlib.Path(sys.argv[1])
pb = types.SimpleNamespace(**{name.split(".")[-1]: kind for name, kind in MESSAGES.items()})
HORIZON, TERMINATED, FAILED = 1, 3, 5
ESCAPES = "\x1b[2J\x1b]0;title\x07\x9b"

TRIM = (2.0, 0.0)
LOW, HIGH = (1.0, 0.0), (4.0, 1.0)
SPOILT = [("nan", math.nan), ("infinite", math.inf), ("huge", 1.5e308)]
INVALID = grpc.StatusCode.INVALID_ARGUMENT


def note(**what):
    with (FOLDER / "seen").open("a") as file:
        print(json.dumps(what), file=file)


def read_faults():
    return set((FOLDER / "faults").read_text().split())


def pairs(values):
    return [list(values[i : i + 2]) for i in range(0, len(values), 2)]


class Batch:
    """Episodes of a plant with two states and two actions. Odd seeds end at step 3."""

    def __init__(self, start, faults):
        note(episodes=len(start.seeds), horizon=start.horizon)
        self.faults, self.seeds, self.time = faults, list(start.seeds), 0
        self.horizon = start.horizon + ("long" in faults) - ("short" in faults)
        if "no-horizon-0" in faults:
            self.horizon = max(self.horizon, 1)
        self.states = [self.draw(seed, e) for e, seed in enumerate(self.seeds)]
        if start.starts and "ignores-starts" not in faults:
            self.states = pairs(start.starts)
        for e, state in enumerate(self.states):
            state[1] = self.spoil("start", e, state[1])
        self.endings = [HORIZON * (self.horizon <= 0)] * len(self.seeds)
        self.steps = [0] * len(self.seeds)

    def draw(self, seed, place):
        keys = {
            "unseeded": random.random(),
            "32-bit": seed % 2**32,
            "double": int(float(seed)),
            "by-place": seed + place,
            "one-draw": sum(self.seeds),
            "fixed-start": 0,
        }
        generator = random.Random(next((keys[f] for f in self.faults if f in keys), seed))
        return [generator.uniform(-1, 1) for _ in range(2)]

    def spoil(self, what, e, value):
        """Under a fault such as nan-state. With `rare`, in a fifth of the episodes."""
        if "rare" in self.faults and self.seeds[e] % 5:
            return value
        return next((bad for name, bad in SPOILT if f"{name}-{what}" in self.faults), value)

    def step(self, actions):
        note(actions=list(actions))
        count = len(self.seeds)
        rows = [actions[e::count] for e in range(count)] if "transposed" in self.faults else None
        self.time += 1
        return [self.step_one(e, u) for e, u in enumerate(rows or pairs(actions)[:count])]

    def step_one(self, e, u):
        if self.endings[e]:
            self.states[e][0] += "drifts" in self.faults
            return float("charges" in self.faults)
        x = self.states[e]
        self.states[e] = [0.9 * x[0] + x[1] + u[0] - TRIM[0], 0.8 * x[1] + u[1]]
        self.steps[e] += 2 if "miscounts" in self.faults else 1
        self.states[e][1] = self.spoil("state", e, self.states[e][1])
        if "breaks" in self.faults:
            self.endings[e] = FAILED
        elif self.terminates(e):
            self.endings[e] = TERMINATED
        elif self.time == self.horizon:
            self.endings[e] = HORIZON
        return self.spoil("cost", e, x[0] * x[0] + u[1] * u[1])

    def terminates(self, e):
        if "goal" in self.faults:
            return math.hypot(*self.states[e]) < 0.05
        return "ends-early" in self.faults and self.seeds[e] % 2 and self.time == 3

    def failure(self):
        return "the solver gave up" + ESCAPES if "breaks" in self.faults else ""

    def reply(self, costs):
        states = [x for state in self.states for x in state]
        return pb.StepResponse(
            states=states[:-1] if "few-states" in self.faults else states,
            costs=[sum(costs)] if costs and "one-cost" in self.faults else costs,
            endings=self.endings,
            steps=[] if "no-steps" in self.faults else self.steps,
            failure=self.failure(),
            plant_id="" if "no-id" in self.faults else "mock",
        )


def expect(context, faults, fault, holds):
    if not holds and fault not in faults:
        context.abort(grpc.StatusCode.UNKNOWN if "wrong-code" in faults else INVALID, fault)


def begin(start, context, faults):
    expect(context, faults, "takes-no-seeds", start.seeds)
    allowed = (0,) if "rig" in faults else (0, 2 * len(start.seeds))
    expect(context, faults, "takes-bad-starts", len(start.starts) in allowed)
    return Batch(start, faults)


def times(matrix, values):
    rows = [matrix[i : i + len(values)] for i in range(0, len(matrix), len(values))]
    return [sum(k * value for k, value in zip(row, values, strict=False)) for row in rows]


def remember(memory, x, z, u, faults):
    """The next memory. Its only term is the one that nlq check sends."""
    if not z or "frozen-memory" in faults:
        return z
    term = 0 if "no-terms" in faults else math.tanh(x[0] + z[0] * u[0])
    moves = [0, 0] if "deaf-memory" in faults else [u[0] - TRIM[0], u[1] - TRIM[1]]
    return times(memory.update, [*x, *z, *moves, term])


def threefry(key, counter):
    """Threefry-2x64 with 13 rounds."""
    keys = [*key, key[0] ^ key[1] ^ 0x1BD11BDAA9FC1A22]
    a, b = counter
    for r in range(13):
        if r % 4 == 0:
            a, b = a + keys[r // 4 % 3], (b + keys[(r // 4 + 1) % 3] + r // 4) % 2**64
        turn = (16, 42, 12, 31, 16, 32, 24, 21)[r % 8]
        a = (a + b) % 2**64
        b = a ^ ((b << turn) % 2**64 | b >> (64 - turn))
    return a, b


def perturb(request, faults):
    """Gives each episode its gains, by the recipe in docs/protocol.md."""
    centre = list(request.gains)
    del request.gains[:]
    for seed in request.start.seeds:
        normals = []
        for block in range((len(centre) + 3) // 4):
            words = threefry((seed, 0 if "other-stream" in faults else 64), (0, block))
            for shift in (9, 41):
                a, b = (((word >> shift) % 2**23 + 0.5) / 2**23 for word in words)
                size, angle = math.sqrt(-math.log(a)), 2 * math.pi * (b - 0.5)
                normals += [size * math.cos(angle), size * math.sin(angle)]
        scale = request.perturbation / math.hypot(*normals[: len(centre)])
        request.gains.extend(k + scale * x for k, x in zip(centre, normals, strict=False))


def policy(request, e, t, x, z, faults):
    psi = [*x, *z]
    if "sin(a)" in request.basis:
        psi.append(math.sin(x[0]) if math.isfinite(x[0]) else math.nan)
    size = 2 * len(psi)
    first = 0 if len(request.gains) == size or "one-policy" in faults else e * size
    u = []
    for j in range(2):
        row = request.gains[first + j * len(psi) :]
        feedback = sum(k * value for k, value in zip(row, psi, strict=False))
        u.append(TRIM[j] + (feedback if "wrong-sign" in faults else -feedback))
        if request.excitation:
            excited = u[j] + request.excitation[(e * request.start.horizon + t) * 2 + j]
            u[j] = excited if "goal" in faults else min(max(excited, LOW[j]), HIGH[j])
    return u


class Plant:
    def Describe(self, _request, context):
        faults = read_faults()
        if "other-service" in faults:
            context.abort(grpc.StatusCode.UNIMPLEMENTED, "")
        fields = {
            "protocol_version": 2 if "version-2" in faults else 1,
            "plant_id": "mock",
            "name": str(random.random()) if "restless" in faults else "mock",
            "states": ["a", "a" if "same-names" in faults else "b"],
            "actions": ["u", "v"],
            "basis": ["sin(a)"],
            "horizon": 4 if "rig" in faults else 100,
            "trim": TRIM,
            "action_min": LOW,
            "action_max": HIGH,
            "replayable": "rig" not in faults,
            "max_episodes": int("rig" in faults),
            "accepts_starts": "rig" not in faults,
            "has_rollout": "only-step" not in faults,
            "has_memory": "memory" in faults,
            "has_perturbation": "perturbation" in faults,
        }
        return pb.DescribeResponse(**fields | json.loads((FOLDER / "description").read_text()))

    def Step(self, requests, context):
        faults, batch = read_faults(), None
        for request in list(requests) if "buffers" in faults else requests:
            if request.HasField("start"):
                expect(context, faults, "takes-both", not request.actions)
                if batch and "one-start" in faults:
                    return
                batch = begin(request.start, context, faults)
                yield batch.reply([])
                continue
            expect(context, faults, "", batch)
            right = len(request.actions) == 2 * len(batch.seeds)
            expect(context, faults, "takes-extra-actions", right)
            yield batch.reply(batch.step(request.actions))
        if "chatters" in faults:
            yield pb.StepResponse()

    def Rollout(self, request, context):
        faults = read_faults()
        count, horizon = len(request.start.seeds), request.start.horizon
        size = 2 * (2 + len(request.basis))
        expect(context, faults, "takes-extra-gains", len(request.gains) in (size, size * count))
        expect(context, faults, "", len(request.excitation) in (0, 2 * count * horizon))
        expect(context, faults, "", list(request.basis) in ([], ["sin(a)"], ["z0", "z1"]))
        memory = request.memory
        expect(context, faults, "takes-bad-memory", len(memory.update) == 7 * len(memory.names))
        if request.perturbation and "unperturbed" not in faults:
            perturb(request, faults)
        if "other-seeds" in faults:
            request.start.seeds.reverse()
        batch = begin(request.start, context, faults)
        states, actions, costs = [[list(x)] for x in batch.states], [], []
        z = [times(memory.start, [*x, "unstarted-memory" not in faults]) for x in batch.states]
        for t in range(horizon):
            live = [not ending for ending in batch.endings]
            u = [policy(request, e, t, x, z[e], faults) for e, x in enumerate(batch.states)]
            z = [remember(memory, *each, faults) for each in zip(batch.states, z, u, strict=True)]
            costs.append(batch.step([value for row in u for value in row]))
            actions.append([row if live[e] else [0, 0] for e, row in enumerate(u)])
            for e, x in enumerate(batch.states):
                states[e].append(list(x) if live[e] else [0, 0])
        halved = "mean-cost" in faults or ("plain-differs" in faults and not request.record)
        reply = pb.RolloutResponse(
            costs=[sum(step[e] for step in costs) / (1 + halved) for e in range(count)],
            endings=batch.endings,
            steps=batch.steps,
            failure=batch.failure(),
            plant_id="mock",
        )
        for e in range(count if request.record else 0):
            reply.states.extend(value for x in states[e] for value in x)
            reply.actions.extend(batch.spoil("action", e, u) for step in actions for u in step[e])
            reply.step_costs.extend(step[e] for step in costs)
        if "few-states" in faults:
            del reply.states[-1:]
        if "one-cost" in faults:
            del reply.costs[1:]
        return reply


server = grpc.server(concurrent.futures.ThreadPoolExecutor(4))
handlers = {
    name: handler(
        getattr(Plant(), name),
        getattr(pb, f"{name}Request").FromString,
        getattr(pb, f"{name}Response").SerializeToString,
    )
    for name, handler in [
        ("Describe", grpc.unary_unary_rpc_method_handler),
        ("Step", grpc.stream_stream_rpc_method_handler),
        ("Rollout", grpc.unary_unary_rpc_method_handler),
    ]
}
server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("nlq.v1.Plant", handlers)])
port = server.add_insecure_port(sys.argv[-1])
server.start()
print(f"listening on 127.0.0.1:{port}", flush=True)
threading.Event().wait()
