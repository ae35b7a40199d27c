"""What a profile is turned into: the report's folder, and answers in the terminal."""

import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from . import CoverageError
from .filters import globs_for
from .listing import Listing, branch_ratio, line_ratio
from .pages import write_pages
from .profile import Profile, from_bits, is_cell, save
from .tracefile import write_tracefile

DATA_FILE = "coverage.json.gz"


@dataclass(frozen=True)
class Threshold:
    lines: int
    branches: int

    def misses(self, listings: list[Listing]) -> list[str]:
        figures = [
            ("lines", line_ratio(listings), self.lines),
            ("branches", branch_ratio(listings), self.branches),
        ]
        return [
            f"{ratio} of {what} is below the threshold of {least}%"
            for what, ratio, least in figures
            if 100 * ratio.hit < least * ratio.total
        ]


def write_report(profile: Profile, listings: list[Listing], root: Path, folder: Path) -> None:
    """Replaces `folder` only once the new report is whole."""
    partial = folder.with_name(folder.name + ".partial")
    shutil.rmtree(partial, ignore_errors=True)
    save(profile, partial / DATA_FILE)
    write_tracefile(listings, root, partial / "lcov.info")
    write_pages(profile, listings, partial)
    shutil.rmtree(folder, ignore_errors=True)
    partial.rename(folder)


def describe_totals(listings: list[Listing]) -> str:
    lines, branches = line_ratio(listings), branch_ratio(listings)
    return (
        f"Lines: {lines} ({lines.hit} of {lines.total}). "
        f"Branches: {branches} ({branches.hit} of {branches.total})."
    )


def describe_line(profile: Profile, listings: list[Listing], file: str, number: int) -> str:
    """Which tests reach a line, ending in the command that runs those that are cells."""
    found = [each for each in listings if f"/{each.path}".endswith(f"/{file}")]
    if len(found) != 1:
        names = ", ".join(each.path for each in found or listings)
        raise CoverageError(f"{file} must name one of these files: {names}")
    place = f"{found[0].path}:{number}"
    if (line := found[0].lines.get(number)) is None:
        raise CoverageError(f"{place} holds no code that is counted")

    tests = [profile.tests[index] for index in from_bits(line.tests)]
    units = [f"  {test}" for test in tests if not is_cell(test)]
    rows = [f"{place}: cells {len(tests) - len(units)}, unit tests {len(units)}", *units[:20]]
    if len(units) > 20:
        rows.append(f"  and {len(units) - 20} more")
    if globs := globs_for(profile.tests, line.tests):
        # Linux limits the length of one argument.
        chunks = (":".join(globs[at : at + 500]) for at in range(0, len(globs), 500))
        rows.append("./run conformance" + "".join(f" --filter {shlex.quote(c)}" for c in chunks))
    return "\n".join(rows)
