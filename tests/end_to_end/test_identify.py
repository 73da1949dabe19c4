"""nlq identify: what it finds in a log, and the ways in which logs are saved."""

import datetime
import json
import re

import numpy as np
import pytest
from logs import GAIN, NOISE, csv, identify, last_number, steps, two_lags
from programs import nlq, nlq_json, run

U, Y = two_lags(steps(300, 1))
CLEAN = csv(U, Y)
HEADER, *ROWS = CLEAN.splitlines()


def test_it_finds_the_order_the_dead_time_and_the_gain(tmp_path):
    found = identify(tmp_path, csv(*two_lags(steps(1200, 2), delay=4)))
    # The second lag adds a step to the four.
    assert found["dead time"] == "2.5 s (5 steps)"
    assert found["order"] == "2"
    assert "closed loop" not in found["data"]
    assert last_number(found["steady gain"]) == pytest.approx(GAIN, rel=0.01)
    # The true equations leave the sensor's noise, and no model leaves less.
    assert last_number(found["free run, kept aside"]) == pytest.approx(NOISE, rel=0.2)
    assert found["residuals"].startswith("y white")
    page = (tmp_path / "model.html").read_text()
    drawn = json.loads(re.search(r'application/json">(.*?)</script>', page)[1])
    output = drawn["parts"][0]["signals"][0]
    error = np.subtract(output["measured"], output["simulated"])
    assert np.sqrt(np.mean(error**2)) == pytest.approx(NOISE, rel=0.2)


def test_the_file_is_served_in_the_logs_units_and_can_be_learned_on(serve, tmp_path):
    identify(tmp_path, csv(*two_lags(steps(600, 3), noise=1e-3)))
    address = serve(tmp_path / "model.yaml").address
    plant = nlq_json("describe", address)
    assert (plant["states"], plant["actions"], plant["dt"]) == (["y"], ["u"], 0.5)
    assert plant["setpoint"][0] - 20 == pytest.approx(GAIN * (plant["trim"][0] - 40), abs=0.01)
    nlq("learn", address, "--out", tmp_path / "run", "--horizon", 40, "--max-steps", 3000)
    verdict = json.loads((tmp_path / "run/policy.json").read_text())["verdict"]
    assert verdict["status"] in ("works", "converged")


def test_a_curved_valve_is_followed(tmp_path):
    push = steps(800, 8, hold=20)
    found = identify(tmp_path, csv(40 + push, two_lags(push + 0.5 * push**2)[1]))
    # The square adds about 0.2 that no linear model has.
    assert last_number(found["free run, kept aside"]) < 2 * NOISE
    assert "u" in found["nonlinear terms"]


def test_feedback_does_not_bias_it(tmp_path):
    found = identify(tmp_path, csv(*two_lags(steps(1500, 4), feedback=1.5, noise=0.1)))
    assert "closed loop" in found["data"]
    assert last_number(found["steady gain"]) == pytest.approx(GAIN, rel=0.08)


def test_a_step_at_the_first_instant_gives_the_gain(tmp_path):
    u, y = two_lags(np.ones(200), noise=0.005)
    found = identify(tmp_path, csv(u, y).replace("\n", "\n0,40,20\n", 1))
    assert last_number(found["steady gain"]) == pytest.approx(GAIN, rel=0.02)
    assert "at rest" in found["note"]


def test_another_plants_log_fails_validation(tmp_path):
    (tmp_path / "other.csv").write_text(csv(U, 20 + 2 * (Y - 20)))
    found = identify(tmp_path, CLEAN, flags=("--validate", tmp_path / "other.csv"))
    # Half of the other's response is missing.
    missing = np.sqrt(np.mean((Y - 20) ** 2))
    assert last_number(found["free run, kept aside"]) == pytest.approx(missing, rel=0.2)


@pytest.mark.parametrize(
    ("signals", "cause"),
    [
        (two_lags(np.zeros(400)), "never moves"),
        (two_lags(np.sin(np.arange(400) / 9)), "single wave"),
        (two_lags(np.zeros(400), feedback=1.5), "only follows the outputs"),
        (two_lags(1e-3 * steps(400, 5)), "stands out from the noise"),
    ],
)
def test_too_little_excitation_is_said(tmp_path, signals, cause):
    error = identify(tmp_path, csv(*signals), status=1)
    assert "too little excitation" in error
    assert cause in error
    assert not (tmp_path / "model.yaml").exists()


