"""Builds strict_fmu.c as an FMU of either version, with a plant file, and runs FMUs."""

import csv
import functools
import io
import json
import math
import os
import pathlib
import subprocess
import tempfile
import zipfile

from programs import nlq, nlq_json

# The values of its parameter `fault`. Those up to STOP strike once x passes 5.
WARNING, DISCARD, ERROR, FATAL, CRASH, HANG, STOP, FROM_X0, NO_START, CHATTY, HEAVY = range(1, 12)

PLANT = {
    "fmu": "strict.fmu",
    "states": {"x": "x", "v": "body.v"},
    "actions": ["u"],
    "inputs": {"bias": -2, "on": True, "w[1]": 0.5, "w[2]": 0.25},
    "parameters": {"k": 2, "label": "a b"},
    "horizon": 12,
    "Q": 1,
    "R": 1,
}

PARAMETER = 'causality="parameter" variability="fixed"'
# Name, reference, the type in FMI 2.0 and 3.0, and the attributes of the variable and its type.
VARIABLES = [
    ("x", 0, "Real", "Float64", 'causality="output" initial="exact"', 'start="0.25"'),
    ("body.v", 1, "Real", "Float64", 'initial="approx"', 'start="0"'),
    ("kelvin", 2, "Real", "Float64", 'causality="output"', ""),
    ("u", 3, "Real", "Float64", 'causality="input"', 'start="0" declaredType="Force" max="1e300"'),
    ("bias", 4, "Real", "Float64", 'causality="input"', 'start="0"'),
    ("on", 5, "Boolean", "Boolean", 'causality="input" variability="discrete"', 'start="false"'),
    ("k", 8, "Real", "Float64", PARAMETER, 'start="1" min="0"'),
    ("x0", 9, "Real", "Float64", PARAMETER, 'start="0"'),
    ("fault", 10, "Integer", "UInt8", PARAMETER, 'start="0"'),
    ("label", 11, "String", "String", PARAMETER, ""),
]
ONLY_2 = """
  <ScalarVariable name="der(x)" valueReference="1" causality="output"><Real/></ScalarVariable>
  <ScalarVariable name="w[1]" valueReference="6" causality="input">
    <Real start="0"/>
  </ScalarVariable>
  <ScalarVariable name="w[2]" valueReference="7" causality="input">
    <Real start="0"/>
  </ScalarVariable>
"""
ONLY_3 = """
  <UInt64 name="size" valueReference="20" causality="structuralParameter" variability="fixed"
          start="2"/>
  <Float32 name="w" valueReference="6" causality="input" start="0"><Dimension start="2"/></Float32>
  <Float32 name="both" valueReference="21"><Dimension valueReference="20"/></Float32>
"""


def describe(version, once):
    if version == 2:
        types = '<SimpleType name="Force"><Real min="-50"/></SimpleType>'
        form = '<ScalarVariable name="{0}" valueReference="{1}" {4}><{2} {5}/></ScalarVariable>'
    else:
        types = '<Float64Type name="Force" min="-50"/>'
        form = '<{3} name="{0}" valueReference="{1}" {4} {5}>{6}</{3}>'
    variables = "\n".join(
        form.format(*row, '<Alias name="der(x)"/>' * (row[0] == "body.v")) for row in VARIABLES
    )
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<fmiModelDescription fmiVersion="{version}.0" modelName="strict"
    {"guid" if version == 2 else "instantiationToken"}="{{strict}}">
  <CoSimulation modelIdentifier="strict"
      canBeInstantiatedOnlyOncePerProcess="{str(once).lower()}"/>
  <TypeDefinitions>{types}</TypeDefinitions>
  <DefaultExperiment startTime="2" stepSize="0.125" tolerance="1e-7"/>
  <ModelVariables>{variables}{ONLY_2 if version == 2 else ONLY_3}</ModelVariables>
  <ModelStructure/>
</fmiModelDescription>"""


@functools.cache
def library(version, once, source="strict_fmu.c"):
    with tempfile.TemporaryDirectory() as folder:
        path = pathlib.Path(folder, "strict.so")
        source = pathlib.Path(__file__).with_name(source)
        flags = ["-shared", "-fPIC", f"-DFMI={version}", f"-DONCE={int(once)}"]
        subprocess.run(["cc", *flags, source, "-o", path], check=True)
        return path.read_bytes()


def entries(version=2, once=False):
    """The archive's contents, by name."""
    platform = "linux64" if version == 2 else f"{os.uname().machine}-linux"
    return {
        "modelDescription.xml": describe(version, once),
        f"binaries/{platform}/strict.so": library(version, once),
        "resources/gain.txt": "3",
    }


def edited(old, new, version=2):
    contents = entries(version)
    assert old in contents["modelDescription.xml"] + "".join(contents)
    contents["modelDescription.xml"] = contents["modelDescription.xml"].replace(old, new)
    return {name.replace(old, new): data for name, data in contents.items()}


def pack(contents, path):
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in contents.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)


def write_plant(folder, contents, **keys):
    """Saves an FMU, and PLANT with these changes; None drops a key."""
    pack(contents, folder / "strict.fmu")
    plant = {key: value for key, value in (PLANT | keys).items() if value is not None}
    (folder / "plant.yaml").write_text(json.dumps(plant, indent=1))
    return folder / "plant.yaml"


def write_policy(server, folder, k1):
    plant = nlq_json("describe", server.address)
    names = {key: plant[key] for key in ("states", "actions", "setpoint", "trim", "dt")}
    path = folder / "policy.json"
    path.write_text(json.dumps({"format": 1, "K1": [k1], "K2": [[]], "basis": [], **names}))
    return path


def simulate(server, folder, k1, *flags, status=0):
    """Each column of `nlq simulate`, without its empty cells, and the standard error."""
    done = nlq("simulate", server.address, write_policy(server, folder, k1), *flags, status=status)
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    columns = {
        name: [row[name] if name == "ending" else float(row[name]) for row in rows if row[name]]
        for name in rows[0]
    }
    return columns, done.stderr


def ball_height(time):
    """Dropped from 1 under a gravity of 10, and bouncing back at 80% of its speed."""
    speed = math.sqrt(20)
    time += speed / 10
    while time > speed / 5:
        time, speed = time - speed / 5, 0.8 * speed
    return speed * time - 5 * time**2
