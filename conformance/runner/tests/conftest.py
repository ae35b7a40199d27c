"""Runs the sample suite's graphlet-cts in a scratch folder. Meson gives the paths."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest


def refused(done, *causes):
    assert done.returncode == 2, done.stdout
    for cause in causes:
        assert cause in done.stderr


def edited(source, target, change):
    """Writes a copy of a results file in which `change` has had each cell."""
    results = json.loads(Path(source).read_text())
    for cell in results["cells"]:
        change(cell)
    Path(target).write_text(json.dumps(results))
    return results


class Cts:
    program = os.environ["SAMPLE_CTS"]
    broken = os.environ["BROKEN_DRIVER"]
    good = "--filter=-bad.*:worn.*"
    marked = "copy.moves/src=pool/dst=vmm/path=clone"

    def __call__(self, *arguments, **environment):
        return subprocess.run(
            [self.program, *arguments],
            env=os.environ | environment,
            capture_output=True,
            text=True,
            timeout=60,
        )

    def run(self, *arguments, defect=None, out="out", release=None, **environment):
        """Gives the process, with the fields `results`, `cells` and `red` from its results.json."""
        driver = self.broken if defect else "reference"
        if release:
            driver = shutil.copy(self.broken, f"./libcuda.so.{release}")
        done = self(
            "run",
            f"--driver={driver}",
            f"--out={out}",
            *arguments,
            BREAK=defect or "",
            **environment,
        )
        return self.read(done, out)

    def read(self, done, out="out"):
        path = Path(out, "results.json")
        done.results = json.loads(path.read_text()) if path.exists() else {"cells": []}
        done.cells = {cell["name"]: cell for cell in done.results["cells"]}
        done.red = {
            name: cell["outcome"]
            for name, cell in done.cells.items()
            if cell["outcome"] not in ("pass", "skip", "known-failure")
        }
        return done


@pytest.fixture
def cts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GRAPHLET_REQUIRE_GPU", raising=False)
    return Cts()
