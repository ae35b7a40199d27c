"""`graphlet-cts reproduce`. check_reproductions.py holds it to the seeded faults."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from check_reproductions import Builds, run

BUILDS = Builds(Path(os.environ["GRAPHLET_CTS"]), Path(os.environ["CUDA_INCLUDE"]), ["c++"])


def compiled(folder="repro"):
    """Builds the folder's program, checks that it is right on the reference, and gives its text."""
    link = ["repro.cpp", f"-L{BUILDS.right}", "-lcuda", "-o", "repro"]
    subprocess.run([*BUILDS.compile, *link], cwd=folder, check=True)
    assert run(["./repro"], Path(folder), LD_LIBRARY_PATH=str(BUILDS.right)) == (0, "right")
    return Path(folder, "repro.cpp").read_text()


def status_on_broken(cts, defect, folder="repro"):
    """The broken driver exports only cuGetProcAddress, as some layers do."""
    shutil.copy(cts.broken, "libcuda.so.1")
    return run(["./repro"], Path(folder), LD_LIBRARY_PATH=str(Path.cwd()), BREAK=defect)[0]


def reproduce(cts, defect, *options):
    return cts("reproduce", cts.marked, f"--driver={cts.broken}", *options, BREAK=defect)


@pytest.mark.parametrize(
    ("defect", "seen", "status"),
    [
        ("refuses", "Seen: CUDA_ERROR_OUT_OF_MEMORY", 1),
        ("segfault", "Seen: it died of SIGSEGV in cuMemAlloc", -signal.SIGSEGV),
        ("exit", "Seen: it exited with status 0 in cuMemAlloc", 1),
    ],
)
def test_the_program_fails_as_the_cell_did(cts, defect, seen, status):
    done = reproduce(cts, defect)
    assert done.returncode == 0
    assert seen in done.stdout
    assert f"// {seen}" in compiled()
    assert status_on_broken(cts, defect) == status
    assert status_on_broken(cts, "") == 0


@pytest.mark.parametrize(
    ("defect", "seen"), [("sticky", "CUDA_ERROR_ILLEGAL_ADDRESS"), ("hang", "hung in cuMemAlloc")]
)
def test_a_real_device_is_harmed_only_once(cts, defect, seen):
    done = reproduce(cts, defect, "--timeout=2")
    assert done.returncode == 0
    assert seen in done.stdout
    assert Path("went_wrong").read_text() == "!"
    assert "The device faulted or hung" in compiled()
    assert status_on_broken(cts, "") == 0


def test_text_from_the_driver_stays_a_comment(cts):
    done = reproduce(cts, "refuses", "--out=a b")
    assert done.returncode == 0
    assert reproduce(cts, "refuses_oddly_named", "--out=a b").returncode == 0
    assert "PASSED" in compiled("a b").split("#include")[0]


def test_another_file_is_not_replaced(cts):
    Path("repro.cpp").write_text("mine")
    done = reproduce(cts, "refuses", "--out=.")
    assert done.returncode == 2
    assert "repro.cpp would be lost" in done.stderr
    assert Path("repro.cpp").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nonesuch"], "no cell has that name"),
        (["misc.adds_node"], "it passes on"),
        (["misc.risky"], "only with --opt-in"),
        (["misc.foreign"], "kernels other than the suite's own"),
        (["bad.leaks"], "no difference from the reference driver"),
        (["misc.adds_node", "--timeout=0"], "--timeout"),
        (["misc.adds_node", "--out=/dev/null/x"], "/dev/null/x"),
    ],
)
def test_a_refusal_gives_its_reason(cts, arguments, cause):
    done = cts("reproduce", "--driver=reference", *arguments)
    assert done.returncode == 2
    assert cause in done.stderr
    assert not Path("repro/repro.cpp").exists()


def test_a_missing_call_is_named(cts):
    done = cts("reproduce", "misc.adds_node", f"--driver={cts.broken}", BREAK="lacks_a_call")
    assert done.returncode == 2
    assert "cuGraphAddNode is not in the driver" in done.stderr


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("copy.replay/src=device/dst=device/path=runtime", "the CUDA runtime's calls"),
        ("driver.lookup_finds_itself", "calls cuGetProcAddress itself"),
    ],
)
def test_calls_outside_the_tables_are_refused_by_name(cts, cell, cause):
    cts.program = BUILDS.cts
    done = cts("reproduce", cell, "--driver=reference")
    assert done.returncode == 2
    assert cause in done.stderr


@pytest.mark.parametrize("through", [[], ["--bare"]])
def test_a_random_failure_gives_a_program(cts, through):
    done = cts("random", f"--driver={cts.broken}", *through, "--out=repro", BREAK="never_disables")
    assert done.returncode == 1
    assert "cuGraphNodeSetEnabled" in compiled()
    assert status_on_broken(cts, "never_disables") == 1
