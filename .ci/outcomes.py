"""Prints "passed NAME", "skipped NAME" or "failed NAME" for each test in a Meson testlog.json."""

import json
import sys
from pathlib import Path

OUTCOMES = {"OK": "passed", "SKIP": "skipped"}

if __name__ == "__main__":
    for test in map(json.loads, Path(sys.argv[1]).read_text().splitlines()):
        print(OUTCOMES.get(test["result"], "failed"), test["name"])
