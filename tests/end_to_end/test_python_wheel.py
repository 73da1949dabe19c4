"""The package as a user meets it: installed with pip outside the checkout, and in a notebook."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from guides import block
from programs import BIN, ROOT, nlq
from python_plants import ENV, EXAMPLES


def test_a_wheel_from_a_git_url_holds_the_programs(tmp_path):
    pytest.importorskip("scikit_build_core")
    cache = (BIN.parent / "CMakeCache.txt").read_text()
    options = dict(re.findall(r"^(NLQ_WERROR|NLQ_SANITIZE|NLQ_CCACHE):\w+=(.*)", cache, re.M))
    if options["NLQ_SANITIZE"] or "NOTFOUND" in options["NLQ_CCACHE"] or BIN.parents[1] != ROOT:
        pytest.skip("ccache doesn't hold a plain build, so all would be compiled again")

    def execute(*command, **more):
        return subprocess.check_output(command, cwd=tmp_path, text=True, **more)

    clone, venv = tmp_path / "clone", tmp_path / "venv"
    for part in ("client", "cmake", "common", "proto", "python", "server"):
        shutil.copytree(ROOT / part, clone / part)
    for name in (".gitignore", "CMakeLists.txt", "README.md", "pyproject.toml"):
        shutil.copy(ROOT / name, clone)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "Test"]):
        execute("git", "-C", clone, *command)
    pip = [sys.executable, "-m", "pip"]
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
    same_flags = f"--config-settings=cmake.define.NLQ_WERROR={options['NLQ_WERROR']}"
    execute(*pip, "wheel", *offline, same_flags, f"git+{clone.as_uri()}")
    shutil.rmtree(clone)
    (wheel,) = tmp_path.glob("*.whl")
    assert wheel.name.startswith(f"nlq-{nlq('--version').stdout.strip()}-py3-none-linux")

    bare = {"PATH": os.defpath}
    execute(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", venv)
    execute(venv / "bin/python", "-m", "pip", "install", *offline, wheel, env=bare)
    first_example = block("python-api.md", "Start here", "python")
    assert "converged" in execute(venv / "bin/python", "-c", first_example, env=bare)
    # The environment isn't active, and its Python runs the plant all the same.
    assert "theta" in execute(venv / "bin/nlq", "describe", EXAMPLES / "cartpole.yaml", env=bare)
    assert list(venv.glob("lib/*/site-packages/nlq/py.typed"))


def test_the_notebook_runs(tmp_path, monkeypatch):
    nbclient, nbformat = map(pytest.importorskip, ("nbclient", "nbformat"))
    for name, value in (ENV | {"IPYTHONDIR": tmp_path, "JUPYTER_RUNTIME_DIR": tmp_path}).items():
        monkeypatch.setenv(name, str(value))
    notebook = nbformat.read(EXAMPLES / "pendulum.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=tmp_path)
    learning, running, sweep, export = (
        cell.outputs for cell in notebook.cells if cell.cell_type == "code"
    )

    def printed(outputs, stream="stdout"):
        return "".join(output.text for output in outputs if output.get("name") == stream)

    assert "plant steps" in printed(learning, "stderr")
    assert "<iframe" in learning[-1].data["text/html"]
    assert abs(float(printed(running).split()[-1])) < 1e-3
    dampings = [float(gain) for gain in re.findall(r"([\d.]+) *\]\]", printed(sweep))]
    assert len(dampings) == 3 and min(dampings) > 0
    assert "nlq_control" in printed(export)
