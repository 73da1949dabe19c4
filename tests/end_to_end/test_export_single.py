"""Controllers for a microcontroller: float32, prefixes, the header and test vectors."""

import csv
import ctypes
import functools
import io
import re
import shutil
import subprocess

import numpy as np
import pytest
from exports import STRICT_C, c_library, call_c, python_module, write_policy
from programs import nlq

SINGLE = ("--precision", "single")
CORTEX_M4 = "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard -O2"
PI = {"names": ["sum"], "update": [[1, 1, 0]]}


def run_on(folder, setpoint):
    """A run that has the model of a noisy lag."""
    folder.mkdir(exist_ok=True)
    keys = "A: 0.9\nB: 0.1\nQ: 1\nR: 1\nhorizon: 50\ninitial_state: {box: 1}\nnoise_std: 0.05\n"
    (folder / "plant.yaml").write_text(f"{keys}setpoint: {setpoint}")
    nlq("learn", folder / "plant.yaml", "--out", folder)
    return folder


@pytest.fixture(scope="module")
def lag(tmp_path_factory):
    return run_on(tmp_path_factory.mktemp("lag"), 0)


def single_control(policy, *flags):
    function = c_library(policy, *SINGLE, *flags).nlq_control
    return functools.partial(call_c, function, 1, real=ctypes.c_float)


def close_loop(control, noise):
    x, path = 1.0, []
    for w in noise:
        x = 0.9 * x + 0.1 * control([x])[0] + w
        path.append(x)
    return np.array(path)


def every_operation(path):
    """With memory, an angle, limits and 64 long terms."""
    rng = np.random.default_rng(0)
    basis = ["tanh({:+}*a {:+}*b {:+}*z {:+})".format(*rng.normal(size=4)) for _ in range(64)]
    basis += [f"{name}(a/2)" for name in ("sin", "cos", "tan", "exp", "atan", "sign", "floor")]
    basis += ["log(1 + abs(b))", "sqrt(2 + a)^1.7/(3 + b)", "atan2(a, b)", "if(a > b, z, -b)", "z"]
    return write_policy(
        path,
        format=2,
        states=["a", "b"],
        angles=["a"],
        K1=[[1, 2]],
        K2=[(rng.normal(size=len(basis)) / 10).tolist()],
        basis=basis,
        action_limit=9,
        dt=0.01,
        memory={"names": ["z"], "terms": ["sin(z)"], "update": [[0.1, 0, 0.9, 0.01, -0.1]]},
    )


def test_the_loop_is_checked_on_the_runs_model(lag):
    done = nlq("export", lag, "--to", "c", *SINGLE)
    assert not done.stderr and "WARNING" not in done.stdout
    comment, code = done.stdout.split("#include")
    found = re.search(r"on the run's model.* by (\S+) of", comment.replace("\n//", ""))
    assert 1e-9 < float(found[1]) < 1e-6  # About one rounding.
    assert "double" not in code


def test_an_offset_that_takes_all_the_digits_is_refused(tmp_path, lag):
    run = run_on(tmp_path / "run", 1e7)
    done = nlq("export", run, "--to", "c", *SINGLE, status=1)
    assert "float32 isn't enough" in done.stderr and not done.stdout
    assert "WARNING: float32 isn't" in nlq("export", run, "--to", "c", *SINGLE, "--force").stdout
    alone = shutil.copy(run / "policy.json", tmp_path)
    assert "wasn't checked" in nlq("export", alone, "--to", "c", *SINGLE).stderr
    assert (
        "another plant" in nlq("export", alone, "--to", "c", *SINGLE, "--run", lag, status=2).stderr
    )


def test_a_chaotic_loop_is_judged_by_its_actions(lag, tmp_path):
    # On the lag, this policy makes x' = 1 - 1.9 x^2, whose episodes part at any rounding.
    keys = {"K1": 9, "K2": [[-10, 1]], "basis": ["1", "19*min(x0^2, 1)"]}
    done = nlq(
        "export", write_policy(tmp_path / "p.json", **keys), "--to", "c", *SINGLE, "--run", lag
    )
    assert "So do two double loops" in done.stdout.replace("\n//", "") and not done.stderr


@pytest.mark.parametrize("term", [[], ["tanh(z0)"]])
def test_a_filter_in_companion_form_gets_better_coordinates(tmp_path, lag, term):
    den = np.poly([0.97, 0.96, 0.95, 0.94, 0.93])
    names = [f"z{i}" for i in range(5)]
    a = np.vstack([-den[1:], np.eye(5)[:4]])
    b = np.eye(5)[:, :1] * den.sum()
    memory = {"names": names, "update": np.hstack([b, a, 0 * b]).tolist()}
    gains = {"K1": [[0.1]], "K2": [[0.5] * (1 + len(term))], "basis": ["z4", *term]}
    policy = write_policy(tmp_path / "p.json", format=2, memory=memory, **gains)
    noise = np.random.default_rng(0).normal(0, 0.05, 3000)
    exact = close_loop(python_module(policy)["control"], noise)

    z = np.zeros(5, np.float32)

    def plainly_rounded(x):
        nonlocal z
        u = -0.1 * x[0] - 0.5 * z[4] - 0.5 * len(term) * np.tanh(z[0])
        z = np.float32(a) @ z + np.float32(b[:, 0] * x[0])
        return [float(u)]

    assert not np.abs(close_loop(plainly_rounded, noise) - exact).max() < 1e-2
    assert np.abs(close_loop(single_control(policy, "--run", lag), noise) - exact).max() < 1e-5


