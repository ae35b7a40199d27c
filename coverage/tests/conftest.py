import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

from graphlet_coverage.journal import Recording  # noqa: E402
from graphlet_coverage.measure import measure, read_build  # noqa: E402
from graphlet_coverage.profile import Run, from_bits  # noqa: E402


class Sample:
    """The program in sample/, built with the hook."""

    def __init__(self, root):
        self.root, self.build = root, root / "build"
        shutil.copytree(HERE / "sample", root)
        shutil.copy(HERE.parent / "hook.cpp", root)
        self.build.mkdir()
        flags = ["-std=c++20", "--coverage", r"-fprofile-filter-files=lib\.[ch]pp"]
        (root / "all.cpp").write_text('#include "hook.cpp"\n#include "tests.cpp"\n')
        self.compile(*flags, "-c", "../lib.cpp", "../all.cpp")
        self.compile(*flags, "lib.o", "all.o", "-lgtest", "-pthread", "-o", "tests")
        outputs = [{"output": "lib.o"}, {"output": "all.o"}]
        (self.build / "compile_commands.json").write_text(json.dumps(outputs))

    def compile(self, *arguments):
        subprocess.run(["g++", *arguments], cwd=self.build, check=True)

    def journal(self, folder, gtest_filter):
        folder.mkdir(exist_ok=True)
        before = set(folder.glob("*.journal"))
        subprocess.run(
            [self.build / "tests", f"--gtest_filter={gtest_filter}"],
            env=os.environ | {"GRAPHLET_COVERAGE_DIR": str(folder)},
        )
        (journal,) = set(folder.glob("*.journal")) - before
        return journal

    def measure(self, *journals, unit=None, shard=(1, 1)):
        recording = Recording(read_build(self.build))
        for journal in journals:
            recording.read(journal)
        if unit:
            recording.read(unit, "unit ")
        run = Run("a <test> driver", [], list(shard), bool(unit), recording.problems)
        return measure(recording, self.root, [run])

    def place(self, word):
        """The file and number of the line whose comment starts with `word`."""
        for file in ["lib.cpp", "lib.hpp"]:
            for number, text in enumerate((self.root / file).read_text().splitlines(), 1):
                if f"// {word}" in text:
                    return file, number
        raise LookupError(word)

    def line(self, profile, word):
        file, number = self.place(word)
        return profile.files[file].lines[number]

    def tests(self, profile, word):
        return [profile.tests[index] for index in from_bits(self.line(profile, word).tests)]


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    return Sample(tmp_path_factory.mktemp("sample") / "root")


@pytest.fixture(scope="session")
def profile(sample, tmp_path_factory):
    """Every test but the one that crashes."""
    folder = tmp_path_factory.mktemp("journals")
    cells = sample.journal(folder, "cells.*-*crash")
    return sample.measure(cells, unit=sample.journal(folder, "Sum.*"))
