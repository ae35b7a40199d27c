"""`graphlet-cts random` and `graphlet-cts faults`."""

import os
import re
from pathlib import Path

import pytest

FAULT = "condition_default_is_a_bool"


@pytest.fixture
def printed(cts):
    """The runner whose one cell is printed_case.cpp."""
    cts.program = os.environ["PRINTED_CTS"]
    return cts


def test_the_compiled_case_is_what_is_printed(printed):
    done = printed("faults", "--random", "--print", FAULT)
    assert done.returncode == 0
    case = Path(__file__).with_name("printed_case.cpp").read_text()
    assert f"\n\n{case}\n" in done.stdout, "if programs have changed, paste the new case there"


def test_a_printed_case_is_red_only_with_its_bug(printed):
    assert "[  PASSED  ] 1 test" in printed("--driver=reference").stdout
    done = printed("faults", FAULT)
    assert done.returncode == 0
    assert re.search(rf"^caught .* {FAULT} +regression\.random_", done.stdout)


def test_catches_by_bare_cells_are_counted_apart(printed):
    assert "caught 1 of 1 fault, 0 with the bare cells alone" in printed("faults", FAULT).stdout
    done = printed("faults", "--bare", FAULT)
    assert done.returncode == 1
    assert done.stdout.startswith("SURVIVED")


def test_a_survivor_is_red(printed):
    done = printed("faults", FAULT, "upload_launches")
    assert done.returncode == 1
    assert re.search(r"^SURVIVED .* upload_launches", done.stdout, re.MULTILINE)
    assert "caught 1 of 2 faults" in done.stdout


@pytest.mark.parametrize("seed", ["1", "2"])
def test_the_catcher_is_named_whatever_order_googletest_takes(cts, seed):
    fault = "user_object_is_never_destroyed"
    done = cts("faults", fault, cts.good, GTEST_SHUFFLE="1", GTEST_RANDOM_SEED=seed)
    assert re.search(rf"^caught .* {fault} +misc\.releases_late\n", done.stdout)


def test_programs_must_catch_half(cts):
    assert cts("faults", "--random", "--count=2", "capture_mode_is_ignored").returncode == 1


def test_a_cell_that_is_always_red_catches_nothing(cts):
    done = cts("faults", "--filter", "bad.known", FAULT)
    assert done.returncode == 2
    assert "bad.known fails without a fault too" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["faults", "nonesuch"], "matches no fault"),
        (["faults", "--filter=nonesuch"], "matches no cell"),
        (["faults", "--print"], "requires --random"),
        (["random", "--count=0"], "--count"),
        (["random", "--seed=-1"], "--seed"),
        (["random", "--driver=./nonesuch.so"], "nonesuch.so"),
    ],
)
def test_bad_input(cts, arguments, cause):
    done = cts(*arguments)
    assert done.returncode == 2
    assert cause in done.stderr


@pytest.mark.parametrize("through", [[], ["--bare"]])
def test_each_failure_is_shrunk_and_saved(cts, through):
    options = [f"--driver={cts.broken}", *through]
    done = cts("random", *options, "--max-failures=2", "--out=found", BREAK="never_disables")
    assert done.returncode == 1
    assert "Stopped at the limit of failures" in done.stdout
    assert "passed and 2 failed" in done.stdout
    cases = [path.read_text() for path in Path("found").glob("*.cpp")]
    assert len(cases) == 2
    assert len(list(Path("found").glob("*/repro.cpp"))) == 2
    for case in cases:
        assert case in done.stdout
        assert "Verb::disable" in case
        assert case.count(".verb") <= 10
        again = re.search(r"--seed \d+ --count 1", case)[0].split()
        assert case in cts("random", *options, *again, BREAK="never_disables").stdout
        assert cts("random", *options, *again).returncode == 0


def test_a_crash_is_shrunk_too(cts):
    done = cts("random", f"--driver={cts.broken}", BREAK="disabling_crashes")
    assert done.returncode == 1
    assert "// its process died of SIGSEGV in cuGraphNodeSetEnabled" in done.stdout
    assert re.findall(r"Verb::(\w+)", done.stdout) == ["create", "add", "instantiate", "disable"]


def test_a_hang_is_named_and_not_repeated_on_a_real_device(cts):
    options = [f"--driver={cts.broken}", "--timeout=2", "--out=found"]
    done = cts("random", *options, BREAK="disabling_hangs")
    assert done.returncode == 1
    assert "// its process hung in cuGraphNodeSetEnabled" in done.stdout
    assert Path("went_wrong").read_text() == "!"


def test_the_time_limit_says_how_to_go_on(cts):
    done = cts("random", "--driver=reference", "--count=1000000", "--time-limit=1")
    assert done.returncode == 0
    passed = int(re.search(r"([\d,]+) programs? passed", done.stdout)[1].replace(",", ""))
    assert f"time limit. To go on: --seed {1 + passed} --count {1000000 - passed}" in done.stdout
