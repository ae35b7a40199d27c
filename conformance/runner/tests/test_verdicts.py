"""Green means that the driver was tested and is right, and no report outlives its run."""

import json
import os
import resource
import subprocess
from pathlib import Path

import pytest
from conftest import edited, refused

REPORTS = ["results.json", "junit.xml", "index.html"]
MOSTLY_SKIPS = ("--filter=misc.managed:misc.foreign:misc.keeps",)


def with_head(source, target, **fields):
    results = json.loads(Path(source).read_text())
    for key, value in fields.items():
        results[key] = results[key] | value if key == "driver" else value
    Path(target).write_text(json.dumps(results))


# Green means tested


@pytest.mark.parametrize(
    ("cells", "why"),
    [(["--filter=misc.risky"], "no cell passed"), (MOSTLY_SKIPS, "most cells were skipped")],
)
def test_a_run_that_tests_too_little_is_not_green(cts, cells, why):
    def run(*options, **environment):
        return cts.run(*cells, *options, defect="has_no_managed_memory", **environment)

    plain = run()
    assert plain.returncode == 1
    assert plain.stdout.splitlines()[-1].startswith("UNTESTED: ")
    for text in plain.stdout, *(Path("out", file).read_text() for file in REPORTS):
        assert why in text
    assert cts("merge", "out", "--out=again").returncode == 1
    for required, status in ("", 77), ("0", 77), ("1", 1):
        assert run("--skip-status", GRAPHLET_REQUIRE_GPU=required).returncode == status


def test_a_googletest_run_with_no_pass_is_not_green(cts):
    assert cts("--driver=reference", "--gtest_filter=misc.risky").returncode == 1


def test_a_driver_older_than_the_oldest_is_refused(cts):
    refused(cts.run(cts.good, GRAPHLET_REFERENCE_VERSION="11080"), "CUDA 11.8", "needs 12.0")


@pytest.mark.parametrize(("kept", "cause"), [("no.cell", "has no pass"), ("misc.", "skipped most")])
def test_a_run_that_tests_too_little_is_no_baseline(cts, kept, cause):
    cts.run()
    edited("out/results.json", "few.json", lambda c: kept in c["name"] or c.update(outcome="skip"))
    refused(cts("baseline", "few.json", "--out=kept"), cause)


# Compare misses nothing


def test_part_of_a_run_is_compared_only_on_request(cts):
    cts.run(cts.good, "--opt-in", out="old")
    for part in ["--shard=1/2", "--opt-in"], ["--sample=values", "--opt-in"], []:
        cts.run(cts.good, *part)
        assert cts("compare", "old", "out").returncode == 1
        assert cts("compare", "old", "out", "--partial").returncode == 0


def test_only_hardware_excuses_a_skip(cts):
    cts.run(cts.good, defect="none", out="old")
    cts.run(cts.good, defect="is_old")
    with_head("out/results.json", "new.json", driver={"gpu": "Another GPU"})
    done = cts("compare", "old", "new.json")
    assert done.returncode == 1
    assert "[worse] Now skipped (needs: the driver lacks cuGraphAddNode" in done.stdout


@pytest.mark.parametrize(
    ("change", "heading"),
    [
        ({"driver": {"compute_capability": "7.5"}}, "now has 7.5"),
        ({"driver": {"gpu": "unknown device", "compute_capability": "0.0"}}, "now has 0.0"),
        ({"problems": ["an old one", "a new one"]}, "Problem: a new one"),
    ],
)
def test_compare_sees_what_belongs_to_no_cell(cts, change, heading):
    cts.run(cts.good)
    with_head("out/results.json", "old.json", problems=["an old one"])
    with_head("old.json", "new.json", **change)
    done = cts("compare", "old.json", "new.json")
    assert (done.returncode, done.stdout.count("[worse]")) == (1, 1)
    assert heading in done.stdout
    assert cts("compare", "new.json", "new.json").returncode == 0


