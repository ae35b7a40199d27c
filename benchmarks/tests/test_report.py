"""The ratios and the page, from the names of a real run and times that the tests choose."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

SOURCES = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(SOURCES))

from graphlet_benchmarks.crossovers import (  # noqa: E402
    launches_to_pay_back,
    whole_update_pays_from,
)
from graphlet_benchmarks.cuda_core import add_cuda_core  # noqa: E402
from graphlet_benchmarks.page import duration  # noqa: E402
from graphlet_benchmarks.results import Case, Spread, parse_benchmark, read_run  # noqa: E402
from graphlet_benchmarks.targets import judge  # noqa: E402

BUILD = Path(os.environ["BUILD"])
BENCH = BUILD / "benchmarks/graphlet-bench"


@pytest.fixture(scope="module")
def smoke(tmp_path_factory):
    path = tmp_path_factory.mktemp("smoke") / "smoke.json"
    subprocess.run([BENCH, "--smoke", f"--benchmark_out={path}"], check=True, capture_output=True)
    return path


def bench(build, *arguments, **environment):
    command = [sys.executable, "-B", "-m", "graphlet_benchmarks", "--build", build, *arguments]
    environment = os.environ | environment
    return subprocess.run(command, cwd=SOURCES, env=environment, capture_output=True, text=True)


class Invented:
    """A run that meets every target: all takes 10 µs, but a raw whole update 2,000."""

    def __init__(self, smoke, folder):
        self.build, self.reports = folder, folder / "reports/benchmarks"
        self.document = json.loads(smoke.read_text())
        self.document["context"]["measured"] = "yes"
        for entry in self.document["benchmarks"]:
            for counter in entry:
                if "." in counter:
                    entry[counter] = 2000 if counter.startswith("raw_whole") else 10

    def entry(self, case):
        return next(e for e in self.document["benchmarks"] if e["name"].startswith(f"{case}/"))

    def set(self, case, clock="host", **medians):
        self.entry(case).update({f"{who}.{clock}.median": time for who, time in medians.items()})

    def save(self):
        path = self.build / "saved.json"
        path.write_text(json.dumps(self.document))
        return path

    def report(self, *arguments):
        return bench(self.build, "--from", self.save(), *arguments)

    def ratios(self):
        return json.loads((self.reports / "ratios.json").read_text())


@pytest.fixture
def run(smoke, tmp_path):
    return Invented(smoke, tmp_path)


def test_met_targets_pass_the_check(run):
    assert run.report("--check").returncode == 0
    assert run.ratios() == {
        "launch": {"ratio": 1, "target": 1.05, "met": True},
        "build": {"ratio": 1, "target": 1.5, "met": True},
        "instantiate": {"ratio": 1, "target": 1.1, "met": True},
        "node_update": {"ratio": 1, "target": 1.5, "met": True},
        "edit_one_1000": {"ratio": 200, "target": 20, "met": True},
        "edit_one_10000": {"ratio": 200, "target": 100, "met": True},
        "worst_route": {"ratio": 0.9, "target": 1.5, "met": True},
        "recapture": {"ratio": 1, "target": 1.25, "met": True},
        "recapture_add": {"ratio": 1, "target": 1.5, "met": True},
        "borrowed_update": {"ratio": 1, "target": 2, "met": True},
        "borrowed_instantiate": {"ratio": 1, "target": 1.3, "met": True},
    }


@pytest.mark.parametrize(
    ("name", "case", "medians", "ratio"),
    [
        ("launch", Case("launch", 100), {"library": 10.6}, 1.06),
        ("build", Case("build", 1000), {"library": 16}, 1.6),
        ("instantiate", Case("instantiate", 1000), {"raw": 8}, 1.25),
        ("node_update", Case("node", 1000, 1), {"library": 43}, 4.3),
        ("edit_one_1000", Case("update", 1000, 1), {"raw_whole": 190}, 19),
        ("edit_one_10000", Case("update", 10_000, 1), {"raw_whole": 990}, 99),
        ("worst_route", Case("update", 100, 10, "memset", "layered"), {"library": 17}, 1.6),
        ("worst_route", Case("update", 1000, 1000, "mixed"), {"raw_whole": 3}, 3),
        ("worst_route", Case("redo", 100, 100), {"raw_capture": 2}, 4.5),
        ("worst_route", Case("redo", 1000, 1000, "memcpy"), {"raw_rebuild": 3}, 3),
        ("recapture", Case("recapture", 100, 100), {"library": 13}, 1.3),
        ("recapture", Case("recapture", 10_000, 10_000), {"library": 14}, 1.4),
        ("recapture_add", Case("capture", 1000, 1000), {"library": 16}, 1.6),
        ("borrowed_update", Case("borrowed_update", 1200, 1200, "model"), {"raw": 4}, 2.5),
        ("borrowed_instantiate", Case("borrowed_instantiate", 1200, 1200, "model"), {"raw": 5}, 2),
    ],
)
def test_a_missed_target_fails_only_the_check(run, name, case, medians, ratio):
    run.set(case, **medians)
    assert run.report("--check").returncode == 1
    missed = {name: entry["ratio"] for name, entry in run.ratios().items() if not entry["met"]}
    assert missed == {name: pytest.approx(ratio)}
    assert (run.reports / "index.html").read_text().count("✗ missed") == 1


def test_cuda_core_is_shown_beside_the_library_and_counts_for_no_target(run):
    assert run.report().returncode == 0
    assert "cuda.core was not timed" in (run.reports / "index.html").read_text()
    ratios = run.ratios()

    times = [{"case": ["recapture", 100, 100], "host": [1, 2, 3]}]
    run.document["cuda_core"] = {"version": "<9.9>", "benchmarks": times}
    assert "0.20x   recapture, 100 kernels" in run.report("--check").stdout
    page = (run.reports / "index.html").read_text()
    assert "cuda.core &lt;9.9&gt;" in page
    assert "0.20x" in page
    assert run.ratios() == ratios


def test_a_run_without_cuda_core_is_kept_as_it_is(run, monkeypatch, capsys):
    monkeypatch.setenv("GRAPHLET_PYTHON", "false")
    add_cuda_core(saved := run.save())
    assert json.loads(saved.read_text()) == run.document
    assert "cuda.core is not timed" in capsys.readouterr().err


def test_contests_are_measured_against_the_limits_that_they_are_judged_by(run):
    limited = [entry for entry in run.document["benchmarks"] if "limit" in entry]
    results = read_run(run.save()).results
    unlimited = set(results) - {parse_benchmark(entry)[0] for entry in limited}
    for case in unlimited:
        if "library" in results[case].host:
            results[case].host["library"] = Spread(1e6, 1e6, 1e6)
    assert all(verdict.met for verdict in judge(results))

    for entry in limited:
        case, result = parse_benchmark(entry)
        most = entry["limit"] * result.best_raw + entry["allowance"]
        for time, met in ((most * 1.001, False), (most * 0.999, True), (result.library, True)):
            results[case].host["library"] = Spread(time, time, time)
            assert all(verdict.met for verdict in judge(results)) == met, case


def test_without_the_check_a_miss_is_only_reported(run):
    run.set(Case("launch", 100), library=20)
    finished = run.report()
    assert finished.returncode == 0
    assert "MISSED in launch/work=kernel/shape=chain/nodes=100/" in finished.stdout


def test_the_crossover_is_interpolated(run):
    run.set(Case("update", 1000, 100), raw_patch=30, raw_whole=60)
    run.set(Case("update", 1000, 1000), raw_patch=300, raw_whole=240)
    results = read_run(run.save()).results
    assert whole_update_pays_from(results, "kernel", 1000) == pytest.approx(0.4)
    assert whole_update_pays_from(results, "memset", 1000) is None


def test_a_graph_pays_back_by_its_saving_on_each_launch(run):
    run.set(Case("build", 100), "finished", library=1000)
    run.set(Case("launch", 100), "finished", library=100)
    run.set(Case("stream", 100, 100), "finished", raw=300)
    run.set(Case("build", 1), "finished", library=50)
    results = read_run(run.save()).results
    assert launches_to_pay_back(results, "kernel", 100) == 5  # 1,400 against 1,500
    assert launches_to_pay_back(results, "kernel", 1) is None


def test_text_stays_text(run):
    run.document["context"]["gpu"] = "<b>R&D</b>"
    run.report()
    assert "&lt;b&gt;R&amp;D" in (run.reports / "index.html").read_text()
    assert ElementTree.parse(run.reports / "routes.svg").findall(".//{*}polyline")


def test_durations_have_three_digits():
    times = [0.4217, 46.04, 999.7, 26271, 1e6]
    assert list(map(duration, times)) == ["422 ns", "46 µs", "1 ms", "26.3 ms", "1 s"]


def assert_no_report(finished, reports, words):
    assert finished.returncode == 2
    assert words in finished.stderr
    assert list(reports.iterdir()) == []


def test_a_smoke_run_gives_no_figure(run, smoke):
    assert_no_report(bench(run.build, "--from", smoke), run.reports, "no measurement of a GPU")


def test_a_failed_benchmark_gives_no_figure(run):
    run.entry(Case("whole", 10, 1)).update(error_occurred=True, error_message="node 5 wrote 1")
    assert_no_report(run.report(), run.reports, "failed: node 5 wrote 1")


def test_a_missing_benchmark_is_named(run):
    run.document["benchmarks"].remove(run.entry(Case("launch", 100)))
    assert_no_report(run.report(), run.reports, "lacks launch/work=kernel/shape=chain/nodes=100/")


def test_another_file_is_refused(run):
    run.document = {"cells": []}
    assert_no_report(run.report(), run.reports, "is not the output of graphlet-bench")


@pytest.mark.parametrize(
    ("driver", "words"),
    [("/no/libcuda.so", "need a GPU"), (os.environ["GRAPHLET_DRIVER"], "say nothing about a GPU")],
    ids=["none", "reference"],
)
def test_without_a_gpu_it_says_why(run, driver, words):
    (run.build / "benchmarks").symlink_to(BENCH.parent)
    assert_no_report(bench(run.build, GRAPHLET_DRIVER=driver), run.reports, words)
    skipped = subprocess.run([BENCH, "--skip-status"], env={"GRAPHLET_DRIVER": driver})
    assert skipped.returncode == 77


def test_a_profile_splits_each_median(tmp_path):
    path = tmp_path / "profile.json"
    only = "--benchmark_filter=^build/work=kernel/shape=chain/nodes=100/"
    subprocess.run([BENCH, "--smoke", "--profile", only, f"--benchmark_out={path}"], check=True)
    (entry,) = json.loads(path.read_text())["benchmarks"]
    for side in ("raw", "library"):
        prefix = f"{side}.profile."
        parts = {k.removeprefix(prefix): t for k, t in entry.items() if k.startswith(prefix)}
        assert {"own", "cuGraphCreate", "cuGraphAddKernelNode"} <= parts.keys()
        assert "cuGraphLaunch" not in parts
        assert sum(parts.values()) == pytest.approx(entry[f"{side}.host.median"])


@pytest.mark.parametrize(("options", "asserts"), [([], False), (["-Dbuildtype=debug"], True)])
def test_the_default_build_times_no_assertions_of_the_standard_library(tmp_path, options, asserts):
    setup = ["meson", "setup", tmp_path, SOURCES.parent, "-Dsuite=disabled", *options]
    subprocess.run(setup, check=True, stdout=subprocess.DEVNULL)
    (unit,) = json.loads((tmp_path / "compile_commands.json").read_text())
    assert ("-DNDEBUG" not in unit["command"]) == asserts
    assert asserts or "_GLIBCXX_ASSERTIONS" not in unit["command"]
