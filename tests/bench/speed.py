"""Times the real programs and prints the tables of docs/benchmarks.md.

Ratios are of rates measured one right after the other. Run it on an idle machine.
"""

import argparse
import json
import math
import os
import pathlib
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "end_to_end"))

import speed_plants
from programs import BIN, EXAMPLES, ROOT, Server, nlq, nlq_json, run

BEST = ROOT / "tests/bench/steps/best"
SUITE = sorted(json.loads((ROOT / "tests/bench/steps/peers.json").read_text()))
REPEATS = 3
# What holds nlq, Numba and JAX to AVX2.
AVX2 = {
    "NLQ_NO_AVX512": "1",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}


def table(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def rate_text(rate):
    return f"{rate / 1e6:.3g} M" if rate >= 1e6 else f"{rate / 1e3:.3g} k"


def median_of(measure):
    return statistics.median(measure() for _ in range(REPEATS))


def bench(server, policy, *flags, repeats=REPEATS, **options):
    arguments = ["bench", server.address, policy, "--seconds", 0.5, *flags]
    rates = [nlq_json(*arguments, **options)["steps_per_second"] for _ in range(repeats)]
    return statistics.median(rates)


def example(name, **options):
    return Server.of_plant(EXAMPLES / f"{name}.yaml", **options)


def peak_mebibytes(server):
    status = pathlib.Path(f"/proc/{server.process.pid}/status").read_text()
    return round(int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024)


def output_of(command, env):
    return json.loads(subprocess.check_output(command, env=env))


def peer_rates(options, name, policy, cost, env):
    """By the peer's name. `cost` is nlq's mean, which shows that Numba does the same work."""
    rates = {}
    if options.numba:
        script = ROOT / "tests/bench/numba_peer.py"
        found = output_of([options.numba, script, EXAMPLES / f"{name}.yaml", policy], env)
        if not math.isclose(found["mean_cost"], cost, rel_tol=0.1):
            sys.exit(f"{name}: the mean cost is {cost} in nlq, but {found['mean_cost']} in Numba")
        rates["Numba"] = found["steps_per_second"]
    if options.peer and policy.parent == BEST:
        found = output_of(shlex.split(options.peer.replace("{}", name)), env)
        rates |= {key: value for key, value in found.items() if not isinstance(value, str)}
    return rates


def rollout_row(options, label, name, policy, env):
    """Returns the ratio to the fastest peer, if there is one."""
    with example(name, env=env) as server:
        sent = bench(server, policy, "--send-gains", repeats=1, env=env)
        step = bench(server, policy, "--via", "step", repeats=1, env=env)
        cost = nlq_json("evaluate", server.address, policy, "--episodes", 4096)["mean_cost"]
        rate = bench(server, policy, env=env)
    cells = [label, *map(rate_text, (rate, sent, step))]
    peers = peer_rates(options, name, policy, cost, env)
    if not peers:
        row(*cells, "", "")
        return None
    fastest = max(peers, key=peers.get)
    row(*cells, f"{rate_text(peers[fastest])} ({fastest})", f"{rate / peers[fastest]:.1f}")
    return rate / peers[fastest]


def instruction_sets():
    """The environment for each that this machine has."""
    environments = {"AVX2": os.environ | AVX2}
    if "avx512f" in pathlib.Path("/proc/cpuinfo").read_text():
        environments["AVX-512"] = os.environ
    return environments


def rollouts(options):
    controllers = speed_plants.cartpole_controllers(BEST / "cartpole.json", options.scratch)
    for instructions, env in instruction_sets().items():
        columns = ["Rollout", "Gains sent", "Step", "Fastest peer", "Rollout / peer"]
        table(f"Rollouts with {instructions}", "Plant", *columns)
        ratios = [rollout_row(options, name, name, BEST / f"{name}.json", env) for name in SUITE]
        if all(ratios):
            row("geometric mean", "", "", "", "", f"{statistics.geometric_mean(ratios):.1f}")
        for label, policy in controllers.items():
            rollout_row(options, label, "cartpole", policy, env)


def latency(_):
    table("One episode over Step", "Step", "Bare gRPC round trip", "Ratio")
    with example("cartpole") as server, Server([BIN / "bare_stream"]) as bare:
        step = bench(server, BEST / "cartpole.json", "--via", "step", "--episodes", 1)
        trip = median_of(lambda: float(run("bare_stream", bare.address).stdout))
    row(f"{1e6 / step:.1f} µs", f"{1e6 / trip:.1f} µs", f"{trip / step:.2f}")


def learning(options):
    table("The learner's own work", "Plant", "`learn --method paper`", "`bench`", "Share")
    for name in ("cartpole", "sine16"):
        policy, out = BEST / f"{name}.json", options.scratch / "paper"
        with example(name) as server:
            limit = bench(server, policy)
            flags = ["--method", "paper", "--rollouts", 4096, "--iterations", 400]
            seconds = timed(nlq, "learn", server.address, "--out", out, "--overwrite", *flags)
        rate = json.loads((out / "policy.json").read_text())["plant_steps"] / seconds
        row(name, rate_text(rate), rate_text(limit), f"{rate / limit:.0%}")


def timed(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def arithmetic_rate(processes):
    loop = [sys.executable, "-c", "x = 1.0\nfor _ in range(20_000_000): x = x * 0.5 + 1"]
    return processes / timed(
        lambda: [each.wait() for each in [subprocess.Popen(loop) for _ in range(processes)]]
    )


def confined_rate(count):
    allowed = sorted(os.sched_getaffinity(0))[:count]
    pin = {"preexec_fn": lambda: os.sched_setaffinity(0, allowed)}
    with example("cartpole", **pin) as server:
        return bench(server, BEST / "cartpole.json", **pin)


def cores(_):
    table("Cores", "`cartpole` on one", "On two", "Gain", "A plain loop's gain")
    # In turns, since the machine drifts by as much as is being measured.
    turns = [(confined_rate(1), confined_rate(2)) for _ in range(2 * REPEATS + 1)]
    one, two = map(statistics.median, zip(*turns, strict=True))
    plain = median_of(lambda: arithmetic_rate(2) / arithmetic_rate(1))
    row(rate_text(one), rate_text(two), f"{two / one:.2f}", f"{plain:.2f}")


def growth(_):
    table("Growth, on `cartpole`", "Episodes", "Horizon", "Batch takes", "Rate", "Server MiB")
    sizes = [(episodes, 150) for episodes in (10, 1000, 100_000, 1_000_000)]
    for episodes, horizon in sizes + [(1024, horizon) for horizon in (10, 1000, 100_000)]:
        with example("cartpole") as server:
            flags = ["--episodes", episodes, "--horizon", horizon]
            rate = bench(server, BEST / "cartpole.json", *flags)
            batch = f"{1e3 * episodes * horizon / rate:.4g} ms"
            row(f"{episodes:,}", f"{horizon:,}", batch, rate_text(rate), peak_mebibytes(server))


def time_commands(path, out, patience):
    """What each command takes on one plant, by the row's label."""
    policy, cells = out / "policy.json", {}

    def measure(label, program, *arguments):
        start = time.perf_counter()
        try:
            status = run(program, *arguments, status=None, timeout=patience).returncode
        except subprocess.TimeoutExpired:
            cells[label] = f"over {patience:g} s"
            return
        cells[label] = f"{time.perf_counter() - start:.2f} s" + f" (exit {status})" * (status != 0)

    measure("`nlq-server --validate`", "nlq-server", path, "--validate")
    with Server.of_plant(path) as server:
        for command in ("health", "describe", "check"):
            measure(f"`{command}`", "nlq", command, server.address)
        for method in ("paper", "two-point", "lqr", "guided"):
            flags = ["--method", method, "--out", out, "--overwrite"]
            flags += ["--max-steps", 2_000_000] * (method in ("paper", "two-point"))
            measure(f"`learn --method {method}`", "nlq", "learn", server.address, *flags)
        if not policy.exists():
            plant = nlq_json("describe", server.address)
            row_of_gains = [0.01] * len(plant["states"])
            policy.write_text(json.dumps({"K1": [row_of_gains] * len(plant["actions"])}))
        for command in ("evaluate", "simulate", "diagnose"):
            measure(f"`{command}`", "nlq", command, server.address, policy)
        measure("`export`", "nlq", "export", policy, "--to", "c")
        measure("`report`", "nlq", "report", out, "--out", out / "overlay.html")
        for via in ("rollout", "step"):
            result = nlq_json("bench", server.address, policy, "--seconds", 1, "--via", via)
            cells[f"`bench --via {via}`"] = rate_text(result["steps_per_second"])
    return cells


def commands(options):
    plants = {"`cartpole`": EXAMPLES / "cartpole.yaml", **speed_plants.write_all(options.scratch)}
    columns = [
        time_commands(path, options.scratch / path.stem, options.patience)
        for path in plants.values()
    ]
    table("Every command", "Command", *plants)
    for label in columns[0]:
        row(label, *[column[label] for column in columns])


def kinds(options):
    table("Kinds of plant, on the cart-pole", "Kind", "1 episode", "1,000 episodes")
    for kind, command in speed_plants.cartpole_servers(options.scratch).items():
        with Server(command) as server:
            rates = [bench(server, BEST / "cartpole.json", "--episodes", n) for n in (1, 1000)]
        row(kind, *map(rate_text, rates))
    print(flush=True)
    subprocess.run([sys.executable, ROOT / "tests/bench/fmu_speed.py"], check=True)


def loading(options):
    table("Loading a matrix plant", "n", "File", "Takes", "For each number")
    for n in (64, 640):
        path = speed_plants.write(options.scratch / "load.json", speed_plants.dense(n))
        seconds = median_of(lambda path=path: timed(run, "nlq-server", path, "--validate"))
        each = f"{1e6 * seconds / (2.25 * n * n):.2f} µs"
        row(n, f"{path.stat().st_size / 1e6:.1f} MB", f"{seconds:.3f} s", each)


def kernels(_):
    for instructions, env in instruction_sets().items():
        print(f"\n### Kernels with {instructions}\n", flush=True)
        subprocess.run([BIN / "kernel_bench", "--benchmark_min_time=0.3"], check=True, env=env)


def main():
    parts = (rollouts, latency, learning, cores, growth, commands, kinds, loading, kernels)
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=by_name, default=list(by_name))
    parser.add_argument("--numba", metavar="PYTHON", help="a Python with Numba and PyYAML")
    parser.add_argument(
        "--peer",
        help="a command that prints a JSON object of other tools' steps a second on the example "
        "whose name replaces {}",
    )
    parser.add_argument("--patience", type=float, default=300, help="seconds for one command")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        options.scratch = pathlib.Path(scratch)
        for name in options.only:
            by_name[name](options)


if __name__ == "__main__":
    main()