def test_a_call_without_a_cell_is_listed_and_is_not_red(cts):
    cts.run(cts.good)
    with_head("out/results.json", "new.json", untested_calls={"cuGraphNew_14000": "it is new"})
    done = cts.read(cts("merge", "new.json", "--out=all"), "all")
    assert done.returncode == 0
    assert "untested: cuGraphNew_14000: it is new" in done.stdout
    assert done.results["untested_calls"] == {"cuGraphNew_14000": "it is new"}
    assert "cuGraphNew_14000" in Path("all/index.html").read_text()


def test_compare_groups_by_cause_and_shows_one_message_for_each(cts):
    def spoil(cell):
        for word, cause in ("src=vmm", "wrong bytes"), ("mem=pool", "cuLaunch gives X"):
            if word in cell["name"]:
                cell.update(outcome="fail", cause=cause, message=f"{word} went wrong")

    cts.run(cts.good)
    edited("out/results.json", "new.json", spoil)
    text = cts("compare", "out", "new.json").stdout
    assert "wrong bytes: Broke (pass -> fail): 12 cells\n    all 12 cells with src=vmm\n" in text
    assert "cuLaunch gives X: Broke (pass -> fail): 6 cells\n" in text
    assert text.count("src=vmm went wrong") == text.count("mem=pool went wrong") == 1


def test_a_failure_that_gains_a_lost_context_is_worse(cts):
    cts.run(cts.good, defect="refuses", out="old")
    cts.run(cts.good, defect="refuses_and_sticks")
    assert cts("compare", "old", "out").returncode == 1
    assert cts("compare", "out", "old").returncode == 0


# A known failure hides nothing


@pytest.mark.parametrize("signature", ["*", "CUDA_ERROR_OUT_OF_MEMORY"])
def test_a_known_failure_does_not_hide_a_lost_context(cts, signature):
    Path("mine.txt").write_text(f'{cts.marked} other fail "{signature}" ticket 1')
    assert cts.run(cts.good, "--expectations=mine.txt", defect="refuses").returncode == 0
    run = cts.run(cts.good, "--expectations=mine.txt", defect="refuses_and_sticks")
    assert run.red == {cts.marked: "fail"}
    assert run.cells[cts.marked]["cause"].endswith("and the context is lost")


@pytest.mark.parametrize(
    ("defect", "signature"),
    [
        ("segfault", "SIGSEGV in cuMemAlloc."),
        ("exit", "exited with status 0 in cuMemAlloc."),
        ("refuses_and_sticks", "the context is lost."),
    ],
)
def test_a_written_signature_says_all_that_went_wrong(cts, defect, signature):
    cts.run(cts.good, "--write-expectations=mine.txt", defect=defect)
    assert signature in Path("mine.txt").read_text()
    assert cts.run(cts.good, "--expectations=mine.txt", defect=defect).returncode == 0


def test_a_known_hang_is_stopped_after_the_seconds_of_its_line(cts):
    options = f"--filter={cts.marked}", "--expectations=mine.txt"
    Path("mine.txt").write_text(f'{cts.marked} * Timeout=0.25 "hung in cuMemAlloc" a report\n')
    run = cts.run(*options, defect="always_hangs")
    assert run.returncode == 0
    assert "stopped after 0.25 s" in run.cells[cts.marked]["message"]

    for seconds in "", "0", "1s":
        Path("mine.txt").write_text(f'{cts.marked} * timeout={seconds} "hung" a report\n')
        refused(cts.run(*options), "mine.txt:1", "positive number of seconds")


def test_each_crash_that_the_suite_expects_names_its_call():
    lines = (Path(__file__).parents[2] / "expectations.txt").read_text().splitlines()
    crashes = [line for line in lines if line.split()[2:3] == ["crash"]]
    assert crashes
    assert [line for line in crashes if " cu" not in line.split('"')[1]] == []


# No stale or lost report


