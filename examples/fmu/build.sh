#!/bin/sh
# Compiles cartpole.c, and packs it as cartpole.fmu beside this script.
set -eu
cd "$(dirname "$0")"
stage=$(mktemp -d)
trap 'rm -r "$stage"' EXIT
mkdir -p "$stage/binaries/linux64"
"${CC:-cc}" -O2 -shared -fPIC cartpole.c -lm -o "$stage/binaries/linux64/cartpole.so"
python3 -m zipfile -c cartpole.fmu modelDescription.xml "$stage/binaries"
