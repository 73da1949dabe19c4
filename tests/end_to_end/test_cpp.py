"""What `cmake --install` installs, and a plant in C++ built on it outside the checkout."""

import re
import shutil
import subprocess

import pytest
from guides import block, cartpole_gap, follow
from programs import BIN, ROOT, Server, nlq, run


def test_the_guide_builds_the_installed_example_and_learns_on_it(serve, tmp_path):
    prefix, work = tmp_path / "prefix", tmp_path / "work"
    subprocess.run(["cmake", "--install", BIN.parent, "--prefix", prefix], check=True)
    assert (prefix / "share/nlq/proto/nlq/v1/plant.proto").is_file()
    assert (prefix / "share/doc/nlq/docs/cpp.md").is_file()
    loaded = subprocess.check_output(["ldd", BIN / "nlq"], text=True)
    if not re.search(r"libstdc\+\+\S* => (/usr)?/lib", loaded):
        assert list(prefix.glob("lib*/nlq/libstdc++.so.6"))
    run(prefix / "bin/nlq-server", prefix / "share/nlq/examples/plants/tanks.yaml", "--validate")
    shutil.copytree(prefix / "share/nlq/examples", work / "examples")
    follow("cpp.md", "Try the example", work, prefix / "bin")
    assert cartpole_gap(serve, work / "runs/cpp/policy.json") < 0.003


def test_fetch_content_offers_the_same_target(tmp_path):
    shutil.copy(ROOT / "examples/cpp/cartpole.cc", tmp_path)
    lists = (ROOT / "examples/cpp/CMakeLists.txt").read_text()
    fetch = block("cpp.md", "Link the library", "cmake")
    assert "find_package(nlq 0.1 REQUIRED)" in lists
    (tmp_path / "CMakeLists.txt").write_text(lists.replace("find_package(nlq 0.1 REQUIRED)", fetch))
    # Compiling the plant alone shows its header and standard, and spares a second whole build.
    options = [f"-DFETCHCONTENT_SOURCE_DIR_NLQ={ROOT}", "-DCMAKE_CXX_SCAN_FOR_MODULES=OFF"]
    subprocess.run(["cmake", "-G", "Ninja", "-B", "out", *options], cwd=tmp_path, check=True)
    commands = subprocess.check_output(
        ["ninja", "-t", "commands", "cartpole"], cwd=tmp_path / "out"
    )
    (compiling,) = (line for line in commands.splitlines() if line.endswith(b"/cartpole.cc"))
    assert b"-Wall" not in compiling
    subprocess.run(
        compiling + b" -MF /dev/null -fsyntax-only", shell=True, cwd=tmp_path, check=True
    )


def test_it_is_a_whole_server_with_the_plant_files_dynamics(serve, tmp_path):
    nlq("learn", serve("cartpole").address, "--out", tmp_path, "--method", "lqr")

    def last_step(server):
        flags = ["--from", "0.5,0,0.4,-0.1", "--horizon", 20]
        rows = nlq("simulate", server.address, tmp_path / "policy.json", *flags).stdout
        return [float(cell) for cell in rows.splitlines()[20].split(",") if cell[-1:].isdigit()]

    with Server([BIN / "cartpole-cpp"]) as server:
        assert last_step(server) == pytest.approx(last_step(serve("cartpole")), rel=1e-9)
        assert server.stop() == 21


def test_it_takes_a_servers_flags_and_check_takes_a_clients(tmp_path):
    token = tmp_path / "token"
    token.write_text("only-this-test-knows-the-token")
    with Server([BIN / "cartpole-cpp", "--token-file", token]) as server:
        nlq("check", server.address, "--token-file", token)
        turned_away = nlq("check", server.address, status=1)
    assert "token" in turned_away.stderr
    assert not turned_away.stdout
