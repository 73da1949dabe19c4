"""An FMU's archive and plant file: what is refused, and what is left behind."""

import functools
import os
import re
import struct
import zipfile

import fmus
import pytest
from fmus import PLANT, edited
from programs import nlq_json, run
from watching import eventually


@pytest.fixture
def write(tmp_path):
    return functools.partial(fmus.write_plant, tmp_path)


def test_a_killed_server_leaves_no_folder(serve, write, tmp_path):
    unpacked = tmp_path / "-a 'b' $c *"
    bystander = unpacked / "nlq-fmu-other"
    bystander.mkdir(parents=True)
    server = serve(write(fmus.entries()), env=os.environ | {"TMPDIR": str(unpacked)})
    assert len(list(unpacked.iterdir())) == 2
    server.process.kill()
    eventually(lambda: list(unpacked.iterdir()) == [bystander])


def test_the_plant_id_follows_the_fmu(serve, write):
    def plant_id(gain):
        server = serve(write(fmus.entries() | {"resources/gain.txt": gain}))
        return nlq_json("describe", server.address)["plant_id"]

    assert plant_id("3") == plant_id("3") != plant_id("4")


def refusal(plant):
    return run("nlq-server", plant, "--validate", status=2).stderr


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (("linux64", "win64"), "for another platform, win64"),
        (("binaries", "sources"), "no compiled code.*fmpy compile"),
        (("CoSimulation", "ScheduledExecution"), "neither co-simulation nor model exchange"),
        (("CoSimulation", "ModelExchange"), "no function fmi2NewDiscreteStates"),
        (('"2.0"', '"1.0"'), "expected FMI 2.0 or 3.0, got fmiVersion '1.0'"),
        (("</ModelVariables>", ""), "modelDescription.xml, byte"),
        (("modelDescription.xml", "inner/modelDescription.xml"), "no modelDescription.xml"),
        (('Identifier="strict"', 'Identifier="../strict"'), "modelIdentifier"),
        (('Identifier="strict"', 'Identifier="other"'), "can't be loaded.*other.so"),
        ((' stepSize="0.125"', ""), "give dt"),
        (("UInt8", "Int8", 3), "no function fmi3SetInt8"),
    ],
)
def test_an_unfit_fmu_is_refused_with_the_cause(write, edit, cause):
    assert re.search(
        f"line 2: fmu: .*({cause})", refusal(write(edited(*edit), parameters={"fault": 0}))
    )


@pytest.mark.parametrize("name", ["../escaped", "resources\\..\\..\\escaped", "{}/escaped"])
def test_an_entry_that_escapes_is_refused(write, tmp_path, monkeypatch, name):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    assert "escaped' escapes its folder" in refusal(
        write(fmus.entries() | {name.format(tmp_path): ""})
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["plant.yaml", "strict.fmu"]


def test_an_archive_from_windows_loads(write):
    contents = {name.replace("/", "\\"): data for name, data in fmus.entries().items()}
    contents["modelDescription.xml"] = "\ufeff" + contents["modelDescription.xml"].replace(
        "\n", "\r\n"
    )
    run("nlq-server", write(contents), "--validate")


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"fmu": "absent.fmu"}, "absent.fmu: can't be read"),
        ({"fmu": "plant.yaml"}, "expected a ZIP archive"),
        ({"states": {"x": "x", "v": "body.w"}}, "'body.w'; did you mean 'body.v'"),
        ({"actions": ["bia"]}, "'bia'; did you mean 'bias'"),
        ({"parameters": {"lable": ""}}, "'lable'; did you mean 'label'"),
        ({"parameters": {"kelvin": 1}}, "the FMU calculates it"),
        ({"parameters": {"bias": 1}}, "it is an input"),
        ({"parameters": {"k": -1}}, "the FMU's range, 0 to inf"),
        ({"parameters": {"fault": 0.5}}, "a value of the type Int32"),
        ({"parameters": {"fault": fmus.NO_START}}, "ExitInitializationMode returned Error"),
        ({"inputs": {"on": True, "w[1]": 0, "w[2]": 0}}, "input 'bias' is unassigned"),
        ({"inputs": {**PLANT["inputs"], "u": 0}}, "'u' has an action, and another value"),
        ({"inputs": {"k": 1}}, "'k' isn't an input"),
        ({"actions": ["on"]}, "'on' is discrete"),
        ({"start_variables": {"x": "kelvin"}}, "takes no start value"),
        ({"start_variables": {"x": "x0"}}, "with 'x0' set to 0.2525, it starts at 0.25"),
        ({"states": ["kelvin"], "initial_state": {"box": 1}}, "the start of 'kelvin' can't be set"),
        ({"Q": None, "R": None}, "'Q'"),
        ({"parameters": {"k": "1,5"}}, "decimal comma"),
        ({"inputs": {**PLANT["inputs"], "bias": "weather"}}, "unknown name 'weather'"),
        ({"inputs": {**PLANT["inputs"], "bias": "2*x"}}, "no state or action"),
        ({"delay": 0.1}, "can't vary its step"),
        ({"noise_std": 1}, "doesn't apply"),
    ],
)
def test_a_wrong_plant_file_is_refused_with_the_cause(write, keys, cause):
    assert cause in refusal(write(fmus.entries(), **keys))


def test_an_array_must_have_its_shape(write):
    column = write(fmus.entries(3), inputs={"bias": -2, "on": False, "w": [[0.5], [1]]})
    assert "expected rows of 2 values, got 1" in refusal(column)


def test_an_fmu_past_a_limit_is_refused(write, tmp_path):
    archive = tmp_path / "strict.fmu"
    plant = write({})
    with zipfile.ZipFile(archive, "w") as crowded:
        for index in range(100_001):
            crowded.writestr(str(index), "")
    assert "100001 entries, and the limit is 100000" in refusal(plant)
    os.truncate(archive, 2**30 + 1)
    assert "1073741825 bytes, and the limit is" in refusal(plant)

    def claiming(size):
        """The archive's directory gives that size to each of two files."""
        write({"a": "some text", "b": "some text"})
        record = re.compile(rb"(PK\x01\x02.{20}).{4}", re.DOTALL)
        claim = struct.pack("<I", size)
        archive.write_bytes(record.sub(lambda match: match[1] + claim, archive.read_bytes()))
        return refusal(plant)

    assert "unpacks to more than the limit" in claiming(2**31 + 1)
    assert "a: it is larger than the archive says" in claiming(2)
    # A long name counts as several.
    table = '<Int8 name="{}" valueReference="99"><Dimension start="10000"/></Int8>'
    wide = edited("</ModelVariables>", table.format("n" * 20_000) + "</ModelVariables>", 3)
    assert "limit of 2000000 variables" in refusal(write(wide))
