import copy
import gzip
import shutil
import subprocess

import pytest
from graphlet_coverage import CoverageError
from graphlet_coverage.__main__ import main
from graphlet_coverage.listing import Ratio, branch_ratio, line_ratio, read_listings
from graphlet_coverage.profile import File, Line, Profile, load, save, sha256
from graphlet_coverage.report import Threshold
from graphlet_coverage.tracefile import summary


@pytest.fixture
def command(sample, profile, tmp_path, capsys):
    """Runs the command line on another machine: one that has the sources and the data alone."""
    shutil.copytree(sample.root, tmp_path / "root", ignore=shutil.ignore_patterns("build"))
    save(profile, tmp_path / "data.gz")

    def run(*arguments):
        folders = ["--root", tmp_path / "root", "--build", tmp_path, "--reports", tmp_path]
        status = main([str(argument) for argument in [*folders, *arguments]])
        return status, "".join(capsys.readouterr())

    return run


def test_data_survives_a_file(profile, tmp_path):
    save(profile, tmp_path / "data.gz")
    assert load(tmp_path / "data.gz") == profile


def test_the_pages_agree_with_lcov_and_genhtml_accepts_the_tracefile(command, tmp_path):
    status, output = command("render", tmp_path / "data.gz")
    assert status == 0
    assert "a <test> driver" in output
    lines, branches = summary(tmp_path / "coverage/lcov.info")
    assert (lines.total - lines.hit, branches) == (1, Ratio(8, 10))
    index = (tmp_path / "coverage/index.html").read_text()
    assert f"{lines.hit} of {lines.total} lines and 8 of 10 branches" in index
    genhtml = ["genhtml", "--branch-coverage", "--no-function-coverage", "-o", tmp_path / "genhtml"]
    subprocess.run([*genhtml, tmp_path / "coverage/lcov.info"], check=True)


def test_check_fails_below_the_threshold(command, tmp_path):
    status, output = command("render", "--check", tmp_path / "data.gz")
    assert status == 1
    assert "80.0% of branches is below the threshold of 90%" in output


def test_a_threshold_is_met_exactly(sample, profile):
    listings = read_listings(profile, sample.root)
    assert Threshold(lines=0, branches=80).misses(listings) == []
    assert len(Threshold(lines=100, branches=81).misses(listings)) == 2
    assert str(Ratio(9799, 10000)) == "97.9%"


def test_a_line_gives_the_filter_for_its_cells(command, sample, tmp_path):
    assert command("lib.cpp:1")[0] == 2
    command("render", tmp_path / "data.gz")
    file, number = sample.place("negative")
    assert command(f"{tmp_path}/root/{file}:{number}")[1].splitlines() == [
        f"lib.cpp:{number}: cells 2, unit tests 0",
        "./run conformance --filter '*.*/path=clone:*.*/path=explicit'",
    ]
    assert "unit Sum.Adds" in command("lib.cpp:{}".format(sample.place("loop")[1]))[1]
    assert command("lib.cpp:1") == (2, "coverage: lib.cpp:1 holds no code that is counted\n")
    assert "lib.cpp, lib.hpp" in command("other.cpp:1")[1]


def test_a_changed_source_is_named_and_the_old_report_kept(command, tmp_path):
    command("render", tmp_path / "data.gz")
    (tmp_path / "root/lib.hpp").write_text("// changed\n")
    status, output = command("render", tmp_path / "data.gz")
    assert (status, output) == (2, "coverage: changed since coverage was collected: lib.hpp\n")
    assert (tmp_path / "coverage/index.html").exists()


def test_other_line_ends_are_no_change(command, tmp_path):
    source = tmp_path / "root/lib.hpp"
    source.write_bytes(source.read_bytes().replace(b"\n", b"\r\n"))
    assert command("render", tmp_path / "data.gz")[0] == 0


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-9],
        lambda data: data[:40] + bytes([data[40] ^ 1]) + data[41:],
        lambda data: b"{}",
        lambda data: gzip.compress(b"[]"),
        lambda data: gzip.compress(b'{"format": 1}'),
        lambda data: gzip.compress(b'{"format": 2}'),
    ],
)
def test_damaged_data_is_named(command, tmp_path, damage):
    (tmp_path / "bad.gz").write_bytes(damage((tmp_path / "data.gz").read_bytes()))
    status, output = command("render", tmp_path / "data.gz", tmp_path / "bad.gz")
    assert status == 2
    assert "bad.gz" in output


@pytest.mark.parametrize("cause", ["lib.hpp", "g++ 99"])
def test_data_of_another_build_is_not_merged(command, profile, tmp_path, cause):
    other = copy.deepcopy(profile)
    if cause in other.files:
        other.files[cause].sha256 = "0"
    else:
        other.compiler = cause
    save(other, tmp_path / "other.gz")
    status, output = command("render", tmp_path / "data.gz", tmp_path / "other.gz")
    assert status == 2
    assert cause in output


def listing_of(folder, *rows):
    """A file in which each line ran, and took one branch of two."""
    source = "\n".join(rows).encode()
    (folder / "a.cpp").write_bytes(source)
    lines = {number + 1: Line(1, 0, [1, 0]) for number in range(len(rows))}
    return read_listings(Profile("", [], [], {"a.cpp": File(sha256(source), lines)}), folder)


def test_exclusions_are_counted_apart(tmp_path):
    listings = listing_of(
        tmp_path,
        "a; // LCOV_EXCL_LINE: why",
        "b; // LCOV_EXCL_BR_LINE: why",
        "c; // LCOV_EXCL_START: why",
        "d;",
        "e; // LCOV_EXCL_STOP",
        "f;",
    )
    assert listings[0].states == {"excluded": 5, "partial": 1}
    assert (line_ratio(listings), branch_ratio(listings)) == (Ratio(2, 2), Ratio(1, 2))


@pytest.mark.parametrize(
    ("comment", "error"),
    [
        ("// LCOV_EXCL_LINE", "needs its reason"),
        ("/* LCOV_EXCL_LINE */", "needs its reason"),
        ("// LCOV_EXCL_START: why", "has no LCOV_EXCL_STOP"),
        ("// LCOV_EXCL_STOP", "out of place"),
        ("// LCOV_EXCL_LIEN: why", "unknown"),
    ],
)
def test_a_bad_marker_is_named(tmp_path, comment, error):
    with pytest.raises(CoverageError, match=rf"a\.cpp:2: .*{error}"):
        listing_of(tmp_path, "a;", comment)
