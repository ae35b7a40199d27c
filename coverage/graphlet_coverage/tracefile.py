"""Has lcov write the tracefile, and holds the pages to lcov's totals."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from . import CoverageError
from .listing import Listing, Ratio, branch_ratio, line_ratio


def write_tracefile(listings: list[Listing], root: Path, path: Path) -> None:
    records = path.with_name("records.info")
    records.write_text("".join(f"{row}\n" for listing in listings for row in _rows(listing, root)))
    _lcov("--add-tracefile", records, "--output-file", path)
    records.unlink()

    ours, theirs = (line_ratio(listings), branch_ratio(listings)), summary(path)
    if ours != theirs:
        raise CoverageError(f"lcov counts {theirs!r} where the pages count {ours!r}")


def summary(path: Path) -> tuple[Ratio, Ratio]:
    """Lines and branches, as `lcov --summary` gives them."""
    text = _lcov("--summary", path)

    def ratio(unit: str) -> Ratio:
        found = re.search(rf"\((\d+) of (\d+) {unit}", text)
        return Ratio(int(found[1]), int(found[2])) if found else Ratio(0, 0)

    return ratio("line"), ratio("branch")


def _rows(listing: Listing, root: Path) -> Iterator[str]:
    if not listing.lines:
        return
    yield "TN:"
    yield f"SF:{root / listing.path}"
    for number, line in sorted(listing.lines.items()):
        yield f"DA:{number},{line.count}"
        for index, taken in enumerate(line.branches):
            yield f"BRDA:{number},0,{index},{taken if line.count else '-'}"
    yield "end_of_record"


def _lcov(*arguments: str | Path) -> str:
    version = subprocess.run(["lcov", "--version"], capture_output=True, text=True, check=False)
    prefix = "lcov_" if "version 1." in version.stdout else ""
    settings = ["--rc", f"{prefix}branch_coverage=1", "--rc", f"{prefix}function_coverage=0"]
    command: list[str | Path] = ["lcov", *settings, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise CoverageError(f"lcov failed: {result.stderr.strip()}")
    return result.stdout + result.stderr
