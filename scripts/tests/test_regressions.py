import shutil
import subprocess

import pytest
from conftest import SOURCE

URL = "https://example.org/bugs/1"


def new(machine, *arguments):
    return machine.run("run", "new-regression", *arguments)


def test_a_new_case_opens_with_its_link_and_says_how_to_run_it(machine):
    result = new(machine, "lost_edge", URL)
    assert "./run conformance --filter regression.lost_edge" in result.stdout
    assert URL in (machine.checkout / "regressions/lost_edge.cpp").read_text().splitlines()[0]


@pytest.mark.parametrize("name", ["", "1st", "a-b", "a b", "../a", "a.cpp", "é", "a\nb", "a\n"])
def test_a_name_must_be_an_identifier(machine, name):
    result = new(machine, name, URL)
    assert result.returncode == 2
    assert "not an identifier" in result.stderr
    assert list(machine.checkout.rglob("*.cpp")) == []


@pytest.mark.parametrize("arguments", [[], ["a"], ["a", " "], ["a", URL, "b"]])
def test_a_link_is_required(machine, arguments):
    assert new(machine, *arguments).returncode == 2
    assert list(machine.checkout.rglob("*.cpp")) == []


def test_nothing_is_overwritten(machine):
    file = machine.checkout / "regressions/mine.cpp"
    file.write_text("my work")
    result = new(machine, "mine", URL)
    assert (result.returncode, file.read_text()) == (2, "my work")
    assert "exists" in result.stderr


@pytest.mark.parametrize(
    ("url", "link"),
    [
        (URL + "?a=1&b=%20#c", None),
        (URL + "/\"'*/$(date)`date`é", None),
        (URL + "???/\\", None),
        (URL + "\r\n#error\t", URL + "%0D%0A#error%09"),
    ],
)
def test_any_link_stays_text(machine, tmp_path, url, link):
    for header in ["graphlet/graphlet.hpp", "harness/regression.hpp"]:
        (tmp_path / header).parent.mkdir()
        (tmp_path / header).touch()
    (tmp_path / header).write_text(
        """extern "C" int puts(const char*);
        #define REGRESSION(name, link) int main() { puts(link); } void body()
        #define FAIL() (void)sizeof(0); struct { void operator<<(const char*) {} } out; out"""
    )
    new(machine, "a", url)
    source = machine.checkout / "regressions/a.cpp"
    flags = ["-std=c++20", "-Wall", "-Werror", "-I", tmp_path]
    subprocess.run(["g++", *flags, source, "-o", tmp_path / "a"], check=True)
    assert subprocess.check_output(tmp_path / "a").decode() == (link or url) + "\n"


@pytest.mark.parametrize("stray", ["b.cpp", "b.cu", "a.cc", "a.CPP", "old/a.cpp"])
def test_a_file_that_is_not_built_is_red(machine, stray):
    folder = machine.checkout / "regressions"
    (folder / "old").mkdir()
    for name in ["a.cpp", "a.cu", "README.md"]:
        (folder / name).touch()
    machine.program("cts", "echo regression.a; echo regression.bb")
    assert machine.run("scripts/check-regressions", "cts", folder).returncode == 0
    (folder / stray).touch()
    result = machine.run("scripts/check-regressions", "cts", folder)
    assert result.returncode == 1
    assert result.stdout.startswith(stray)


def test_cases_come_and_go_in_an_existing_build(machine, tmp_path):
    mine, theirs, build = tmp_path / "mine", machine.checkout, tmp_path / "build"

    def call(*command, cwd=tmp_path):
        subprocess.run(command, cwd=cwd, check=True)

    def commit():
        call("git", "add", ".", cwd=theirs)
        call("git", "-c", "user.name=a", "-c", "user.email=a@b", "commit", "-m.", cwd=theirs)

    def cases_after_a_build():
        call("ninja", "-C", build)
        return (build / "names").read_text().split()[-1]

    shutil.copy(SOURCE / "regressions/meson.build", theirs / "regressions")
    (theirs / "meson.build").write_text(
        """project('p')
        fs = import('fs')
        subdir('regressions')
        configure_file(output: 'names', configuration: {'NAMES': ','.join(regression_names)})"""
    )
    (theirs / "regressions/a.cpp").touch()
    call("git", "init", theirs)
    commit()
    call("git", "clone", theirs, mine)
    call("meson", "setup", build, mine)
    assert cases_after_a_build() == "a"

    (theirs / "regressions/a.cpp").rename(theirs / "regressions/b.cpp")
    commit()
    call("git", "pull", cwd=mine)
    assert cases_after_a_build() == "b"

    call(mine / "run", "new-regression", "c", URL)
    assert cases_after_a_build() == "b,c"
