"""The work of `nlq bench` as a parallel Numba kernel. Prints its rate and its mean cost as JSON.

usage: numba_peer.py PLANT.yaml POLICY.json      (needs NumPy, PyYAML and Numba)

It reads only the keys that the benchmark's plants use. Compiling the kernel, and drawing the gains
and the starts, are left out of the time.
"""

import json
import pathlib
import re
import statistics
import sys
import time

import numba
import numpy as np
import yaml

EPISODES = 4096

KERNEL = """
@numba.njit(fastmath=True, error_model="numpy", inline="always")
def phi(x, z):
{basis}
@numba.njit(fastmath=True, error_model="numpy", inline="always")
def f(x, u, k):
{derivatives}
@numba.njit(fastmath=True, error_model="numpy", parallel=True)
def run(gains, starts):
    out = np.empty(len(starts))
    for e in numba.prange(len(starts)):
        x, u, y, total = np.empty(n + d), np.empty(p), np.empty(n), 0.0
        k1, k2, k3, k4 = np.empty(n), np.empty(n), np.empty(n), np.empty(n)
        {new_memory}
        for i in range(n): x[i] = starts[e, i]
        for t in range(T):
            phi(x, z)
            for i in range(p):
                a = 0.0
                for j in range(n + d): a -= gains[e, i, j] * x[j]
                total += R[i] * a * a
                u[i] = min(HIGH[i], max(LOW[i], a))
            for i in range(n): total += Q[i] * x[i] * x[i]
            {remember}
            {step}
            for i in range(n):
                if S[i] > 0: x[i] += S[i] * np.random.standard_normal()
        out[e] = total
    return out
"""
REMEMBER = """for i in range(m):
                a = 0.0
                for j in range(n): a += U[i, j] * x[j]
                for j in range(m): a += U[i, n + j] * z[j]
                for j in range(p): a += U[i, n + m + j] * u[j]
                w[i] = a
            for i in range(m): z[i] = w[i]"""
MATRICES = """for i in range(n):
                a = 0.0
                for j in range(n + d): a += M[i, j] * x[j]
                for j in range(p): a += B[i, j] * u[j]
                y[i] = a
            for i in range(n): x[i] = y[i]"""
RUNGE_KUTTA = """f(x, u, k1)
            for i in range(n): y[i] = x[i] + dt / 2 * k1[i]
            f(y, u, k2)
            for i in range(n): y[i] = x[i] + dt / 2 * k2[i]
            f(y, u, k3)
            for i in range(n): y[i] = x[i] + dt * k3[i]
            f(y, u, k4)
            for i in range(n): x[i] += dt / 6 * (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i])"""


def vector(value, size):
    return np.broadcast_to(np.array(value, dtype=float), size).copy()


def assignments(target, first, expressions, names):
    def code(text):
        return re.sub(r"[A-Za-z_]\w*", lambda word: names.get(word[0], word[0]), str(text))

    lines = [f"    {target}[{first + i}] = {code(e)}" for i, e in enumerate(expressions)]
    return "\n".join(lines).replace("^", "**") or "    pass"


def compile_kernel(plant, policy):
    """x and u are deviations from the setpoint and the trim, and phi(x) follows x in its array."""
    p, n = np.shape(policy["K1"])
    basis = policy.get("basis", plant.get("basis", []))
    memory = policy.get("memory", {"names": [], "update": []})
    setpoint, trim = vector(plant.get("setpoint", 0), n), vector(plant.get("trim", 0), p)
    states = plant.get("states", [f"x{i}" for i in range(n)])
    names = {name: repr(float(value)) for name, value in plant.get("parameters", {}).items()}
    names |= {name: f"(x[{i}] + {setpoint[i]})" for i, name in enumerate(states)}
    names |= {name: f"(u[{i}] + {trim[i]})" for i, name in enumerate(plant.get("actions", []))}
    names |= {name: f"z[{i}]" for i, name in enumerate(memory["names"])}
    limit = plant.get("action_limit", 1e300)
    low, high = (limit["min"], limit["max"]) if isinstance(limit, dict) else (-limit, limit)
    scope = {name: getattr(np, name) for name in ("sin", "cos", "tanh", "sqrt")}
    scope |= {"np": np, "numba": numba, "T": plant["horizon"], "dt": plant.get("dt")}
    scope |= {"n": n, "p": p, "d": len(basis), "m": len(memory["names"])}
    scope |= {"Q": vector(plant["Q"], n), "R": vector(plant["R"], p)}
    scope |= {"S": vector(plant.get("noise_std", 0), n), "U": np.array(memory["update"])}
    scope |= {"LOW": vector(low, p) - trim, "HIGH": vector(high, p) - trim}
    if "A" in plant:
        scope["M"] = np.hstack([plant["A"], plant.get("C", np.zeros((n, 0)))]).astype(float)
        scope["B"] = np.array(plant["B"], dtype=float)
    source = KERNEL.format(
        basis=assignments("x", n, basis, names),
        derivatives=assignments("k", 0, plant.get("derivatives", []), names),
        new_memory="z, w = np.zeros(m), np.empty(m)" if memory["names"] else "z = 0.0",
        remember=REMEMBER if memory["names"] else "",
        step=MATRICES if "A" in plant else RUNGE_KUTTA,
    )
    exec(source, scope)
    return scope["run"]


def draw_starts(plant, n, random):
    ((shape, spread),) = plant["initial_state"].items()
    if shape == "box":
        return random.uniform(-1, 1, (EPISODES, n)) * spread
    starts = random.standard_normal((EPISODES, n))
    if shape == "sphere":
        starts /= np.linalg.norm(starts, axis=1, keepdims=True)
    return starts * spread


def main():
    plant = yaml.safe_load(pathlib.Path(sys.argv[1]).read_text())
    policy = json.loads(pathlib.Path(sys.argv[2]).read_text())
    p, n = np.shape(policy["K1"])
    best = np.hstack([policy["K1"], np.reshape(policy.get("K2", []), (p, -1))]).astype(float)
    random = np.random.default_rng(0)
    gains = best * (1 + 1e-6 * random.standard_normal((EPISODES, *best.shape)))
    starts = draw_starts(plant, n, random)
    run = compile_kernel(plant, policy)
    mean_cost = run(gains, starts).mean()
    times = []
    while len(times) < 3 or sum(times) < 0.7:
        began = time.perf_counter()
        run(gains, starts)
        times.append(time.perf_counter() - began)
    rate = EPISODES * plant["horizon"] / statistics.median(times)
    print(json.dumps({"steps_per_second": rate, "mean_cost": mean_cost}))


if __name__ == "__main__":
    main()