@pytest.mark.parametrize(
    ("options", "defect"),
    [
        ([], "init_fails"),
        (["--filter=nothing"], None),
        (["--expectations=absent.txt"], None),
        (["--jobs=0"], None),
        (["--no-such-option"], None),
    ],
)
def test_a_run_that_cannot_start_leaves_no_earlier_verdict(cts, options, defect):
    cts.run(cts.good)
    Path("out/notes.txt").touch()
    assert cts.run(*options, defect=defect).returncode == 2
    assert [path.name for path in Path("out").iterdir()] == ["notes.txt"]


def test_a_killed_run_leaves_no_earlier_verdict(cts):
    cts.run(cts.good)
    command = [cts.program, "run", cts.good, "--driver", cts.broken, "--out=out"]
    environment = os.environ | {"BREAK": "always_hangs"}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        run.kill()
    assert list(Path("out").iterdir()) == []


def test_merge_spares_its_inputs_and_leaves_no_earlier_verdict(cts):
    for shard in 1, 2:
        cts.run(cts.good, f"--shard={shard}/2", out=f"s{shard}")
    before = Path("s1/results.json").read_text()
    Path("link").symlink_to("s1")
    for arguments in ["s1", "--out=s1"], ["s2", "s1/results.json", "--out=link"]:
        refused(cts("merge", *arguments), "would replace the shard")
    assert Path("s1/results.json").read_text() == before

    assert cts("merge", "s1", "s2", "--out=out").returncode == 0
    with_head("s2/results.json", "other.json", driver={"compute_capability": "7.5"})
    refused(cts("merge", "s1", "other.json", "--out=out"), "different GPUs")
    assert list(Path("out").iterdir()) == []


def test_a_failed_write_could_not_run(cts):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    cts.run(cts.good)
    with Path("/dev/full").open("w") as full:
        for command in ["list"], ["compare", "out", "out"], ["--version"]:
            assert subprocess.run([cts.program, *command], stdout=full).returncode == 2
    merge = [cts.program, "merge", "out", "--out=small"]
    refused(subprocess.run(merge, preexec_fn=limit, capture_output=True, text=True), "cannot write")
    assert list(Path("small").iterdir()) == []


def test_a_cut_in_the_log_is_marked(cts):
    cts.run(cts.good, defect="floods")
    assert f"== {cts.marked}\n[cut: the first " in Path("out/output.log").read_text()


def test_an_exit_inside_a_googletest_case_is_red(cts):
    done = cts("--driver", cts.broken, f"--gtest_filter={cts.marked}", BREAK="exit")
    assert done.returncode == 1


def test_a_streak_of_hangs_ends_the_run_even_after_a_pass(cts):
    options = "--timeout=0.3", "--jobs=4", "--write-expectations=mine.txt"
    run = cts.run("--filter=copy.*:misc.names_itself", *options, defect="always_hangs")
    assert run.returncode == 1
    assert "8 cells hung" in run.results["problems"][0]
    assert list(run.red.values()).count("missing") > 30


# Limits


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ('"cells": [' + "{}," * 3_000_000 + "{}]}", "cell 1: it has no name"),
        ('"x": ' + "[" * 3_000_000, "nested more than 16 deep"),
        ('"cells": [{"rules": [' + '"",' * 3_000_000, "values in one cell"),
    ],
    ids=["cells", "depth", "one cell"],
)
def test_a_file_past_a_limit_is_refused_at_its_start(cts, rest, cause):
    Path("bad.json").write_text('{"format": 1, "driver": {"kind": "cuda"}, ' + rest)
    refused(cts("compare", "bad.json", "bad.json"), cause)


def test_the_views_cap_their_messages_and_keep_one_of_each_cause(cts):
    cells = [
        {"name": f"a.b/n={i:04}", "outcome": "fail", "cause": "common", "message": f"{i:<4000}."}
        for i in range(2500)
    ]
    cells.append({"name": "z.z", "outcome": "fail", "cause": "rare", "message": "the rare one"})
    Path("big.json").write_text(
        json.dumps({"format": 1, "driver": {"kind": "cuda"}, "cells": cells})
    )
    cts("merge", "big.json", "--out=out")
    for view in Path("out/junit.xml"), Path("out/index.html"):
        assert view.stat().st_size < 5 << 20
        assert "the rare one" in view.read_text()
        assert "n=2499" in view.read_text()


