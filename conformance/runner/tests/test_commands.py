"""Selection, expectations, merge, compare, baselines, and what each does with bad input."""

import itertools
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from conftest import edited, refused


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "--filter=copy.*:nothing"], "nothing matches no cell"),
        (["run", "--filter=copy.*-*"], "leaves no cell"),
        (["run", "--driver=./absent.so"], "absent.so"),
        (["run", "--driver=libm.so.6"], "not a CUDA driver"),
        (["run", "--driver=reference", "--out=/dev/null/x"], "/dev/null/x"),
        (["run", "--expectations=absent.txt"], "absent.txt"),
        (["run", "--jobs=0"], "--jobs"),
        (["run", "--timeout=nan"], "--timeout"),
        (["run", "--gtest_filter=x"], "--gtest_filter"),
        (["walk"], "walk"),
        (["compare", "one.json"], "OLD_NEW"),
        *((["list", f"--shard={shard}"], "I/N") for shard in ("0/2", "3/2", "1", "1/x", "-1/2")),
    ],
)
def test_bad_options(cts, arguments, cause):
    refused(cts(*arguments), cause)


def test_help_and_version(cts):
    assert "Examples:" in cts("--help").stdout
    assert re.fullmatch(r"graphlet-cts \d+\.\d+\.\d+\n", cts("--version").stdout)


@pytest.mark.parametrize("name", ["misc.keeps", "nodot", "a.b-c", "a.b/c", "a.b/c=", "a.b/c=d:e"])
def test_a_duplicate_or_malformed_cell_name_is_refused(cts, name):
    refused(cts("list", EXTRA_CELL=name), name)


@pytest.mark.parametrize(("sample", "size", "most"), [("values", 1, 12), ("pairwise", 2, 40)])
def test_a_sample_keeps_every_value_or_pair_of_each_test(cts, sample, size, most):
    def traits(names):
        cells = [name.split("/") for name in names]
        return {(test, *c) for test, *axes in cells for c in itertools.combinations(axes, size)}

    kept = cts("list", "--filter=copy.*:update.*", f"--sample={sample}").stdout.split()
    assert traits(kept) == traits(cts("list").stdout.split())
    assert len(kept) <= most
    assert "misc.keeps" in cts("list", f"--sample={sample}").stdout


# Expectations


@pytest.mark.parametrize(
    ("line", "outcome"),
    [
        ('bad.fails_then_* * crash "SIGABRT" ticket 1', "known-failure"),
        ('bad.fails_then_* cuda,reference crash "byte ? is*SIGABRT" ticket 1', "known-failure"),
        ('bad.fails_then_* * crash "SIGSEGV" ticket 1', "crash"),
        ('bad.fails_then_* * fail "byte 3" ticket 1', "crash"),
        ('bad.fails_then_* 580.* crash "SIGABRT" ticket 1', "crash"),
        ('misc.keeps * fail "*" ticket 1', "unexpected-pass"),
        ('misc.risky * fail "*" ticket 1', "skip"),
        ('bad.known * pass "" fixed here', "fail"),
        ('bad.known other pass "" fixed elsewhere', "known-failure"),
    ],
)
def test_a_known_failure_must_fail_as_stated(cts, line, outcome):
    Path("mine.txt").write_text(line)
    run = cts.run("--filter", line.split()[0], "--expectations=mine.txt")
    assert [cell["outcome"] for cell in run.cells.values()] == [outcome]
    assert run.returncode == (0 if outcome == "known-failure" else 1)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('no.such* * fail "x" why', "no.such* matches no cell"),
        ("bad.leaks * fail", "five fields"),
        ('bad.leaks nvidia fail "x" why', "'nvidia' is not a release"),
        ('bad.leaks 590..580 fail "x" why', "'590..580' is not"),
        ('bad.leaks * flaky "x" why', "'flaky'"),
        ('bad.leaks * fail "x why', "double quotes"),
        ('bad.leaks * fail "" why', "signature is empty"),
        ('bad.leaks * fail "x"', "source is missing"),
    ],
)
def test_a_bad_line_is_named(cts, line, cause):
    Path("mine.txt").write_text(f"# a comment\n\n{line}\n")
    refused(cts.run("--expectations=mine.txt"), "mine.txt:3: ", cause)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_expectations_as_people_save_them(cts, encoding, newline):
    text = '# mine\n\n  bad.markup\tReference\tFAIL\t"é"\tticket 1  \n'
    Path("mine.txt").write_bytes(text.replace("\n", newline).encode(encoding))
    assert cts.run("--filter=bad.markup", "--expectations=mine.txt").returncode == 0


