"""A red run says how many bugs it saw, which call is at fault, and what a layer still lacks."""

import json
import os
import re
import shlex
from pathlib import Path

import pytest

FORMAT_1 = Path(__file__).parent / "format-1"


@pytest.fixture
def real(cts):
    """The same with the real suite, whose messages the causes are read from."""
    cts.program = os.environ["GRAPHLET_CTS"]
    cts.broken = os.environ["FAULTY_DRIVER"]
    return cts


@pytest.mark.parametrize(
    ("defect", "cause"),
    [
        ("segfault", "died of SIGSEGV in cuMemAlloc"),
        ("exit", "exited with status 0 in cuMemAlloc"),
        ("refuses", "cuMemAlloc gives CUDA_ERROR_OUT_OF_MEMORY"),
        ("sticky", "cuCtxSynchronize gives CUDA_ERROR_ILLEGAL_ADDRESS, and the context is lost"),
    ],
)
def test_a_cause_names_the_call(cts, defect, cause):
    run = cts.run(cts.good, defect=defect)
    assert run.cells[cts.marked]["cause"] == cause
    assert [(each["cause"], each["cells"]) for each in run.results["causes"]] == [(cause, 1)]
    assert re.search(f"Red, by 1 cause:\n +1  {cause}\n", run.stdout)


def test_every_red_cell_has_a_cause_and_the_command_for_its_program(cts):
    run = cts.run("--seed=7")
    assert all(run.cells[name]["cause"] for name in run.red)
    commands = [shlex.split(each) for each in re.findall("that shows it: (.*)", run.stdout)]
    assert {command[2] for command in commands} == set(run.red)
    options = ["--driver", "reference", "--seed", "7", "--out", "repro"]
    assert all(command[1] == "reproduce" and command[3:] == options for command in commands)


@pytest.mark.parametrize(
    ("rare", "suspects"),
    [
        ({"cuMemAllocManaged": 4}, ["cuMemAllocManaged", "cuGraphInstantiate", "cuGraphLaunch"]),
        ({"cuMemAllocManaged": 400}, ["cuGraphInstantiate", "cuGraphLaunch"]),
        (
            {"cuMemAllocManaged": 100, "cuGraphClone": 400},
            ["cuGraphClone", "cuGraphInstantiate", "cuGraphLaunch"],
        ),
    ],
)
def test_a_call_for_set_up_is_suspected_only_if_few_passes_make_it(cts, rare, suspects):
    passes = dict.fromkeys(["cuCtxSetCurrent", "cuGraphInstantiate", "cuGraphLaunch"], 1000) | rare
    results = {
        "format": 1,
        "driver": {"kind": "other"},
        "calls_of_passes": passes,
        "calls_by_cause": {"wrong bytes": dict.fromkeys(passes, 5)},
        "cells": [{"name": "a.b", "outcome": "fail", "cause": "wrong bytes"}],
    }
    Path("run.json").write_text(json.dumps(results))
    assert f"suspected calls: {', '.join(suspects)}\n" in cts("merge", "run.json", "--out=o").stdout


def test_a_rule_is_not_cited_for_a_failure_before_its_call(cts):
    assert "Rule " not in cts.run("--filter=bad.throws").stdout


@pytest.mark.parametrize(
    ("fault", "cells", "cause", "rule"),
    [
        ("memset_is_one_element_short", "node.update_whole/node=memset_1d", "wrong bytes", None),
        (
            "whole_update_skips_batches",
            "node.update_whole/node=batch_32",
            "wrong bytes",
            "update_is_true",
        ),
        (
            "node_update_edits_the_graph_too",
            "node.update_node/node=kernel",
            "wrong bytes",
            "update_spares_the_graph",
        ),
    ],
)
def test_only_the_rule_that_broke_is_cited(real, fault, cells, cause, rule):
    cells = f"--filter={cells}/mem=device/path=explicit/via=*"
    run = real.run(cells, "--max-reruns=0", defect="seeded", GRAPHLET_FAULT=fault)
    seen = {(run.cells[name]["cause"], run.cells[name].get("broken_rule")) for name in run.red}
    assert seen == {(cause, rule)}
    assert set(re.findall(r"Rule (\w+):", run.stdout)) == {rule} - {None}


