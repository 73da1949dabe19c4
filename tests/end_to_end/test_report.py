import json
import os
import shlex
import shutil

import numpy as np
import pytest
from certificates import make_certificates
from hidden import NOISY_SENSOR
from programs import nlq, nlq_json
from runs import files, gains, history, learn, policy
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

SHORT = ["--method", "two-point", "--iterations", 10, "--rollouts", 16]


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in (
        "headless",
        "disable-gpu",
        "disable-background-networking",
        "disable-component-update",
    ):
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        driver.set_window_size(1280, 900)
        yield driver


@pytest.fixture
def show(browser):
    """show(path) opens a report, which must be small and log no error or blocked request."""

    def open_page(path):
        assert path.stat().st_size < 3_000_000
        browser.get(path.as_uri())
        return browser

    yield open_page
    assert browser.get_log("browser") == []


def text(page, selector):
    return page.find_element(By.CSS_SELECTOR, selector).text


def texts(page, selector):
    return [node.text for node in page.find_elements(By.CSS_SELECTOR, selector)]


def drawn(page, selector):
    """The points of each line of a chart, by label."""
    return page.execute_script(
        """const { datasets } = Chart.getChart(document.querySelector(arguments[0])).data;
        return Object.fromEntries(datasets.map(({ label, data }) => [label, [...data]]));""",
        selector,
    )


def test_the_page_shows_the_run(serve, tmp_path, show):
    server, out = serve("pendulum"), tmp_path / "it's a run"
    learn(server, out, *SHORT)
    page = show(out / "report.html")
    assert "finished 10 iterations" in text(page, "#summary")
    assert len(drawn(page, "#curve")["two-point"]) == 11
    (last,) = drawn(page, "#curve")["result"]
    expected = [history(out)[-1][key] for key in ("plant_steps", "cost", "standard_error")]
    assert [last["x"], last["y"], last["error"]] == pytest.approx(expected, 1e-3)

    assert texts(page, "#gains tbody th") == ["K1: theta", "K1: omega", "K2: sin(theta) - theta"]
    assert [float(cell) for cell in texts(page, "#gains td")] == pytest.approx(
        gains(policy(out)), 1e-3
    )
    for row in ("settling time", "peak action: torque", "time in saturation", "diverged"):
        assert row in texts(page, "#behaviour tbody th")
    assert texts(page, "figcaption") == ["theta", "omega", "torque"]
    theta = drawn(page, "#states canvas")
    assert theta["start, episode 1"][0] == theta["result, episode 1"][0]
    assert theta["start, episode 1"] != theta["result, episode 1"]

    first = policy(out)
    nlq(*shlex.split(text(page, "#command"))[1:], "--overwrite")
    assert policy(out) == first


def test_the_command_reaches_a_guarded_server_and_holds_no_secret(serve, tmp_path, show):
    make_certificates(tmp_path)
    (tmp_path / "token").write_text("open-sesame-open-sesame")
    access = ["--token-file", "token", "--tls-ca", "ca.pem"]
    identity = ["--tls-cert", "server.pem", "--tls-key", "server.key"]
    server = serve("paper3", *identity, "--token-file", "token", cwd=tmp_path)
    learn(server, "run", "--method", "lqr", *access, "--tls-name", "plant.test", cwd=tmp_path)
    assert not any(b"sesame" in content for content in files(tmp_path / "run").values())
    command = text(show(tmp_path / "run/report.html"), "#command")
    assert "--tls-name plant.test" in command
    nlq(*shlex.split(command)[1:], "--overwrite", cwd=tmp_path)


def test_64_states_are_paged(serve, tmp_path, show):
    learn(serve("sine64"), tmp_path, "--method", "lqr")
    page = show(tmp_path / "report.html")
    assert len(texts(page, "#states figcaption")) == 12
    Select(page.find_element(By.ID, "states-page")).select_by_index(5)
    assert texts(page, "#states figcaption") == ["x60", "x61", "x62", "x63"]
    assert len(page.find_elements(By.CSS_SELECTOR, "#gains tbody tr")) == 128
    assert page.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def test_a_long_horizon_is_thinned_without_hiding_oscillation(serve, tmp_path, show):
    plant = """{A: [[-0.99999, 0], [0, 0.5]], B: [[0], [1]], Q: 1, R: 1, horizon: 50000,
                initial_state: {box: 1}}"""
    learn(serve(plant), tmp_path, "--method", "lqr")
    values = [
        point["y"]
        for point in drawn(show(tmp_path / "report.html"), "#states canvas")["result, episode 1"]
    ]
    assert len(values) <= 402
    assert min(values[-10:]) == pytest.approx(-max(values[-10:]), 0.01)


def test_names_stay_text(serve, tmp_path, show):
    name = "</script><img src=x onerror=alert(1)><!--<script> NLQ_RUNS \x1b[2J"
    plant = {"name": name, "A": [[0.5]], "B": [[1]], "Q": 1, "R": 1, "initial_state": {"box": 1}}
    out = tmp_path / "<b>\x1b[2J"
    done = learn(serve(json.dumps(plant)), out, "--method", "lqr")
    assert "\x1b" not in done.stdout + done.stderr
    page = show(out / "report.html")
    assert text(page, "h1").startswith(name.replace("\x1b", "\\x1b"))
    assert page.find_elements(By.CSS_SELECTOR, "img, b") == []