def test_written_expectations_make_the_same_run_green(cts):
    assert cts.run("--write-expectations=mine.txt", defect="segfault").returncode == 1
    assert cts.run("--expectations=mine.txt", defect="segfault").returncode == 0
    assert cts.run("--expectations=mine.txt", defect="abort").red == {cts.marked: "crash"}
    written = Path("mine.txt").read_text()
    refused(cts.run("--write-expectations=mine.txt"), "mine.txt exists")
    assert Path("mine.txt").read_text() == written


# Shards


def test_shards_cover_each_cell_once_and_merge_to_the_whole(cts):
    shards = [cts.run(cts.good, f"--shard={i}/3", out=f"s{i}") for i in (1, 2, 3)]
    whole = cts.run(cts.good, out="whole")
    assert sorted(name for shard in shards for name in shard.cells) == list(whole.cells)
    merged = cts.read(cts("merge", "s3", "s1/results.json", "s2", "--out=out"))
    assert (merged.returncode, merged.results["rules"]) == (0, whole.results["rules"])
    assert "Nothing changed" in cts("compare", "whole", "out").stdout

    part = cts.read(cts("merge", "s1", "s3", "--out=out"))
    assert (part.returncode, part.red) == (1, dict.fromkeys(shards[1].cells, "missing"))
    assert "shard 2/3 is absent" in part.stdout


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        (["--filter=copy.*", "--shard=2/2"], {"defect": "none"}, "different drivers"),
        (["--filter=copy.*", "--shard=2/2"], {"EXTRA_CELL": "a.b"}, "different suites"),
        (["--filter=copy.*", "--shard=2/3"], {}, "shards of 2 and of 3"),
        (["--filter=misc.*", "--shard=2/2"], {}, "filtered differently"),
        (["--filter=copy.*", "--shard=1/2"], {}, "both are shard 1/2"),
    ],
)
def test_merge_refuses_strangers(cts, arguments, options, cause):
    cts.run("--filter=copy.*", "--shard=1/2", out="a")
    cts.run(*arguments, out="b", **options)
    refused(cts("merge", "a", "b", "--out=out"), "a and b", cause)
    assert not Path("out").exists()


# Compare


@pytest.mark.parametrize(
    ("pattern", "change", "status", "heading", "group"),
    [
        (
            "dst=vmm/path=clone",
            {"outcome": "fail"},
            1,
            "Broke",
            "4 cells with dst=vmm and path=clone",
        ),
        ("^copy", {"outcome": "missing"}, 1, "No result", "48 cells in copy"),
        ("mem=pool", {"outcome": "skip"}, 1, "Now skipped", "6 cells with mem=pool"),
        (
            "mem=vmm",
            {"notes": {"route": "rebuilt"}},
            1,
            "patched -> rebuilt",
            "6 cells with mem=vmm",
        ),
        (
            "src=vmm",
            {"notes": {"verdict": "refused"}},
            0,
            "none -> refused",
            "12 cells with src=vmm",
        ),
    ],
)
def test_compare_groups_by_axis(cts, pattern, change, status, heading, group):
    cts.run(cts.good)
    edited(
        "out/results.json", "new.json", lambda c: re.search(pattern, c["name"]) and c.update(change)
    )
    done = cts("compare", "out", "new.json")
    assert done.returncode == status
    assert re.search(f"{heading}.*\n    all {group}\n\n", done.stdout)
    assert cts("compare", "new.json", "out").returncode == 0


