#!/usr/bin/env python3
"""Writes the table that opens docs/driver-defects.md, from the page's entries and the baselines.

table.py GRAPHLET_CTS [--check]

With --check it changes nothing, and fails if the table is out of date.
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
import tempfile
from fnmatch import filter as matching
from pathlib import Path

DEFECTS = Path(__file__).resolve().parent
PAGE = DEFECTS.parents[1] / "docs/driver-defects.md"
TABLE = re.compile(r"^\| defect \|.*\n(\|.*\n)+", re.MULTILINE)


def read_baseline(cts: str, path: Path) -> tuple[str, dict[str, str]]:
    """Its release, and the outcome of each cell. `merge` makes a difference whole."""
    with tempfile.TemporaryDirectory() as folder:
        merged = subprocess.run([cts, "merge", path, "--out", folder], stdout=subprocess.DEVNULL)
        if merged.returncode > 1:
            sys.exit(f"cannot read {path}")
        results = json.loads(Path(folder, "results.json").read_text())
    return results["driver"]["release"], {c["name"]: c["outcome"] for c in results["cells"]}


def verdict(globs: list[str], outcomes: dict[str, str]) -> str:
    seen = {outcomes[name] for glob in globs for name in matching(outcomes, glob)} - {"skip"}
    if seen - {"pass", "unexpected-pass"}:
        return "**fails**"
    return "passes" if seen else "not run"


def table(page: str, baselines: dict[str, dict[str, str]]) -> str:
    releases = sorted(baselines, key=lambda release: [int(n) for n in release.split(".")])
    rows = [["defect", "program", *releases]]
    linked = set()
    for title, entry in re.findall(
        r"^### ([^\n]*)\n(.*?)(?=^#|\Z)", page, re.MULTILINE | re.DOTALL
    ):
        anchor = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
        cells, _, rest = entry.partition("Program")
        globs = re.findall(r"`([^`]+)`", cells)
        programs = re.findall(r"\]\(\.\./conformance/defects/(\w+\.cpp)\)", rest)
        if not globs or not programs:
            sys.exit(f'the entry "{title}" must name its cells, and then its program')
        linked.update(programs)
        links = ", ".join(f"[{name}](../conformance/defects/{name})" for name in programs)
        verdicts = [verdict(globs, baselines[release]) for release in releases]
        rows.append([f"[{title}](#{anchor})", links, *verdicts])
    if strays := linked ^ {path.name for path in DEFECTS.glob("*.cpp")}:
        sys.exit(f"these programs lack an entry or a file: {', '.join(sorted(strays))}")
    lines = [f"| {' | '.join(row)} |\n" for row in rows]
    return "".join([lines[0], "|---" * len(rows[0]) + "|\n", *lines[1:]])


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[2:] not in ([], ["--check"]):
        sys.exit(__doc__)
    paths = sorted((DEFECTS.parent / "baselines").glob("*.json"))
    page = PAGE.read_text()
    rows = table(page, dict(read_baseline(sys.argv[1], path) for path in paths))
    current = TABLE.sub(lambda _: rows, page, count=1)
    if not sys.argv[2:]:
        PAGE.write_text(current)
    elif current != page:
        sys.exit(f"{PAGE} is out of date: run {__file__} {sys.argv[1]}")


if __name__ == "__main__":
    main()