@pytest.mark.parametrize(
    ("defect", "cause"),
    [
        ("lacks_a_call", "cuGraphAddNode is absent"),
        ("cannot_allocate", "cuMemAlloc gives CUDA_ERROR_NOT_SUPPORTED"),
    ],
)
def test_a_lacking_call_is_to_do_and_takes_one_expectation(cts, defect, cause):
    run = cts.run(cts.good, "--jobs=1", "--write-expectations=mine.txt", defect=defect)
    assert re.search(f"To do: .*\n +{len(run.red)}  {cause}\n", run.stdout)
    assert "Red, by" not in run.stdout
    line, _ = [line for line in Path("mine.txt").read_text().splitlines() if line[0] != "#"]
    assert line.split()[:4] == ["*", "other", "lacks", f'"{cause.split()[0]}"']

    known = cts.run(cts.good, "--expectations=mine.txt", defect=defect)
    assert known.returncode == 0
    assert cause in known.stdout
    added = cts.run(cts.good, "--expectations=mine.txt", defect="none")
    assert added.returncode == 0
    assert "mine.txt:3 can go" in added.stdout
    assert cts.run(cts.good, "--expectations=mine.txt", defect="refuses").returncode == 1


def test_a_layer_that_gains_a_call_stays_green_and_one_that_loses_a_call_does_not(cts):
    cts.run(cts.good, "--write-expectations=mine.txt", defect="lacks_graphs")
    further = cts.run(cts.good, "--expectations=mine.txt", defect="lacks_a_call")
    assert further.returncode == 0
    assert "cuGraphAddNode is absent" in further.stdout
    assert cts.run(cts.good, "--expectations=mine.txt", defect="cannot_allocate").red


def test_lacking_calls_do_not_end_a_run_and_are_no_pass(cts):
    cells = "--filter=copy.*:update.*"
    run = cts.run(cells, defect="cannot_allocate")
    assert (len(run.red), set(run.red.values())) == (72, {"fail"})
    Path("mine.txt").write_text('* other lacks "cuMemAlloc" not yet')
    run = cts.run(cells, "--expectations=mine.txt", defect="cannot_allocate")
    assert (run.returncode, run.results["untested"]) == (1, "no cell passed")


def test_a_layer_is_told_of_a_defect_that_it_inherits(cts):
    Path("mine.txt").write_text(f'{cts.marked} 580.* crash "SIGSEGV in cuMemAlloc" ticket 1')
    run = cts.run(cts.good, "--expectations=mine.txt", defect="segfault")
    assert (run.red, run.results["causes"][0]["kind"]) == ({cts.marked: "crash"}, "inherited")
    assert "inherits (1):\n       1  ticket 1" in run.stdout
    assert "inherits" not in cts.run(cts.good, "--expectations=mine.txt", defect="abort").stdout


@pytest.mark.parametrize(("call", "kind"), [("", "to-do"), ("cuMemAlloc gives ", "inherited")])
def test_a_lacking_call_is_not_taken_for_a_defect_with_its_code(cts, call, kind):
    Path("mine.txt").write_text(f'{cts.marked} 580.* fail "{call}CUDA_ERROR_NOT_SUPPORTED" why')
    run = cts.run(f"--filter={cts.marked}", "--expectations=mine.txt", defect="cannot_allocate")
    assert run.results["causes"][0]["kind"] == kind


def test_the_first_results_of_format_1_still_open(cts):
    old = cts.read(cts("list"), FORMAT_1).cells
    again = cts.read(cts("merge", FORMAT_1, "--out=out"))
    assert (again.returncode, again.cells) == (1, old)
    assert "Nothing changed" in cts("compare", FORMAT_1, "out").stdout


def test_the_first_expectations_of_format_1_still_apply(real):
    expectations = FORMAT_1 / "expectations.txt"
    real.broken = os.environ["BROKEN_DRIVER"]
    cell = "driver.instantiate/flag=node_priority"
    run = real.run(f"--filter={cell}", f"--expectations={expectations}", release="580.178.04")
    assert run.red == {cell: "unexpected-pass"}
    assert "format-1/expectations.txt:" in run.cells[cell]["message"]
