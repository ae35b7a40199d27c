"""Installs the build that BUILD names, moves the tree, and uses it from outside the checkout."""

import os
import re
import shlex
from pathlib import Path

import pytest
from conftest import CONSUMER, SOURCE, call, outcomes

# What any Linux system with a C++ program on it has.
SYSTEM = re.compile(r"lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s|[alt]san|ubsan)\.so")


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    call("meson", "install", "-C", os.environ["BUILD"], "--no-rebuild", "--destdir", folder / "a")
    return find(folder, "bin/graphlet-cts").parents[1].rename(folder / "moved")


@pytest.fixture(autouse=True)
def keep_counters_out_of_the_build(tmp_path, monkeypatch):
    monkeypatch.setenv("GCOV_PREFIX", str(tmp_path))


def find(folder, pattern):
    (path,) = folder.rglob(pattern)
    return path


def output_of(program, tree):
    driver = find(tree, "libgraphlet-reference.so")
    return call(program, GRAPHLET_DRIVER=driver, LD_LIBRARY_PATH=driver.parents[1])


def test_the_suite_runs_with_its_own_files(tree, tmp_path):
    options = ["--driver", "reference", "--sample", "values", "--out", "report"]
    call(tree / "bin/graphlet-cts", "run", *options, cwd=tmp_path)
    assert "pass" in outcomes(tmp_path / "report")
    assert str(tree) in (tmp_path / "report/results.json").read_text()


def test_faults_and_random_programs_run(tree, tmp_path):
    program = tree / "bin/graphlet-cts"
    assert "caught 1 of 1" in call(program, "faults", "upload_launches", cwd=tmp_path)
    options = ["--driver", "reference", "--count", "20"]
    assert "20 programs passed" in call(program, "random", *options, cwd=tmp_path)


@pytest.mark.parametrize("binary", ["graphlet-cts", "libgraphlet-reference.so", "libcuda.so.1"])
def test_the_suite_needs_no_library_from_outside_the_tree(tree, binary):
    needed = re.findall(r"(\S+) => (\S+)", call("ldd", find(tree, binary), LD_LIBRARY_PATH=""))
    assert needed
    outside = [name for name, path in needed if not path.startswith(str(tree))]
    assert [name for name in outside if not SYSTEM.match(name)] == []


def test_a_program_built_with_lcuda_runs_on_the_drop_in(tree, tmp_path):
    folder = find(tree, "libcuda.so.1").parent
    headers = call("pkg-config", "--cflags", find(tree, "graphlet.pc"))
    flags = shlex.split(f"{headers} {os.environ.get('LDFLAGS', '')}")
    source = SOURCE / "conformance/reference/tests/linked_program.cpp"
    call("c++", source, "-o", "program", *flags, f"-L{folder}", "-lcuda", cwd=tmp_path)
    image = find(Path(os.environ["BUILD"], "conformance/kernels"), "kernels.fatbin")
    assert call(tmp_path / "program", image, LD_LIBRARY_PATH=folder) == "42\n"
    assert re.search(r"NEEDED.*\[libcuda\.so\.1\]", call("readelf", "-d", tmp_path / "program"))


def test_the_drop_in_is_on_no_search_path(tree):
    assert (
        find(tree, "libcuda.so.1").parent
        == find(tree, "libgraphlet-reference.so").parent / "drop-in"
    )
    assert "drop-in" not in call("readelf", "-d", tree / "bin/graphlet-cts")


def test_pkg_config(tree, tmp_path):
    folder = find(tree, "graphlet.pc").parent
    flags = call("pkg-config", "--cflags", "--libs", "graphlet", PKG_CONFIG_PATH=folder)
    flags = shlex.split(f"{flags} {os.environ.get('LDFLAGS', '')}")
    call("c++", "-std=c++20", CONSUMER / "main.cpp", "-o", "consumer", *flags, cwd=tmp_path)
    assert output_of(tmp_path / "consumer", tree) == "42\n"


def test_cmake(tree, tmp_path):
    call("cmake", "-S", CONSUMER, "-B", tmp_path, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={tree}")
    call("cmake", "--build", tmp_path)
    assert output_of(tmp_path / "consumer", tree) == "42\n"
