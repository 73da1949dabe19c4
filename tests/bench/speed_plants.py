"""Plants and controllers for speed.py that no kernel was tuned on."""

import json
import shutil
import subprocess

import numpy as np
from programs import BIN, EXAMPLES, ROOT, nlq_json


def write(path, plant):
    path.write_text(json.dumps(plant))
    return path


def dense(n):
    """The paper's form, with n states, n / 4 actions and a sine of each state."""
    random = np.random.default_rng(n)

    def matrix(columns, size):
        return (size * random.standard_normal((n, columns)) / np.sqrt(n)).round(5).tolist()

    plant = {"A": matrix(n, 0.8), "B": matrix(n // 4, 1), "C": matrix(n, 0.2), "Q": 1, "R": 1}
    basis = [f"sin(x{i})" for i in range(n)]
    return plant | {"basis": basis, "horizon": 50, "initial_state": {"box": 1}}


def long_equation(terms):
    """A pendulum whose stiffness is a sum of many functions."""
    random = np.random.default_rng(terms)
    shapes = ["sin({:.3f}*x0)", "tanh({:.3f}*x0)", "x0*exp(-{:.3f}*x0^2)", "x0*cos({:.3f}*x1)"]
    stiffness = " + ".join(shapes[i % 4].format(random.uniform(0.2, 2)) for i in range(terms))
    return {
        "derivatives": ["x1", f"({stiffness})*{5 / terms} - 0.1*x1 + u0"],
        "basis": ["sin(x0) - x0"],
        "dt": 0.05,
        "horizon": 100,
        "initial_state": {"box": 1},
        "Q": 1,
        "R": 0.1,
    }


def oscillator_ring(count):
    """Van der Pol oscillators, each driven and coupled to the next."""
    positions = [f"x{count + i}" for i in range(count)]
    forces = [
        f"0.5*(1 - x{i}^2)*x{count + i} - x{i} + 0.3*tanh(x{(i + 1) % count} - x{i}) + u{i}"
        for i in range(count)
    ]
    return {
        "derivatives": positions + forces,
        "basis": [f"x{i}^2*x{count + i}" for i in range(count)],
        "dt": 0.1,
        "horizon": 80,
        "initial_state": {"box": 1.5},
        "noise_std": 0.005,
        "Q": 1,
        "R": 0.5,
    }


def write_all(folder):
    plants = {
        "Oscillator ring, n = 10": oscillator_ring(5),
        "1,000 terms": long_equation(1000),
        "n = 256": dense(256),
    }
    return {
        label: write(folder / f"plant{i}.json", plant)
        for i, (label, plant) in enumerate(plants.items())
    }


def cartpole_controllers(best, folder):
    """The best known policy, with more terms whose gains are too small to upset it."""
    random = np.random.default_rng(0)
    plant = nlq_json("describe", EXAMPLES / "cartpole.yaml")
    policy = json.loads(best.read_text())

    def extended(terms, **more):
        gains = policy["K2"][0] + (0.01 * random.standard_normal(len(terms))).tolist()
        return policy | {"K2": [gains], "basis": plant["basis"] + terms} | more

    def feature():
        terms = [f"{random.normal():+.4f}*{state}" for state in plant["states"]]
        return f"tanh({random.normal():.4f}{''.join(terms)})"

    names = [f"z{i}" for i in range(8)]
    update = 0.15 * random.standard_normal((8, len(plant["states"]) + 8 + 1))
    controllers = {
        "8 memory states": extended(
            names, format=2, memory={"names": names, "update": update.tolist()}
        ),
        "32 tanh features": extended([feature() for _ in range(32)]),
    }
    return {
        f"cartpole, {label}": write(folder / f"controller{i}.json", controller)
        for i, (label, controller) in enumerate(controllers.items())
    }


def cartpole_servers(folder):
    """The command that serves the cart-pole as each kind of plant."""
    fmu = shutil.copytree(ROOT / "examples/fmu", folder / "fmu")
    subprocess.run([fmu / "build.sh"], check=True)
    # As if nlq_plant were installed.
    python = ["env", f"PYTHONPATH={ROOT / 'server/python'}", BIN / "nlq-server"]
    return {
        "Equations": [BIN / "nlq-server", EXAMPLES / "cartpole.yaml"],
        "C++": [BIN / "cartpole-cpp"],
        "FMU": [BIN / "nlq-server", fmu / "cartpole.yaml"],
        "Python": [*python, ROOT / "examples/python/cartpole.yaml"],
        "Python, vectorised": [*python, ROOT / "examples/python/cartpole_vectorised.yaml"],
    }