def test_a_slow_integrator_neither_stalls_nor_loses_its_leak(tmp_path):
    memory = {"names": ["sum"], "update": [[1e-8, 1 - 2e-8, 0]], "start": [[0, 1]]}
    policy = write_policy(tmp_path / "p.json", format=2, K1=0, K2=-1, basis=["sum"], memory=memory)
    control = single_control(policy)
    for _ in range(10_000):
        (u,) = control([5])
    # Each step adds 3e-8, which is under half of float32's spacing at 1.
    assert u == pytest.approx(1 + 10_000 * 3e-8, abs=3e-7)


@pytest.mark.parametrize("precision", ["single", "double"])
def test_two_controllers_their_headers_and_their_tests_link(tmp_path, precision):
    policies = {
        "Arm": every_operation(tmp_path / "arm.json"),
        "fan2": write_policy(tmp_path / "fan.json", K1=[[2]], states=["nlq_x"]),
    }
    for prefix, policy in policies.items():
        for form, name in (("c", ".c"), ("header", ".h"), ("test", "_test.c")):
            flags = ["--to", form, "--prefix", prefix, "--precision", precision]
            (tmp_path / (prefix + name)).write_text(nlq("export", policy, *flags).stdout)
    (tmp_path / "main.cc").write_text("""
        #include "Arm.h"
        #include "Arm.h"
        #include "fan2.h"
        static_assert(ARM_STATES == 2 && ARM_MEMORY == 1 && FAN2_ACTIONS == 1);
        Arm_memory memory;
        int main() {
            Arm_start(&memory);
            return (Arm_self_test() > 0) + 2 * (fan2_self_test() > 0);
        }
    """)

    def self_tests():
        build = f"cc {STRICT_C} -O2 -c *.c && c++ main.cc *.o -lm"
        subprocess.run(build, shell=True, cwd=tmp_path, check=True)
        return subprocess.run(tmp_path / "a.out", check=False).returncode

    assert self_tests() == 0
    source = (tmp_path / "fan2.c").read_text()
    assert "x[0]  nlq_x" in source
    (tmp_path / "fan2.c").write_text(source.replace("{2.0", "{2.0001"))
    assert self_tests() == 2


def test_the_vectors_are_the_policys_actions_in_double_precision(tmp_path):
    policy = every_operation(tmp_path / "p.json")
    rows = list(
        csv.DictReader(io.StringIO(nlq("export", policy, "--to", "vectors", *SINGLE).stdout))
    )
    module = python_module(policy)
    for row in rows:
        if row["controller.reset"] == "1":
            module["reset"]()
        x = [float(row["a"]), float(row["b"])]
        assert np.float32(x).tolist() == x
        assert module["control"](x) == pytest.approx([float(row["u0"])], abs=1e-12)
    assert len(rows) > 100 and 0 < float(rows[0]["u0.tolerance"]) < 1e-4


@pytest.mark.skipif(not shutil.which("arm-none-eabi-gcc"), reason="there is no compiler for Arm")
def test_a_cortex_m4_needs_no_doubles_and_the_memory_that_is_stated(tmp_path):
    source = nlq("export", every_operation(tmp_path / "p.json"), "--to", "c", *SINGLE).stdout
    (tmp_path / "controller.c").write_text(source)
    build = f"{CORTEX_M4} {STRICT_C} -c controller.c && arm-none-eabi-nm -S controller.o"
    symbols = subprocess.check_output(build, shell=True, cwd=tmp_path, text=True)
    calls = re.findall(r" U (\w+)", symbols)
    assert "tanhf" in calls and all(re.fullmatch(r"[a-z2]+f|mem...", name) for name in calls)
    size = re.search(r"(\w+) b nlq_own_memory", symbols)[1]
    assert f"Memory: {int(size, 16)} bytes of state" in source


def test_the_operations_are_counted(tmp_path):
    keys = {"format": 2, "K1": 1, "K2": [[1, 1]], "basis": ["sum", "sin(x0)"], "memory": PI}
    source = nlq("export", write_policy(tmp_path / "p.json", **keys), "--to", "c").stdout
    comment = source.replace("\n//", "")
    # Tables of 1 x 3, 1 x 3 and, for the first step alone, 1 x 2.
    assert "16 bytes of state and 64 bytes of constant tables" in comment
    assert (
        "additions 6, calls of math.h 1, comparisons and changes of sign 1, multiplications 6"
        in comment
    )


@pytest.mark.parametrize(
    ("flags", "gain", "cause"),
    [
        (["--to", "c", "--prefix", "2x"], 1, "--prefix: expected"),
        (["--to", "c", "--prefix", ""], 1, "--prefix: expected"),
        (["--to", "header", "--prefix", "a(); //"], 1, "--prefix: expected"),
        (["--to", "python", *SINGLE], 1, "are for C"),
        (["--to", "c", *SINGLE], 1e39, "range of float32"),
    ],
)
def test_a_mistake_prints_no_source(tmp_path, flags, gain, cause):
    done = nlq("export", write_policy(tmp_path / "p.json", K1=gain), *flags, status=None)
    assert done.returncode and cause in done.stderr and not done.stdout
