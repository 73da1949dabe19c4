# The Python tools of the full test run, some of which Debian doesn't package.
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
  - mypy
  - numpy
  - pip
  - protobuf
  - pytest
  - pytest-xdist
  - pythonfmu
  - pyyaml
  - ruff
  - selenium
  - setuptools
  - types-protobuf
  - types-pyyaml
