import os
import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]


class Machine:
    """A copy of the scripts, and a PATH that holds only the basic tools and what a test adds."""

    def __init__(self, folder):
        self.checkout = folder / "a checkout"
        self.bin = folder / "bin"
        self.log = folder / "calls"
        self.cuda = folder / "cuda"
        shutil.copytree(SOURCE / "scripts", self.checkout / "scripts")
        shutil.copy(SOURCE / "run", self.checkout)
        (self.checkout / "regressions").mkdir()
        self.bin.mkdir()
        self.log.touch()
        for tool in ["bash", "cat", "dirname", "env", "grep", "head", "sed", "touch", "uname"]:
            (self.bin / tool).symlink_to(shutil.which(tool))

    def program(self, name, body="", folder=None):
        """Adds a program that logs its arguments, then runs `body`."""
        path = (folder or self.bin) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f'#!/bin/sh\necho "{name} $*" >>"{self.log}"\n{body}\n')
        path.chmod(0o755)

    def toolkit(self, root, version=13000, prefix="."):
        for folder in ["include", "lib"]:
            (root / prefix / folder).mkdir(parents=True)
        (root / prefix / "include/cuda.h").write_text(f"#define CUDA_VERSION {version}\n")
        (root / prefix / "lib/libcudart_static.a").touch()
        self.program("nvcc", folder=root / "bin")

    def calls(self, name):
        return [line for line in self.log.read_text().splitlines() if line.startswith(name + " ")]

    def run(self, script, *arguments, **env):
        return subprocess.run(
            [self.checkout / script, *arguments],
            env={"PATH": os.fspath(self.bin), **env},
            cwd=self.bin.parent,
            capture_output=True,
            text=True,
            timeout=60,
        )


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)
