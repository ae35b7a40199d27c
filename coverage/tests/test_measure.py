import fcntl
import json
import os
import subprocess

import pytest
from graphlet_coverage import CoverageError
from graphlet_coverage.collect import collect
from graphlet_coverage.gcov import read_notes
from graphlet_coverage.profile import merge

NEGATIVE = ["a.sign/path=clone", "a.sign/path=explicit"]


@pytest.mark.parametrize(
    ("word", "tests", "count", "branches"),
    [
        ("both_ways", ["a.sign/path=capture", *NEGATIVE], 3, [2, 1]),
        ("negative", NEGATIVE, 2, []),
        ("one_way", ["a.sign/path=capture"], 1, [0, 1]),
        ("never", [], 0, []),
        ("loop", ["unit Sum.Adds"], 4, []),
        ("compare", ["b.larger/type=float", "b.larger/type=int"], 2, [1, 1]),
        ("second", ["b.larger/type=float"], 1, []),
        ("may_throw", ["regression.letters"], 1, []),
        ("handler", ["regression.letters"], 2, []),  # gcov counts entering and leaving it.
        ("in_handler", ["regression.letters"], 1, [0, 1]),
    ],
)
def test_known_answers(sample, profile, word, tests, count, branches):
    line = sample.line(profile, word)
    assert (sample.tests(profile, word), line.count, line.branches) == (tests, count, branches)


def test_each_test_has_the_lines_that_gcov_gives_it_alone(sample, profile):
    for index, test in enumerate(profile.tests):
        for counters in sample.build.glob("*.gcda"):
            counters.unlink()
        gtest_filter = "--gtest_filter=*" + test.removeprefix("unit ")
        subprocess.run([sample.build / "tests", gtest_filter], check=True)
        reports = subprocess.check_output(["gcov", "-jt", "lib.o", "all.o"], cwd=sample.build)
        expected = {
            (file["file"].removeprefix("../"), line["line_number"])
            for report in reports.splitlines()
            for file in json.loads(report)["files"]
            for line in file["lines"]
            if line["count"]
        }
        counted = {(name, n) for name, file in profile.files.items() for n in file.lines}
        ours = {(name, n) for name, n in counted if profile.files[name].lines[n].tests >> index & 1}
        assert ours == expected & counted != set(), test


def test_shards_add_up_to_the_whole(sample, profile, tmp_path):
    unit = sample.journal(tmp_path, "Sum.*")
    first = sample.measure(sample.journal(tmp_path, "*clone:*int"), unit=unit, shard=(1, 2))
    second = sample.measure(sample.journal(tmp_path, "cells.*-*clone:*int:*crash"), shard=(2, 2))
    merged = merge({"first": first, "second": second})
    assert (merged.tests, merged.files) == (profile.tests, profile.files)
    assert merged.problems == []
    assert first.problems == ["shard 2/2 is absent"]


def test_a_crash_loses_only_its_own_counts(sample, tmp_path):
    profile = sample.measure(sample.journal(tmp_path, "cells.a.*:*crash"))
    assert "b.crash" not in profile.tests
    assert sample.tests(profile, "negative") == NEGATIVE
    assert sample.line(profile, "never").count == 0


def test_a_journal_that_is_cut_short_is_named(sample, tmp_path):
    journal = sample.journal(tmp_path, "cells.a.*:*crash")
    journal.write_text(journal.read_text()[:-3])
    profile = sample.measure(journal)
    assert str(journal) in profile.problems[0]
    assert sample.tests(profile, "negative") == NEGATIVE[:1]


@pytest.mark.parametrize(
    ("old", "new"), [("test 0", "test 77"), ("counts", "\0\0\0"), (" | /", " 5 | /")]
)
def test_a_damaged_journal_is_named(sample, tmp_path, old, new):
    journal = sample.journal(tmp_path, "*clone")
    journal.write_text(journal.read_text().replace(old, new))
    with pytest.raises(CoverageError, match=rf"{journal.name}:\d+: damaged"):
        sample.measure(journal)


def test_counters_of_another_build_are_named(sample, tmp_path):
    journal = sample.journal(tmp_path, "*clone")
    stamp = read_notes(sample.build / "lib.gcno").stamp
    journal.write_text(journal.read_text().replace(str(stamp), "1"))
    with pytest.raises(CoverageError, match=r"stale counters: .*lib\.gcda"):
        sample.measure(journal)


def test_a_second_run_in_one_build_is_refused_and_spares_the_first(sample):
    journal = sample.build / "coverage/last-run/first.journal"
    journal.parent.mkdir(parents=True, exist_ok=True)
    journal.touch()
    with (sample.build / "coverage/lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with pytest.raises(CoverageError, match="another run is collecting"):
            collect(sample.root, sample.build, [], unit_tests=False)
    assert journal.exists()


def test_lcov_can_capture_the_build_after_a_run(sample, tmp_path):
    """As Meson's coverage-html does, which stops at any counter file without its notes."""
    driver = {"kind": "reference"}
    results = json.dumps({"driver": driver, "cells": []})
    suite = sample.build / "conformance/graphlet-cts"
    suite.parent.mkdir(exist_ok=True)
    suite.write_text(
        f"#!/bin/sh\n{sample.build}/tests --gtest_filter=*clone\n"
        f"echo '{results}' >$3/results.json\n"
    )
    suite.chmod(0o755)
    collect(sample.root, sample.build, [], unit_tests=False)
    tracefile = tmp_path / "all.info"
    subprocess.run(["lcov", "--capture", "-d", sample.build, "-o", tracefile], check=True)
    assert f"DA:{sample.place('negative')[1]},1" in tracefile.read_text()


def test_old_counter_files_in_the_build_do_not_count(sample, tmp_path):
    (sample.build / "lib.gcda").write_bytes(b"damaged")
    subprocess.run([sample.build / "tests", "--gtest_filter=*int"], check=True)
    profile = sample.measure(sample.journal(tmp_path, "*clone"))
    assert sample.line(profile, "compare").count == 0
    assert sample.line(profile, "negative").count == 1


@pytest.mark.parametrize("size", [0, 10, 301])
def test_damaged_notes_are_named(sample, tmp_path, size):
    (tmp_path / "cut.gcno").write_bytes((sample.build / "lib.gcno").read_bytes()[:size])
    with pytest.raises(CoverageError, match=r"cut\.gcno"):
        read_notes(tmp_path / "cut.gcno")


def test_a_source_edited_since_the_build_is_named(sample, tmp_path):
    source = sample.root / "lib.hpp"
    before = source.stat().st_mtime
    source.touch()
    try:
        with pytest.raises(CoverageError, match=r"lib\.hpp has changed"):
            sample.measure(sample.journal(tmp_path, "*clone"))
    finally:
        os.utime(source, (before, before))
