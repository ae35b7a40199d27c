import shutil

import pytest

# Its arguments are: baseline OUT --out FOLDER.
SUITE = """
echo "<$1>"
case $1 in
  merge) exit {merge};;
  baseline) mkdir -p "$4" && touch "$4/h100-580.json";;
  compare) exit {compare};;
esac"""


@pytest.fixture
def report(machine, tmp_path):
    for tool in ["basename", "mkdir", "rm"]:
        (machine.bin / tool).symlink_to(shutil.which(tool))

    def run(baseline, merge=0, compare=0):
        (tmp_path / baseline).touch()
        machine.program("cts", SUITE.format(merge=merge, compare=compare))
        return machine.run("scripts/report-shards", "cts", ".", "out", "one", "two")

    return run


@pytest.mark.parametrize(("merge", "compare"), [(0, 0), (1, 0), (0, 1)])
def test_a_run_is_compared_with_its_own_baseline(machine, report, merge, compare):
    result = report("h100-580.json", merge, compare)
    assert result.returncode == max(merge, compare)
    assert machine.calls("cts")[-1] == "cts compare ./h100-580.json out"
    assert "\n    <compare>\n" in result.stdout


def test_the_baseline_of_another_driver_is_not_used(report):
    result = report("h100-575.json", compare=1)
    assert result.returncode == 0
    assert "no baseline yet" in result.stdout


def test_shards_that_do_not_merge_are_not_compared(machine, report):
    assert report("h100-580.json", merge=2).returncode == 2
    assert machine.calls("cts") == ["cts merge one two --out out"]


def test_a_baselines_folder_that_is_not_there_is_refused(machine):
    machine.program("cts")
    result = machine.run("scripts/report-shards", "cts", "absent", "out", "one")
    assert result.returncode == 2
    assert "no folder absent" in result.stderr