def test_compare_says_all_only_when_it_is_true(cts):
    cts.run(cts.good)
    broken = cts("list", "--filter", f"*dst=vmm/path=clone-{cts.marked}").stdout.split()
    edited(
        "out/results.json", "new.json", lambda c: c["name"] in broken and c.update(outcome="fail")
    )
    assert re.findall("^    (.*)", cts("compare", "out", "new.json").stdout, re.M) == broken
    assert "[better] Fixed (fail -> pass): 3 cells" in cts("compare", "new.json", "out").stdout


def test_on_another_gpu_a_capability_skip_is_no_regression(cts):
    cts.run(cts.good, defect="none", out="old")
    results = cts.run(cts.good, defect="has_no_managed_memory").results
    assert cts("compare", "old", "out").returncode == 1
    results["driver"]["gpu"] = "Another GPU"
    Path("new.json").write_text(json.dumps(results))
    done = cts("compare", "old", "new.json")
    assert done.returncode == 0
    assert "different GPUs" in done.stdout


def test_compare_lists_new_and_gone_cells(cts):
    cts.run(out="old", EXTRA_CELL="a.old")
    cts.run(out="new", EXTRA_CELL="a.new")
    done = cts("compare", "old", "new")
    assert done.returncode == 1
    assert "[worse] Gone: 1 cell\n    a.old\n\nNew: 1 cell\n    a.new" in done.stdout


# Results files

HEAD = '{"format": 1, "driver": {"kind": "cuda"}, "cells": '


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        (HEAD + '[{"name": "a.b", "outc', "truncated"),
        (HEAD + "\n[,]}", "line 2 is not valid JSON"),
        ("<html>", "not a Graphlet results file"),
        ('{"tests": []}', "not a Graphlet results file"),
        ('{"format": 2}', "format 2, which is newer"),
        (HEAD + '[{"name": "a.b", "outcome": "fine"}]}', 'cell 1: unknown outcome "fine"'),
        (
            HEAD.replace("cuda", "cuda" * 9) + '[], "seconds": "few"}',
            '"seconds" must be a number',
        ),
        (HEAD + '[{"name": 5}]}', '"name" must be text'),
        (HEAD + json.dumps([{"name": "a.b", "outcome": "pass"}] * 2) + "}", "lists a.b twice"),
        pytest.param(
            HEAD + "[" * 200_000 + "]" * 200_000 + ', "a": 1, "b": 2}', "nested", id="deep"
        ),
    ],
)
def test_a_bad_results_file_is_named(cts, text, cause):
    Path("bad.json").write_text(text)
    for command in ["compare", "bad.json"], ["merge", "--out=out"], ["baseline", "--out=out"]:
        refused(cts(*command, "bad.json"), "bad.json", cause)


def test_an_oversized_file_is_refused_unread(cts):
    with Path("big.json").open("wb") as file:
        file.truncate(257 << 20)
    refused(cts("compare", "big.json", "big.json"), "big.json", "256 MiB")


def test_junit_counts_add_up_and_messages_stay_text(cts):
    run = cts.run()
    assert {path.name for path in Path("out").iterdir()} == {
        "results.json",
        "junit.xml",
        "index.html",
        "output.log",
    }
    suites = ElementTree.parse("out/junit.xml").getroot()
    cases = {f"{c.get('classname')}.{c.get('name')}": c for c in suites.iter("testcase")}
    assert list(cases) == list(run.cells)
    red = {name for name, case in cases.items() if any(c.tag != "skipped" for c in case)}
    assert red == set(run.red)
    for suite in suites:
        for attribute, tag in {
            "tests": "testcase",
            "failures": "failure",
            "errors": "error",
        }.items():
            assert int(suite.get(attribute)) == len(list(suite.iter(tag)))
    assert run.cells["bad.markup"]["message"] in cases["bad.markup"][0].text
    assert r"]]> & {{data}} \x01\x1b\xff é" in cases["bad.markup"][0].text


# Baselines