def timed(title, stamp):
    rows = (f"{stamp(k)},{row.partition(',')[2]}" for k, row in enumerate(ROWS))
    return "\n".join([f"{title},u,y", *rows])


def clock(layout):
    start = datetime.datetime(2024, 2, 29, 23, 59)
    return lambda k: (start + datetime.timedelta(seconds=k / 2)).strftime(layout)


SPELLINGS = {
    "spreadsheet": "\ufeff" + CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
    "tabs and a title": "Rig 3, Tuesday\n\n" + CLEAN.replace(",", "\t"),
    "units row": timed("time", lambda k: 500 * k).replace("\n", "\nms,%,m3/h\n", 1),
    "units in titles": timed("Time [ms]", lambda k: 500 * k).replace("u,y", "u (%),y (°C)"),
    "index": "\n".join([f",{HEADER}", *(f"{k},{row}" for k, row in enumerate(ROWS))]),
    "dates": timed("timestamp", clock("%Y-%m-%dT%H:%M:%S.%fZ")),
    "date and time": timed("Date,Time", clock("%d.%m.%Y,%H:%M:%S.%f")),
    "past midnight": timed("time", clock("%H:%M:%S.%f")),
    "jitter": timed("t", lambda k: k / 2 + 0.04 * np.sin(k * k)),
    "latest first": "\n".join([HEADER, *reversed(ROWS)]),
    "repeated rows": "\n".join([HEADER, *ROWS[:100], HEADER, *ROWS[99:]]),
}


@pytest.fixture(scope="module")
def clean_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    identify(folder, CLEAN)
    return (folder / "model.yaml").read_text()


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_spelling_gives_the_clean_logs_model(tmp_path, clean_model, spelling):
    identify(tmp_path, SPELLINGS[spelling])
    assert (tmp_path / "model.yaml").read_text() == clean_model


def test_gaps_and_files_end_stretches(tmp_path):
    rows = [*ROWS[:100], *ROWS[140:]]
    flat = 150 + np.abs(Y[191:290] - Y[189:288]).argmin()  # There a hole can be bridged.
    rows[flat] = rows[flat].rpartition(",")[0] + ","
    found = identify(tmp_path, "\n".join([HEADER, *rows]), csv(*two_lags(steps(300, 6))))
    assert "in 3 stretches" in found["data"]
    assert last_number(found["steady gain"]) == pytest.approx(GAIN, rel=0.02)


def test_a_longer_dt_resamples(tmp_path):
    found = identify(tmp_path, csv(*two_lags(steps(900, 7, hold=6))), flags=("--dt", 1))
    assert found["data"].startswith("450 samples")
    assert last_number(found["steady gain"]) == pytest.approx(GAIN, rel=0.02)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace(ROWS[8], "4,40,broken"), "line 10: expected a number under 'y'"),
        (CLEAN.replace(ROWS[8], "4,40,5,20,5"), "line 10: expected 3 cells"),
        (CLEAN.replace(ROWS[8], "1,40,20"), "line 10: the time goes back"),
        (timed("time", lambda k: f"0{1 + k // 200}/03/2024 10:00"), "line 202: the time '02/03"),
        (CLEAN.replace("time", "row"), "--dt"),
        (CLEAN.replace(",u,", ",v,"), "column called 'u'"),
    ],
    ids=range(6),
)
def test_what_is_unclear_is_refused(tmp_path, text, message):
    assert message in identify(tmp_path, text, status=2)


def test_names_stay_text_and_files_are_kept(tmp_path):
    text = CLEAN.replace("u,y", "null,hidden 0 (m)")
    flags = ("--actions", "null", "--outputs", "hidden 0")
    identify(tmp_path, text, flags=flags)
    model = tmp_path / "model.yaml"
    run("nlq-server", model, "--validate")
    assert '["hidden_0"]' in model.read_text()
    done = nlq("identify", tmp_path / "log0.csv", *flags, "--out", model, status=2)
    assert "--overwrite" in done.stderr
