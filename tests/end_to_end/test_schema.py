"""The JSON Schema agrees with the server."""

import json
import re

import jsonschema
import pytest
import yaml
from programs import ROOT, plant_path, run

SCHEMA = json.loads((ROOT / "docs/plant.schema.json").read_text())


class Loader(yaml.SafeLoader):
    """Reads 1e-3 as a number, as YAML 1.2 and editors do."""


Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?[\d.]+[eE][-+]?\d+$"), list("-+.0123456789")
)


def test_it_lists_exactly_the_servers_keys(tmp_path):
    path = plant_path("nothing_like_a_key: 1", tmp_path)
    error = run("nlq-server", path, "--validate", status=2).stderr
    assert set(error.split("expected one of ")[1].strip().split(", ")) == set(SCHEMA["properties"])


def test_it_accepts_every_example():
    paths = list((ROOT / "examples").rglob("*.yaml"))
    assert len(paths) > 20
    for path in paths:
        jsonschema.validate(yaml.load(path.read_text(), Loader), SCHEMA)


@pytest.mark.parametrize(
    "fault",
    [
        {"horizn": 1},
        {"horizon": 0},
        {"R": "0,1"},
        {"next": ["x0"]},
        {"time": "fast"},
        {"signals": {"want": {"steps": [0, 1]}}},
        {"initial_state": {"x0": {"uniform": [1]}}},
    ],
)
def test_it_refuses_what_the_server_refuses(tmp_path, fault):
    plant = {"A": 1, "B": 1, "Q": 1, "R": 1, "initial_state": {"box": 1}}
    jsonschema.validate(plant, SCHEMA)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(plant | fault, SCHEMA)
    run("nlq-server", plant_path(json.dumps(plant | fault), tmp_path), "--validate", status=2)
