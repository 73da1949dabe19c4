# The Python tools of the full test run, some of which Debian doesn't package.
# The linters are pinned, since a new version finds fault with unchanged code.
channels: [conda-forge]
dependencies:
  - python=3.11
  - control
  - fmpy-base
  - grpcio
  - grpcio-tools
  - grpcurl
  - gymnasium
  - imageio
  - ipykernel
  - jsonschema
  - matplotlib-base
  - mujoco-python
  - mypy=2.3
  - nbclient
  - numpy
  - pandas
  - pip
  - protobuf
  - pytest
  - pytest-xdist
  - pythonfmu
  - pyyaml
  - ruff=0.16
  - scikit-build-core
  - selenium
  - setuptools
  - types-protobuf
  - types-pyyaml
