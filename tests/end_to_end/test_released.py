"""Run folders that an earlier release wrote, which must always open and resume."""

import shutil

import pytest
from programs import ROOT, nlq, nlq_json
from runs import files, gains, history, learn, policy, verdict

RELEASED = ROOT / "tests/data/released"
PLANT = RELEASED / "pendulum.yaml"
UNDER_A_BUDGET = [RELEASED / name for name in ("guided-early", "guided-late", "two-point")]
each_folder = pytest.mark.parametrize(
    "old", [RELEASED / "finished", *UNDER_A_BUDGET], ids=lambda path: path.name
)


@pytest.fixture
def out(old, tmp_path):
    return shutil.copytree(old, tmp_path / "run", copy_function=shutil.copyfile)


@each_folder
def test_reports_and_exports_without_a_change(old, out):
    assert "sin(theta) - theta" in nlq("report", out).stdout
    for language in ("c", "python"):
        done = nlq("export", out / "policy.json", "--to", language)
        assert all(str(gain) in done.stdout for gain in gains(policy(old)))
        assert done.stderr == ""
    assert files(out) == files(old)


@each_folder
def test_resuming_on_the_same_budget_keeps_everything(serve, old, out):
    server = serve(PLANT)
    learn(server, out, "--resume")
    assert server.stop() == 0
    assert policy(old).items() <= policy(out).items()
    assert history(out) == history(old)
    assert verdict(out) == ("untried" if old.name == "guided-early" else "works")


@pytest.mark.parametrize("old", UNDER_A_BUDGET, ids=lambda path: path.name)
def test_a_larger_budget_goes_on_from_its_data(serve, old, out):
    server, spent = serve(PLANT), policy(old)["plant_steps"]
    learn(server, out, "--resume", "--max-steps", 200_000)
    assert verdict(out) in ("converged", "works")
    assert policy(out)["plant_steps"] == spent + server.stop()
    kept = history(old)[:-2]
    assert history(out)[: len(kept)] == kept

    judge = serve(PLANT)

    def cost(policy_path):
        return nlq_json("evaluate", judge.address, policy_path, "--episodes", 4000)["mean_cost"]

    assert cost(out / "policy.json") < 1.001 * cost(old / "policy.json")
    if old.name == "guided-early":
        # A probe that began again would be far off at first.
        for line in history(out)[len(kept) :]:
            assert gains(line) == pytest.approx(gains(policy(old)), 0.05)
