"""`--subject cuda-core` on the reference driver, with the pinned cuda.core."""

import json
import os
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ["BUILD"]) / "conformance"
PYTHON = os.environ["GRAPHLET_PYTHON"]
PASSES = "copy.replay/src=device/dst=pinned/path=explicit/via=cuda_core"
FILLS = "node.replay/node=memset_1d/mem=pool/path=explicit/via=cuda_core"
SCRIPT = "structure.edge_with_data/use=pred/via=cuda_core"


@pytest.fixture
def cts(tmp_path):
    def run(*arguments, **environment):
        command = [BUILD / "graphlet-cts", *arguments]
        environment = os.environ | environment
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    return run


@pytest.fixture
def run(cts, tmp_path):
    def run(*options, driver="reference", out="out", **environment):
        common = ["--subject=cuda-core", f"--driver={driver}", f"--out={out}", "--max-reruns=0"]
        finished = cts("run", *common, *options, **environment)
        results = tmp_path / out / "results.json"
        finished.results = json.loads(results.read_text()) if results.exists() else {"cells": []}
        finished.cells = {cell["name"]: cell for cell in finished.results["cells"]}
        return finished

    return run


@pytest.fixture
def working_tree(tmp_path):
    """An environment in which cuda.core has been changed by some statements."""

    def change(statements):
        (tmp_path / "site").mkdir(exist_ok=True)
        (tmp_path / "site/sitecustomize.py").write_text(f"import cuda.core\n{statements}\n")
        return {"PYTHONPATH": str(tmp_path / "site")}

    return change


FILLS_TOO_LITTLE = """
import cuda.core.graph as graph
class Short(graph.GraphDefinition):
    def memset(self, dst, value, width, **others):
        return super().memset(dst, value, width - 1, **others)
graph.GraphDefinition = Short
"""


def test_a_sample_is_as_expected(run):
    finished = run("--sample=values")
    assert finished.returncode == 0, finished.stdout
    assert finished.results["subject"]["name"] == "cuda-core"
    pins = (Path(__file__).parents[1] / "requirements.txt").read_text().split()
    assert f"cuda-core=={finished.results['subject']['version']}" in pins
    assert all(name.endswith("/via=cuda_core") for name in finished.cells)
    outcomes = [cell["outcome"] for cell in finished.cells.values()]
    assert outcomes.count("pass") > 200
    assert "known-failure" in outcomes


def test_the_benchmarks_run_on_it(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[4] / "benchmarks")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(BUILD / "reference/drop-in"))
    from graphlet_benchmarks.cuda_core import add_cuda_core

    (saved := tmp_path / "run.json").write_text("{}")
    add_cuda_core(saved, "--smoke")
    timed = json.loads(saved.read_text())["cuda_core"]["benchmarks"]
    assert {entry["case"][0] for entry in timed} == {"recapture", "instantiate", "node"}


def test_its_cells_run_only_on_request(cts):
    refused = cts("list", "--filter", PASSES)
    assert refused.returncode == 2
    assert "--subject cuda-core" in refused.stderr


@pytest.mark.parametrize("lacking", ["python", "library"])
def test_without_it_a_run_says_how_to_install_it(run, tmp_path, lacking):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['cuda.core'] = None")
    without = {"python": {"GRAPHLET_PYTHON": "/absent"}, "library": {"PYTHONPATH": str(tmp_path)}}
    finished = run("--filter", PASSES, **without[lacking])
    assert finished.returncode == 2
    assert "-m pip install cuda-core" in finished.stderr


def test_a_driver_that_it_would_not_load_is_refused(run):
    finished = run("--filter", PASSES, driver=BUILD / "reference/libgraphlet-reference.so")
    assert finished.returncode == 2
    assert "soname" in finished.stderr


def test_a_cells_script_fails_only_while_the_bug_is_there(cts, working_tree, tmp_path):
    broken = working_tree(FILLS_TOO_LITTLE)
    assert cts("reproduce", FILLS, "--driver=reference", **broken).returncode == 0
    on_reference = os.environ | {"LD_LIBRARY_PATH": str(BUILD / "reference/drop-in")}
    for environment, status in ((broken, 1), ({}, 0)):
        script = subprocess.run(
            [PYTHON, tmp_path / "repro/repro.py"], env=on_reference | environment
        )
        assert script.returncode == status


def test_a_crash_names_the_statement_of_the_script(run, working_tree):
    cell = "regression.failed_body_capture/via=cuda_core"
    crashing = working_tree(
        "import ctypes; cuda.core.launch = lambda *arguments: ctypes.string_at(8, 8)"
    )
    finished = run("--filter", cell, **crashing)
    assert finished.cells[cell]["cause"].endswith("SIGSEGV in cuda.core: launch(body, *work)")


def test_a_bug_of_the_driver_is_charged_to_it(run):
    faulty = BUILD / "faults/drop-in/libcuda.so.1"
    finished = run("--filter", FILLS, driver=faulty, GRAPHLET_FAULT="memset_is_one_element_short")
    assert finished.cells[FILLS]["cause"] == "wrong bytes"
    assert "the bare driver fails this too" in finished.cells[FILLS]["message"]


def test_a_script_cell_is_reproduced_alone_and_replaces_nothing_else(cts, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/repro.py").write_text("mine")
    assert cts("reproduce", SCRIPT, "--driver=reference", "--out=mine").returncode == 2
    assert [file.read_text() for file in (tmp_path / "mine").iterdir()] == ["mine"]

    assert "LOSSY_QUERY" in cts("reproduce", SCRIPT, "--driver=reference").stdout
    script = (tmp_path / "repro/repro.py").read_text()
    assert 'use = "pred"' in script
    assert "support" not in script


def test_expectations_and_compare_know_the_version(cts, run, working_tree, tmp_path):
    cases = {
        "device": ("cuda-core=2.0..2.1", "known-failure"),
        "pool": ("cuda-core=1.9", "known-failure"),  # A file's newest version carries over.
        "vmm": ("cuda-core=2.2", "fail"),
        "pinned": ("cuda-core=2.1,reference", "known-failure"),
        "managed": ("cuda-core=2.1,580", "fail"),
    }
    options, expected = [], {}
    for memory, (drivers, outcome) in cases.items():
        cell = FILLS.replace("pool", memory)
        (tmp_path / memory).write_text(f'{cell} {drivers} fail "byte" a report\n')
        options += [f"--filter={cell}", f"--expectations={memory}"]
        expected[cell] = outcome
    tree = working_tree(FILLS_TOO_LITTLE + "cuda.core.__version__ = '2.1.0.dev3+gabc'")
    old = run(*options, "--write-expectations=written.txt", out="old", **tree)
    assert {name: cell["outcome"] for name, cell in old.cells.items()} == expected
    assert " reference,cuda-core=2.1.0 " in (tmp_path / "written.txt").read_text()

    run(*options[::2], out="new")
    text = cts("compare", "old", "new").stdout
    assert "Old: cuda-core 2.1.0.dev3+gabc over" in text
    assert "[better] cuda-core: wrong bytes: Fixed (known-failure -> pass): 3 cells" in text
