"""The suite on layers that offer the driver API in different ways. Meson gives the paths."""

import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

Run = Callable[..., dict[str, Any]]
LAUNCH = "driver.entry_point/call=cuGraphLaunch_10000/by="
WAYS = ["lookup", "lookup_per_thread", "symbol", "symbol_per_thread"]
COPY = "copy.replay/src=device/dst=device/path=explicit"


@pytest.fixture
def run(tmp_path: Path) -> Run:
    def run_cells(driver: str, *globs: str, **environment: str) -> dict[str, Any]:
        path = os.environ.get(driver, driver)
        command = [os.environ["CTS"], "run", f"--driver={path}", f"--out={tmp_path}"]
        options = ["--keep-going", "--filter", ":".join(globs)]
        subprocess.run(command + options, env=os.environ | environment, timeout=300)
        results: dict[str, Any] = json.loads((tmp_path / "results.json").read_text())
        return results | {"cells": {cell["name"]: cell for cell in results["cells"]}}

    return run_cells


def outcomes(results: dict[str, Any]) -> set[str]:
    return {cell["outcome"] for cell in results["cells"].values()}


def by_way(results: dict[str, Any]) -> list[str]:
    return [results["cells"][LAUNCH + way]["outcome"] for way in WAYS]


@pytest.mark.parametrize(
    ("driver", "expected"),
    [
        ("DROP_IN", ["pass", "pass", "pass", "pass"]),
        ("NO_LOOKUP", ["skip", "skip", "pass", "pass"]),
        ("ONLY_LOOKUP", ["pass", "pass", "skip", "skip"]),
    ],
)
def test_a_layer_is_tested_in_each_way_that_it_offers(
    run: Run, driver: str, expected: list[str]
) -> None:
    results = run(driver, LAUNCH + "*", COPY)
    assert by_way(results) == expected
    assert results["cells"][COPY]["outcome"] == "pass"


def test_symbols_alone_have_the_signatures_of_the_table(run: Run) -> None:
    results = run(
        "NO_LOOKUP", "driver.entry_point/*/by=symbol", "node.replay/*/path=capture_global"
    )
    assert outcomes(results) == {"pass", "skip"}


def test_an_abort_in_an_exported_symbol_is_found(run: Run) -> None:
    results = run("FAULTY", LAUNCH + "*", GRAPHLET_FAULT="exported_launch_aborts")
    assert by_way(results) == ["pass", "pass", "crash", "pass"]
    assert "cuGraphLaunch" in results["cells"][LAUNCH + "symbol"]["cause"]


def test_an_absent_version_is_named_by_its_symbol(run: Run) -> None:
    cell = "driver.entry_point/call=cuGraphUpload_11010/by=lookup_per_thread"
    results = run("ONLY_LOOKUP", cell, LACKS="cuGraphUpload")
    assert results["cells"][cell]["cause"] == "cuGraphUpload_ptsz is absent"


def test_a_stub_for_a_later_version_is_never_called(run: Run) -> None:
    results = run("ONLY_LOOKUP", "driver.get_params", COPY, STUBS="1")
    assert results["cells"]["driver.get_params"]["outcome"] == "skip"


def test_the_newest_calls_are_causes_too(run: Run) -> None:
    calls = {"cuGraphGetId": 13010, "cuGraphNodeGetParams": 13020}
    for call, version in calls.items():
        cell = f"driver.entry_point/call={call}_{version}/by=lookup"
        results = run("ONLY_LOOKUP", cell, STUBS="1", GRAPHLET_REFERENCE_VERSION="13020")
        assert results["cells"][cell]["cause"] == call + " gives CUDA_ERROR_NOT_SUPPORTED"


def test_a_preloaded_layer_is_what_the_cells_call(run: Run) -> None:
    layer = {"LD_PRELOAD": os.environ["PRELOADED"]}
    if "libasan" in subprocess.check_output(["ldd", os.environ["CTS"]], text=True):
        options = os.environ.get("ASAN_OPTIONS", "")
        layer["ASAN_OPTIONS"] = options + ":verify_asan_link_order=0"
    sound = run("reference", LAUNCH + "*", COPY, **layer)
    assert by_way(sound) == ["skip", "skip", "pass", "pass"]
    assert sound["cells"][COPY]["outcome"] == "pass"
    assert sound["driver"]["kind"] == "other"
    assert Path(sound["driver"]["path"]).samefile(os.environ["PRELOADED"])

    faulty = run("reference", LAUNCH + "*", COPY, DROP_LAUNCHES="1", **layer)
    assert by_way(faulty) == ["skip", "skip", "fail", "pass"]
    assert faulty["cells"][COPY]["outcome"] == "fail"


def test_a_drop_in_that_cannot_start_the_runtime_skips_its_cells(run: Run) -> None:
    folder = str(Path(os.environ["DROP_IN"]).parent)
    cell = "copy.replay/src=device/dst=device/path=runtime"
    results = run("cuda", cell, COPY, LD_LIBRARY_PATH=folder)
    assert results["cells"][COPY]["outcome"] == "pass"
    assert results["cells"][cell]["outcome"] == "skip"
    assert "the CUDA runtime does not start" in results["cells"][cell]["message"]


@pytest.mark.parametrize("driver", ["NO_LOOKUP", "ONLY_LOOKUP"])
def test_kernels_run_on_a_layer_that_has_only_modules(run: Run, driver: str) -> None:
    cells = "node.replay/node=kernel/mem=device/*/via=typed", "driver.add/node=kernel/*"
    assert outcomes(run(driver, *cells, LACKS="cuLibrary")) - {"skip"} == {"pass"}


@pytest.mark.parametrize(("version", "generic"), [("12000", "skip"), ("12020", "pass")])
def test_bare_cells_run_before_edges_had_data(run: Run, version: str, generic: str) -> None:
    expected = {
        # It reads the capture's graph, and counts its edges.
        "driver.entry_point/call=cuStreamUpdateCaptureDependencies_11030/by=lookup": "pass",
        "node.update_node/node=kernel/mem=device/path=capture_global/via=typed": "pass",
        COPY + "/via=generic": generic,
    }
    results = run("reference", *expected, GRAPHLET_REFERENCE_VERSION=version)
    assert {name: cell["outcome"] for name, cell in results["cells"].items()} == expected


def test_the_table_of_entry_points_agrees_with_the_cells_and_the_report(run: Run) -> None:
    table = subprocess.check_output([os.environ["CTS"], "entry-points"], text=True)
    assert f"| `cuGraphLaunch` | 10000 | 4: `{LAUNCH.removesuffix('by=')}*` |" in table
    assert "| `cuGraphAddNode` | 12020 | 3: " in table
    assert "cuGraphics" not in table
    assert table.count("| untested: ") == len(run("reference", COPY).get("untested_calls", {}))


def test_a_call_that_is_not_recorded_is_refused_by_name(tmp_path: Path) -> None:
    cell = "driver.feature_replay/feature=write_value_32/path=capture"
    layer = {"LD_PRELOAD": os.environ["PRELOADED"], "DROP_LAUNCHES": "1"}
    command = [os.environ["CTS"], "reproduce", cell, "--driver=reference", f"--out={tmp_path}"]
    done = subprocess.run(command, env=os.environ | layer, capture_output=True, text=True)
    assert done.returncode == 2
    assert "cuStreamWriteValue32_v2 is not among the calls that are recorded" in done.stderr
