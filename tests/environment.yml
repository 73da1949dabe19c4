# The Python tools of the full test run, some of which Debian doesn't package.
# The linters are pinned, since a new version finds fault with unchanged code.
channels: [conda-forge]
dependencies:
  - python=3.11
  - fmpy-base
  - grpcio
  - grpcio-tools
  - grpcurl
  - gymnasium
  - jsonschema
  - matplotlib-base
  - mypy=2.3
  - numpy
  - pip
  - protobuf
  - pytest
  - pytest-xdist
  - pythonfmu
  - pyyaml
  - ruff=0.16
  - selenium
  - setuptools
  - types-protobuf
  - types-pyyaml
