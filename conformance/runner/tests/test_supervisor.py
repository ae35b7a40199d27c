"""A broken driver or a bad cell costs one cell, and the run says what happened."""

import ctypes
import os
import pty
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def has_cuda_driver():
    try:
        return bool(ctypes.CDLL("libcuda.so.1"))
    except OSError:
        return False


def processes_here():
    """Those, other than this one, that work in the test's folder."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if int(process.name) != os.getpid() and (process / "cwd").readlink() == Path.cwd():
                found.append(process.name)
        except OSError:
            pass
    return found


def process_of_each_cell():
    return dict(re.findall(r"== (\S+)\nprocess (\d+)", Path("out/output.log").read_text()))


def test_a_green_run_says_first_and_last_that_there_was_no_gpu(cts):
    run = cts.run(cts.good)
    assert (run.returncode, run.red) == (0, {})
    assert list(run.cells) == cts("list", cts.good).stdout.split()
    assert (run.results["format"], run.results["driver"]["kind"]) == (1, "reference")
    lines = run.stdout.splitlines()
    for text in (
        lines[0],
        lines[-1],
        *(Path("out", f).read_text() for f in ("junit.xml", "index.html")),
    ):
        assert "says nothing about a GPU" in text
    assert "\x1b" not in run.stdout


@pytest.mark.parametrize("jobs", ["1", "3"])
@pytest.mark.parametrize(
    ("defect", "outcome", "message"),
    [
        ("segfault", "crash", "died of SIGSEGV in cuMemAlloc"),
        ("abort", "crash", "the driver's last words"),
        ("hang", "timeout", "stopped after 2 s in cuMemAlloc"),
        ("sticky", "fail", "CUDA_ERROR_ILLEGAL_ADDRESS"),
        ("exit", "crash", "exited with status 0 in cuMemAlloc"),
    ],
)
def test_a_defect_costs_exactly_its_cell(cts, jobs, defect, outcome, message):
    run = cts.run(cts.good, "--jobs", jobs, "--timeout=2", defect=defect)
    assert (run.returncode, run.red) == (1, {cts.marked: outcome})
    assert run.results["driver"]["kind"] == "other"
    assert run.cells[cts.marked]["alone"] == outcome
    assert message in run.cells[cts.marked]["message"]
    assert message in run.stdout
    wait_until(lambda: not processes_here())


@pytest.mark.parametrize(
    ("cell", "outcome", "messages"),
    [
        ("bad.leaks", "fail", ["leaked 1 driver object"]),
        ("bad.frees_twice", "fail", ["misused the driver"]),
        ("bad.changes_mode", "fail", ["capture mode"]),
        ("bad.throws", "fail", ["cannot allocate", "driver's last error"]),
        ("bad.fails_then_crashes", "crash", ["byte 3 is wrong", "SIGABRT"]),
    ],
)
def test_a_bad_cell_is_red_and_spares_the_next(cts, cell, outcome, messages):
    run = cts.run(f"--filter={cell}:misc.*", "--jobs=1")
    assert run.red == {cell: outcome}
    for message in messages:
        assert message in run.stdout


def test_a_failure_is_not_blamed_on_an_earlier_cells_error(cts):
    cells = cts.run("--filter=bad.frees_twice:bad.markup", "--jobs=1").cells
    assert "last error" in cells["bad.frees_twice"]["message"]
    assert "last error" not in cells["bad.markup"]["message"]


def test_the_printed_command_runs_that_cell_alone(cts):
    Path("my driver's.so").symlink_to(cts.broken)
    first = cts("run", cts.good, "--driver", "my driver's.so", "--out=out", BREAK="sticky")
    command = re.search("To run it alone: (.*)", first.stdout)[1]
    again = subprocess.run(f"BREAK=sticky {command}", shell=True, capture_output=True, text=True)
    assert again.returncode == 1
    assert "FAILED: 1 fail in" in again.stdout


def test_a_cell_that_passes_alone_stays_red(cts):
    run = cts.run("--filter=copy.*:worn.*", "--jobs=1")
    assert (run.returncode, run.red) == (1, {"worn.by_earlier_cells": "fail"})
    assert run.cells["worn.by_earlier_cells"]["alone"] == "pass"
    assert "but not when run again alone" in run.stdout


def test_workers_live_long_and_some_cells_get_their_own(cts):
    assert cts.run(cts.good, "--jobs=2", "--opt-in").returncode == 0
    processes = process_of_each_cell()
    own = {processes.pop("misc.alone"), processes.pop("misc.risky")}
    assert len(own) == len(set(processes.values()) - own) == 2
    assert not own & set(processes.values())


def test_shuffle_is_seeded(cts):
    def order(seed):
        assert cts.run(cts.good, "--jobs=1", f"--shuffle={seed}").returncode == 0
        return list(process_of_each_cell())

    assert order(1) == order(1) != order(2)
    assert sorted(order(1)) == sorted(order(2))


def test_skips_name_their_reason(cts):
    cells = cts.run("--filter=misc.*", defect="has_no_managed_memory").cells
    skips = {name: cell["message"] for name, cell in cells.items() if cell["outcome"] == "skip"}
    assert {name: reason.split(":")[0] for name, reason in skips.items()} == {
        "misc.risky": "opt-in",
        "misc.managed": "needs managed_memory",
        "misc.foreign": "needs gpu_code",
    }


def test_a_failed_capability_query_is_a_failure(cts):
    assert cts.run(cts.good, defect="query_fails").red == {"misc.managed": "fail"}


@pytest.mark.parametrize(("defect", "outcome"), [("lacks_a_call", "fail"), ("is_old", "skip")])
def test_a_missing_entry_point_costs_only_the_cells_that_need_it(cts, defect, outcome):
    run = cts.run(cts.good, defect=defect)
    assert set(run.red) <= {"misc.adds_node", "misc.releases_late"}
    assert run.cells["misc.adds_node"]["outcome"] == outcome
    assert "cuGraphAddNode" in run.cells["misc.adds_node"]["message"]


def test_what_a_driver_prints_is_logged_and_harmless(cts):
    assert cts.run(cts.good, defect="chatters").returncode == 0
    assert "allocating" in Path("out/output.log").read_text()


def test_googletest_variables_do_not_reach_workers(cts):
    run = cts.run(cts.good, GTEST_FILTER="nothing", GTEST_TOTAL_SHARDS="2", GTEST_SHARD_INDEX="0")
    assert (run.returncode, run.red) == (0, {})


def test_a_bad_exit_is_red(cts):
    run = cts.run(cts.good, defect="shutdown")
    assert (run.returncode, run.red) == (1, {})
    assert "status 23 after its last cell" in run.results["problems"][0]
    assert cts.run("--filter", cts.marked, defect="shutdown").red == {cts.marked: "crash"}


def test_a_driver_that_fails_everything_ends_the_run_early(cts):
    run = cts.run("--filter=copy.*", defect="always_crashes")
    assert run.returncode == 1
    assert list(run.red.values()).count("missing") == 28
    assert "fails everything" in run.stdout
    assert "SIGABRT in cuMemAlloc" in run.results["problems"][0]

    run = cts.run("--filter=copy.*", "--keep-going", "--max-reruns=2", defect="always_crashes")
    assert set(run.red.values()) == {"crash"}
    assert sum("alone" in cell for cell in run.cells.values()) == 2


def test_a_driver_that_stops_starting_ends_the_run_early(cts):
    run = cts.run(cts.good, "--jobs=1", defect="dies_for_good")
    assert run.red.pop(cts.marked) == "crash"
    assert set(run.red.values()) == {"missing"}
    [problem] = run.results["problems"]
    assert "no longer starts" in problem


@pytest.mark.parametrize(
    ("defect", "cause"), [("init_fails", "CUDA_ERROR_NO_DEVICE"), ("init_crashes", "SIGABRT")]
)
def test_auto_never_hides_a_broken_driver(cts, defect, cause):
    Path("libcuda.so.1").symlink_to(cts.broken)
    run = cts("run", "--skip-status", "--out=out", BREAK=defect, LD_LIBRARY_PATH=str(Path.cwd()))
    assert run.returncode == 2
    assert cause in run.stderr


def test_auto_takes_an_installed_driver(cts):
    Path("libcuda.so.1").symlink_to(cts.broken)
    run = cts.read(cts("run", cts.good, "--out=out", LD_LIBRARY_PATH=str(Path.cwd())))
    assert (run.returncode, run.results["driver"]["path"]) == (0, os.path.realpath(cts.broken))


@pytest.mark.skipif(has_cuda_driver(), reason="this machine has a CUDA driver")
def test_without_a_gpu(cts):
    run = ["run", cts.good, "--no-report"]
    assert "reference driver" in cts(*run).stdout
    assert cts(*run, "--driver=cuda").returncode == 2
    assert cts(*run, "--driver=cuda", "--skip-status").returncode == 77
    for driver in "cuda", "auto":
        lost = cts(*run, "--driver", driver, "--skip-status", GRAPHLET_REQUIRE_GPU="1")
        assert lost.returncode == 2
        assert "no GPU" in lost.stderr


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_results_and_no_process(cts, interruption):
    command = [cts.program, "run", cts.good, "--driver", cts.broken, "--out=out"]
    with subprocess.Popen(command, env=os.environ | {"BREAK": "hang"}) as run:
        wait_until(Path("hanging").exists)
        time.sleep(0.3)
        run.send_signal(interruption)
    cts.read(run)
    assert run.returncode == 1
    assert set(run.red.values()) == {"missing"}
    assert cts.marked in run.red
    assert any(cell["outcome"] == "pass" for cell in run.cells.values())
    wait_until(lambda: not processes_here())


def test_a_terminal_gets_a_progress_bar(cts):
    ours, theirs = pty.openpty()
    command = [cts.program, "run", cts.good, "--driver=reference", "--no-report"]
    subprocess.run(command, stdout=theirs, env=os.environ | {"TERM": "xterm"}, check=True)
    assert re.search(rb"\[[# ]{30}\] \d+ of \d+ cells", os.read(ours, 65536))


def test_it_is_still_a_googletest_program(cts):
    assert "  adds_node\n" in cts("--gtest_list_tests", "--driver=nowhere").stdout
    assert cts("--driver=reference", "--gtest_filter=bad.leaks").returncode == 1
    assert cts("--driver=reference", "--gtest_filter=nothing").returncode == 2
    many = cts("--driver=reference", "--gtest_filter=copy.*:misc.*")
    assert many.returncode == 0
    assert len(set(re.findall(r"process \d+", many.stdout))) == 1
    assert "SKIPPED ] misc.alone" in many.stdout
    assert "OK ] misc.alone" in cts("--driver=reference", "--gtest_filter=misc.alone").stdout
