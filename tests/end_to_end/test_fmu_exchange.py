"""Model-exchange FMUs of both versions, against a bouncing ball's closed form."""

import json

import fmus
import pytest
from fmus import ball_height, simulate
from programs import nlq

BOTH = pytest.mark.parametrize("version", [2, 3])

OUTPUT = 'causality="output" initial="exact"'
VARIABLES = {
    "h": OUTPUT,
    "v": OUTPUT,
    "fast": OUTPUT,
    "ticks": f'{OUTPUT} variability="discrete"',
    "lift": 'causality="input"',
}


def write_ball(folder, version, **keys):
    form = '<ScalarVariable name="{}" valueReference="{}" {}><Real start="0"/></ScalarVariable>'
    if version == 3:
        form = '<Float64 name="{}" valueReference="{}" {} start="0"/>'
    variables = "".join(form.format(name, k, VARIABLES[name]) for k, name in enumerate(VARIABLES))
    sizes = 'numberOfEventIndicators="1"' * (version == 2)
    rates = f"<Derivatives>{'<Unknown/>' * 3}</Derivatives>" * (version == 2)
    description = f"""<fmiModelDescription fmiVersion="{version}.0" {sizes}>
      <ModelExchange modelIdentifier="ball"/>
      <ModelVariables>{variables}</ModelVariables><ModelStructure>{rates}</ModelStructure>
    </fmiModelDescription>"""
    library = fmus.library(version, False, "ball_fmu.c")
    contents = {"modelDescription.xml": description, "binaries/linux64/ball.so": library}
    fmus.pack(contents, folder / "ball.fmu")
    plant = {"fmu": "ball.fmu", "dt": 0.1, "horizon": 20, "Q": 1, "R": 1} | keys
    (folder / "ball.yaml").write_text(json.dumps(plant))
    return folder / "ball.yaml"


@BOTH
def test_state_events_time_events_and_a_stiff_state(serve, tmp_path, version):
    server = serve(write_ball(tmp_path, version))
    seen, _ = simulate(server, tmp_path, [0] * 4)
    heights = [ball_height(step / 10) for step in range(21)]
    assert seen["h"] == pytest.approx(heights, abs=1e-5)
    assert seen["fast"][1:] == pytest.approx(heights[1:], abs=1e-4)
    # Every other tick falls on the end of a step.
    assert seen["ticks"] == [step * 4 // 10 for step in range(21)]
    assert "VIOLATION" not in server.log()


@BOTH
def test_it_conforms_though_its_episodes_share_a_solver(serve, tmp_path, version):
    keys = {"states": ["h", "v"], "setpoint": [2, 0], "initial_state": {"box": 1}}
    server = serve(write_ball(tmp_path, version, **keys))
    assert "skipped" not in nlq("check", server.address).stdout
    server.stop()
    assert "VIOLATION" not in server.log()


def test_a_dead_time_ends_within_a_step_and_the_fmu_may_stop(serve, tmp_path):
    server = serve(write_ball(tmp_path, 2, states=["h", "v"], trim=10, delay=0.13, horizon=99))
    seen, _ = simulate(server, tmp_path, [-5, 0], "--from", "2,0")
    assert seen["v"][:3] == pytest.approx([0, 0, 10 * 0.07], abs=1e-6)
    assert seen["ending"] == ["terminated"]