def test_a_baseline_has_one_cell_a_line_and_nothing_that_varies(cts):
    for name in "a", "b":
        run = cts.run(out=name)
        cts("baseline", name, f"--out={name}/kept")
    [first], [second] = Path("a/kept").iterdir(), Path("b/kept").iterdir()
    assert first.read_text() == second.read_text()
    assert "seconds" not in first.read_text()
    lines = [line for line in first.read_text().splitlines() if line.startswith('{"name"')]
    assert len(lines) == len(run.cells)
    assert "Nothing changed" in cts("compare", first, "b").stdout


def test_a_baseline_keeps_a_known_defect_apart_from_a_lacking_call(cts):
    def refuse(cell):
        cell["outcome"], cell["cause"] = "pass", ""
        if cell["name"] == cts.marked:
            cause = "cuMemAlloc gives CUDA_ERROR_NOT_SUPPORTED"
            cell.update(outcome="known-failure", cause=cause, defect="ticket 1")

    cts.run()
    edited("out/results.json", "known.json", refuse)
    cts("baseline", "known.json", "--out=kept")
    report = cts("merge", *Path("kept").iterdir(), "--out=page").stdout
    assert "ticket 1" in report
    assert "To do" not in report


def test_a_baseline_is_named_for_its_gpu_and_needs_a_whole_run(cts):
    results = cts.run().results
    results["driver"].update(kind="cuda", gpu="../NVIDIA H200 (NVL)", release="580.1.02")
    Path("gpu.json").write_text(json.dumps(results))
    cts("baseline", "gpu.json", "--out=kept")
    assert Path("kept/nvidia-h200-nvl-580.1.02.json").exists()
    for option, cause in (cts.good, "filtered"), ("--shard=1/2", "one shard"):
        cts.run(option)
        refused(cts("baseline", "out", "--out=kept"), cause)


def test_a_run_must_agree_with_a_baseline_where_both_ran(cts):
    differs = "update.applies/node=kernel/mem=pool/path=clone"
    changes = {
        differs: {"notes": {"route": "rebuilt"}},
        "misc.keeps": {"outcome": "fail"},
        "misc.alone": {"outcome": "known-failure"},
        "misc.managed": {"outcome": "skip"},
        "misc.foreign": {"outcome": "pass"},
    }
    cts.run(cts.good)
    edited("out/results.json", "gpu.json", lambda cell: cell.update(changes.get(cell["name"], {})))
    run = cts.run(cts.good, "--agree-with=gpu.json", EXTRA_CELL="a.new")
    assert run.red == {differs: "fail", "misc.keeps": "fail"}
    assert "there: pass, route rebuilt" in run.cells[differs]["message"]
    assert "lacks 1 new cell:\n    a.new" in run.stdout


def test_a_disagreement_can_be_a_known_failure(cts):
    cts.run(cts.good)
    edited("out/results.json", "gpu.json", lambda c: "notes" in c and c.update(notes={}))
    agree = [cts.good, "--agree-with=gpu.json"]
    assert cts.run(*agree, "--max-reruns=0", "--write-expectations=mine.txt").returncode == 1
    assert cts.run(*agree, "--expectations=mine.txt").red == {}


def test_update_rules_say_what_decides(cts):
    cts.run(cts.good)
    refused(cts("update-rules", "out"), "area `change`")

    def cell(name, **notes):
        return {"name": "change." + name, "outcome": "pass", "notes": notes}

    results = json.loads(Path("out/results.json").read_text())
    results["cells"] = [
        cell("kernel/change=grid/route=node/path=if", verdict="accepted"),
        cell("kernel/change=grid/route=whole/path=clone", verdict="accepted"),
        cell("kernel/change=grid/route=whole/path=if", verdict="refused"),
        cell("kernel/change=<b>/route=node/path=if", verdict="refused", guard="library"),
        cell("kernel/change=<b>/route=whole/path=if", verdict="refused"),
    ]
    Path("changes.json").write_text(json.dumps(results))
    page = cts("update-rules", "changes.json").stdout
    assert "| grid | yes | not for `path` if |" in page
    assert "| &#60;b&#62; | **no** | no |" in page
