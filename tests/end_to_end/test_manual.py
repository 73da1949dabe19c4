"""What a newcomer meets first: the tutorial, the manual's links, and ./run on a strange system."""

import json
import re
import shutil
import subprocess

import numpy as np
from guides import block
from programs import BIN, ROOT, plant_path, run


def test_the_tutorial_ends_in_a_controller(serve, tmp_path):
    address = serve(block("tutorial.md", "1. Write the plant", "yaml")).address
    for heading in ("3. Learn, in another terminal", "4. Check it, and take it away"):
        commands = block("tutorial.md", heading, "sh").replace("127.0.0.1:50051", address)
        subprocess.run(["/bin/sh", "-ec", commands], cwd=tmp_path, env={"PATH": BIN}, check=True)
    ((stiffness, _),) = json.loads((tmp_path / "runs/pendulum/policy.json").read_text())["K1"]
    assert stiffness > 9.81  # What holding it up takes.
    assert str(stiffness) in (tmp_path / "controller.c").read_text()


def test_the_json_that_the_manual_dumps_loads(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matrices = {"A": np.eye(2), "B": np.ones((2, 1)), "Q": np.eye(2), "R": np.eye(1)}
    exec(block("plant-file.md", "From MATLAB or Python", "python"), matrices)
    assert "n = 2, p = 1" in run("nlq-server", "plant.json", "--validate").stdout


def test_the_manuals_tank_loads(tmp_path):
    path = plant_path(block("plant-file.md", "Named quantities", "yaml"), tmp_path)
    assert "n = 2, p = 1" in run("nlq-server", path, "--validate").stdout


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere_and_every_page_has_one():
    pages = {ROOT / "README.md", *ROOT.glob("docs/*.md")}
    reached = {ROOT / "README.md"}
    for page in pages:
        for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = (page.parent / path).resolve() if path else page
            assert target.exists(), (page, path)
            assert not anchor or anchor in anchors(target), (page, path, anchor)
            reached.add(target)
    assert pages <= reached


def test_run_says_what_a_bare_system_lacks(tmp_path):
    for tool in ("bash", "dirname"):
        (tmp_path / tool).symlink_to(shutil.which(tool))

    def job(name):
        options = {"env": {"PATH": str(tmp_path)}, "capture_output": True, "text": True}
        return subprocess.run([ROOT / "run", name], check=False, **options)

    assert "gRPC for C++" in job("deps").stderr
    lint = job("lint")
    assert lint.returncode == 1
    assert "micromamba" in lint.stderr
