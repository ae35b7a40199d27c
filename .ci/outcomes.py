"""Prints "passed NAME" or "failed NAME" for each test in a Meson testlog.json.

Only a test that needs a GPU may be skipped: any other skip means that CI lacks a tool.
"""

import json
import sys
from pathlib import Path


def main(log: Path) -> None:
    for line in log.read_text().splitlines():
        test = json.loads(line)
        name, result = test["name"], test["result"]
        if result == "SKIP" and "gpu" in suites(name):
            continue
        print("passed" if result == "OK" else "failed", name, f"({result})")


def suites(name: str) -> list[str]:
    """Meson writes "project:a+b / test", or in newer versions "a+b - project:test"."""
    return name.split()[0].split(":")[-1].split("+")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
