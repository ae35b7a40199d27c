"""How the library's cost grows, in instructions and bytes. Nothing here is timed."""

import os
import re
import subprocess

import pytest


def run_cost(scenario, count, *wrapper):
    command = [*wrapper, os.environ["COST"], scenario, str(count)]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    return finished


def heap_bytes(scenario, count):
    return int(run_cost(scenario, count).stdout)


def instructions(scenario, count):
    callgrind = ["--tool=callgrind", "--toggle-collect=counted", "--callgrind-out-file=/dev/null"]
    log = run_cost(scenario, count, "valgrind", *callgrind).stderr
    counted = int(re.search(r"Collected : (\d+)", log)[1])
    assert counted > 0
    return counted


@pytest.mark.parametrize("scenario", ["build_chain", "build_join"])
def test_memory_grows_linearly(scenario):
    small, large = heap_bytes(scenario, 1_000), heap_bytes(scenario, 100_000)
    assert 80 * small < large < 120 * small


@pytest.mark.parametrize(
    ("scenario", "nodes"), [("build_chain", 20_000), ("build_join", 10_000), ("edit_all", 10_000)]
)
def test_work_grows_linearly(scenario, nodes):
    per_node = instructions(scenario, nodes) / nodes
    assert per_node == pytest.approx(instructions(scenario, 1_000) / 1_000, rel=0.15)


def test_a_graph_takes_over_the_memory_of_the_one_before():
    assert heap_bytes("build_again", 10_000) < 16 * 1024


def test_at_most_8_mib_stay_when_a_large_graph_has_gone():
    assert heap_bytes("build_and_drop", 100_000) < 8 * 1024 * 1024 + 64 * 1024


def test_one_edit_costs_the_same_in_any_graph():
    assert instructions("edit_one", 10_000) == pytest.approx(instructions("edit_one", 100), rel=0.1)


def test_a_million_updates_leave_memory_flat():
    assert heap_bytes("update_often", 1_000_000) < 16 * 1024