def test_runs_are_overlaid_even_if_one_failed(serve, tmp_path, show):
    server = serve("paper3")
    learn(server, tmp_path / "a", *SHORT)
    learn(server, tmp_path / "b", "--method", "lqr")
    learn(server, tmp_path / "c", "--method", "paper", "--max-steps", 2, status=1)
    assert "--max-steps" in text(show(tmp_path / "c/report.html"), ".failed")
    server.stop()

    nlq("report", "a", "b", "c", "--out", "all.html", cwd=tmp_path)
    assert nlq("report", "a", "b", "c", cwd=tmp_path).stdout == (tmp_path / "all.html").read_text()
    page = show(tmp_path / "all.html")
    assert set(drawn(page, "#curve")) == {"a (two-point)", "b (lqr)", "c (paper)"}
    page.find_elements(By.NAME, "run")[1].click()
    assert "Riccati" in text(page, "#summary")


def test_the_verdict_comes_first_and_stands_out_unless_the_policy_holds(serve, tmp_path, show):
    server = serve("pendulum")
    for status, flags in [("converged", []), ("untried", ["--max-steps", 300])]:
        learn(server, tmp_path / status, *flags)
        stored = policy(tmp_path / status)["verdict"]
        page = show(tmp_path / status / "report.html")
        assert text(page, "#summary dd") == f"{status}: {stored['reason']}"
        assert len(texts(page, "#summary .failed")) == (status == "untried")


def test_a_policy_with_memory_shows_its_gains_and_only_the_outputs(serve, tmp_path, show):
    learn(serve(NOISY_SENSOR), tmp_path)
    learned = policy(tmp_path)
    page = show(tmp_path / "report.html")
    assert "of memory" in text(page, "#summary")
    assert f"K2: {learned['memory']['names'][0]}" in texts(page, "#gains tbody th")
    shown = [float(cell) for cell in texts(page, "#gains td")]
    assert shown[: len(gains(learned))] == pytest.approx(gains(learned), 1e-3)
    assert texts(page, "figcaption") == ["x0", "u0"]


def test_the_loop_is_drawn_with_its_margins_poles_and_steps(serve, tmp_path, show):
    learn(serve("pendulum"), tmp_path)
    found, page = nlq_json("analyze", tmp_path), show(tmp_path / "report.html")
    keys = ["gain_fall_db", "gain_rise_db", "phase_margin_deg", "delay_margin", "disk_margin"]
    shown = [float(cell.split()[0]) for cell in texts(page, "#margins td")]
    assert shown == pytest.approx([found[key] for key in [*keys, "peak_sensitivity"]], 5e-3)

    a, b = (np.array(found["model"][key]) for key in "AB")
    gain = np.array(policy(tmp_path)["K1"])
    lines = [drawn(page, "#magnitude")["|L|"], drawn(page, "#phase")["phase of L"]]
    for size, phase, sensitivity in zip(*lines, drawn(page, "#sensitivity")["S"], strict=True):
        z = np.exp(1j * size["x"] * found["model"]["dt"])
        loop = (gain @ np.linalg.solve(z * np.eye(2) - a, b)).item()
        assert 10 ** (size["y"] / 20) * np.exp(1j * np.radians(phase["y"])) == pytest.approx(
            loop, 0.01
        )
        assert 10 ** (sensitivity["y"] / 20) == pytest.approx(abs(1 / (1 + loop)), 0.01)
    marks = page.execute_script("return Chart.getChart('phase').data.datasets[0].data")
    assert [mark["y"] for mark in marks] == pytest.approx([-180, found["phase_margin_deg"] - 180])
    assert [[pole["x"], pole["y"]] for pole in drawn(page, "#poles")["closed loop"]] == found[
        "poles"
    ]
    assert texts(page, "#steps h4") == ["setpoint of theta", "load on torque → theta"]
    peak = max(point["y"] for point in drawn(page, "#steps canvas")["theta"])
    assert peak == pytest.approx(found["steps"][0]["peak"], 1e-3)


def test_the_controller_the_model_and_the_plant_are_stated(serve, tmp_path, show):
    server = serve("pendulum")
    learn(server, tmp_path)
    page = show(tmp_path / "report.html")
    angle, speed, sine = gains(policy(tmp_path))
    assert text(page, "#equations") == (
        f"torque = −{angle:.4g} theta − {speed:.4g} omega − {sine:.4g} (sin(theta) - theta)"
    )
    assert texts(page, "#weights tbody tr") == ["theta² 1", "omega² 0.1", "torque² 0.01"]
    assert text(page, "#plant-id") == nlq_json("describe", server.address)["plant_id"]
    measured, simulated = (
        [point["y"] for point in drawn(page, "#replays canvas")[label]]
        for label in ("measured", "simulated")
    )
    assert max(map(abs, measured)) > 0.01
    assert simulated == pytest.approx(measured, abs=1e-3)


def test_a_large_basis_without_a_model_is_summarised(serve, tmp_path, show):
    basis = [f"tanh({k}.123456789 + 0.123456789*cos(theta) - 0.12345678*omega)" for k in range(64)]
    start = tmp_path / "start.json"
    start.write_text(json.dumps({"K1": [[18, 4]], "K2": [[0] * 64], "basis": basis}))
    learn(serve("pendulum"), tmp_path / "run", *SHORT, "--start", start)
    page = show(tmp_path / "run/report.html")
    assert "64 terms, all of the form tanh" in text(page, "#structure")
    assert "and 60 more" in text(page, "#equations")
    assert "no model" in text(page, "#stability")
    assert text(page, "#model") == text(page, "#loop") == ""
    assert page.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def test_report_names_what_is_wrong(serve, tmp_path):
    assert "checkpoint" in nlq("report", tmp_path, status=2).stderr
    learn(serve("paper3"), tmp_path, "--method", "lqr")
    assert (
        "can't write"
        in nlq("report", tmp_path, "--out", tmp_path / "no/page.html", status=1).stderr
    )
    with (tmp_path / "history.jsonl").open("a") as file:
        file.write("nonsense\n")
    assert "history.jsonl:3" in nlq("report", tmp_path, status=2).stderr
