"""What a newcomer meets first: the README, the examples, the links, and ./run on a bare system."""

import re
import shutil
import subprocess

import numpy as np
import pytest
from guides import block, follow
from programs import EXAMPLES, ROOT, nlq, nlq_json, plant_path, run
from python_plants import ENV
from runs import policy, verdict

README = "../README.md"
RIG = ROOT / "examples/rig"


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """Somewhere to follow a page in, with the examples and with nlq_plant installed."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    for name in ("PATH", "PYTHONPATH"):
        monkeypatch.setenv(name, ENV[name])
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    return tmp_path


def episodes(plant, learned, *flags):
    rows = nlq("simulate", plant, learned / "policy.json", *flags).stdout.splitlines()
    return np.genfromtxt(rows, delimiter=",", names=True)


def test_the_readmes_motor_follows_its_reference(checkout):
    motor = EXAMPLES / "motor.yaml"
    assert motor.read_text().endswith(block(README, "Quick start", "yaml"))
    follow(README, "Quick start", checkout)
    learned = checkout / "runs/demo"
    assert verdict(learned) == "works" and policy(learned)["plant_steps"] < 30_000
    # With no integral action, a typical load of 0.5 V would leave 0.5 V * sqrt(R / Q) = 0.05 rad.
    rows = episodes(motor, learned, "--episodes", 40)
    assert np.median(np.abs(rows["angle"] - rows["reference"])) < 0.025


def test_the_readme_runs_the_papers_setting(checkout):
    follow(README, "The paper's setting", checkout)
    assert verdict(checkout / "runs/paper") == "works"


def test_the_tutorial_ends_in_a_controller(tmp_path):
    (tmp_path / "pendulum.yaml").write_text(block("tutorial.md", "1. Write the plant", "yaml"))
    for heading in ("2. Learn", "3. Change what you want", "4. Check it, and take it away"):
        follow("tutorial.md", heading, tmp_path)
    ((stiffness, _),) = policy(tmp_path / "runs/pendulum")["K1"]
    assert stiffness > 9.81  # What holding it up takes.
    assert str(stiffness) in (tmp_path / "controller.c").read_text()
    assert policy(tmp_path / "runs/gentle")["K1"][0][0] != stiffness


@pytest.mark.parametrize(("heading", "out"), [("From a log", "from-log"), ("On a rig", "rig")])
def test_the_heater_beats_proportional_control(checkout, heading, out):
    follow("examples.md", heading, checkout)
    # The best of the gains 5, 10, 15, 20 and 30. With no feedback the cost is three times as much.
    (checkout / "proportional.json").write_text('{"K1": [[10]]}')
    learned, proportional = (
        nlq_json("evaluate", RIG / "heater.yaml", checkout / path)["mean_cost"]
        for path in (f"runs/{out}/policy.json", "proportional.json")
    )
    assert learned < proportional


def test_the_heaters_files_are_as_shown():
    for heading, language, name in [
        ("From a log", "csv", "heater.csv"),
        ("On a rig", "python", "heater.py"),
        ("On a rig", "yaml", "heater.yaml"),
    ]:
        assert block("examples.md", heading, language) in (RIG / name).read_text()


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