def test_a_devices_name_stays_text(cts):
    cells = "--filter=bad.leaks:bad.throws"
    run = cts.run(cells, "--write-expectations=mine.txt", defect="has_an_odd_name")
    for text in run.stdout, Path("mine.txt").read_text(), cts("compare", "out", "out").stdout:
        assert r"GPU\x1b[2J\x0a* * fail" in text
        assert not any(line.startswith(("* ", "PASSED")) for line in text.splitlines())


# A new release is not a false alarm


@pytest.mark.parametrize(
    ("drivers", "release", "fails", "passes"),
    [
        ("580..595.45", "590.48.01", "known-failure", "unexpected-pass"),
        ("580..595.45", "595.58.03", "known-failure", "pass"),
        ("580..595.45", "610.1.01", "known-failure", "pass"),
        ("580..595.45", "575.57.08", "crash", "pass"),
        ("580..590", "595.45.04", "crash", "pass"),
        ("580..590", "610.1.01", "crash", "pass"),
        ("580+", "580.95.05", "known-failure", "unexpected-pass"),
        ("580+", "590.48.01", "known-failure", "pass"),
    ],
)
def test_a_line_carries_over_to_releases_that_were_not_measured(
    cts, drivers, release, fails, passes
):
    Path("mine.txt").write_text(
        f'{cts.marked} {drivers} crash "SIGSEGV in cuMemAlloc" ticket 1\n'
        'bad.leaks 580..595.45 fail "leaked" ticket 2\n'
    )
    options = f"--filter={cts.marked}", "--expectations=mine.txt", "--max-reruns=0"
    run = cts.run(*options, release=release, defect="segfault")
    assert run.cells[cts.marked]["outcome"] == fails
    assert cts.run(*options, release=release, defect="abort").red == {cts.marked: "crash"}
    run = cts.run(*options, release=release)
    assert run.cells[cts.marked]["outcome"] == passes
    assert ("fixed in this release (1)" in run.stdout) == (
        (fails, passes) == ("known-failure", "pass")
    )


# Baselines as differences


@pytest.fixture
def releases(cts):
    """Three runs, of which the last differs from the first in every way that a baseline keeps."""
    cts.run(release="580.1", out="580", EXTRA_CELL="a.old", defect="segfault")
    cts.run(release="590.1", out="590", EXTRA_CELL="a.old", defect="segfault")
    cts.run(release="595.1", out="595", EXTRA_CELL="a.new", defect="has_no_managed_memory")
    cts("baseline", "580", "--out=kept")
    [base] = Path("kept").iterdir()
    for run in "590", "595":
        cts("baseline", run, "--out=kept", f"--base={base}")
    return sorted(Path("kept").iterdir())


def test_a_difference_is_small_and_reads_as_the_whole_run(cts, releases):
    assert [file.read_text().count('{"name"') for file in releases[1:]] == [0, 3]
    for file, run in zip(releases, ["580", "590", "595"], strict=True):
        assert "Nothing changed" in cts("compare", file, run).stdout
    assert cts.run(cts.good, "--agree-with=kept").stdout.count("Compared ") == 3


def test_a_difference_survives_a_new_base_and_refuses_an_edited_one(cts, releases):
    base, _, last = releases
    cts.run(release="580.1", out="580", defect="abort")
    cts("baseline", "580", "--out=kept")
    assert "Nothing changed" in cts("compare", last, "595").stdout
    refused(cts("baseline", "590", "--out=kept", f"--base={last}"), "is a difference itself")
    base.write_text(base.read_text().replace("patched", "rebuilt", 1))
    refused(cts("compare", last, "595"), "has changed since")
    base.unlink()
    refused(cts("compare", last, "595"), base.name)
