"""The command line behind `./run coverage`."""

import argparse
import os
import re
import sys
from pathlib import Path

from . import CoverageError
from .collect import collect
from .listing import read_listings
from .profile import Profile, load, merge, save
from .report import DATA_FILE, Threshold, describe_line, describe_totals, write_report

THRESHOLD = Threshold(lines=98, branches=90)

USAGE = """./run coverage [--check] [OPTIONS]           collect, then render
       ./run coverage collect [--out FILE] [OPTIONS]
       ./run coverage render [--check] FILE...      merge collected files, and write the pages
       ./run coverage FILE:LINE                     the filter for the cells that reach a line"""

EXAMPLES = """OPTIONS are those of graphlet-cts run, such as --driver, --filter and --shard.

examples:
  ./run coverage --driver reference --check
  ./run coverage collect --driver cuda --shard 2/4 --out shard-2.json.gz
  ./run coverage render shard-*.json.gz
  ./run coverage lib/src/driver.cpp:40"""


def parse(arguments: list[str]) -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        prog="./run coverage",
        usage=USAGE,
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    for folder in ["--root", "--build", "--reports"]:  # ./run passes these.
        parser.add_argument(folder, type=Path, required=True, help=argparse.SUPPRESS)
    limits = f"{THRESHOLD.lines}%% of lines or {THRESHOLD.branches}%% of branches"
    parser.add_argument("--check", action="store_true", help=f"exit 1 below {limits}")
    parser.add_argument("--out", type=Path, metavar="FILE", help="where collect writes")
    parser.add_argument("--no-unit-tests", action="store_true", help="count the cells alone")
    settings, rest = parser.parse_known_args(arguments)

    settings.command = rest.pop(0) if rest and not rest[0].startswith("-") else ""
    if settings.out and settings.command != "collect":
        parser.error("--out belongs to collect")
    if settings.check and settings.command not in ("", "render"):
        parser.error("--check needs the pages: use it with render")
    if settings.command == "render" and not rest:
        parser.error("render needs the files that collect wrote")
    if not re.fullmatch(r"|collect|render|.+:\d+", settings.command):
        parser.error(f"'{settings.command}' is not collect, render or FILE:LINE")
    return settings, rest


def render(profile: Profile, root: Path, folder: Path, check: bool) -> list[str]:
    listings = read_listings(profile, root)
    write_report(profile, listings, root, folder)
    print(*profile.runs, describe_totals(listings), folder / "index.html", sep="\n")
    return profile.problems + (THRESHOLD.misses(listings) if check else [])


def perform(settings: argparse.Namespace, rest: list[str]) -> list[str]:
    """Returns what is red."""
    root, folder = settings.root.resolve(), settings.reports / "coverage"
    if ":" in settings.command:
        if not (folder / DATA_FILE).exists():
            raise CoverageError(f"there is no report in {folder} yet: ./run coverage writes one")
        file, number = settings.command.rsplit(":", 1)
        if Path(file).exists():
            file = os.path.relpath(Path(file).resolve(), root)
        profile = load(folder / DATA_FILE)
        print(describe_line(profile, read_listings(profile, root), file, int(number)))
        return []
    if settings.command == "render":
        profile = merge({path.resolve(): load(path) for path in map(Path, rest)})
        return render(profile, root, folder, settings.check)

    profile = collect(root, settings.build.resolve(), rest, not settings.no_unit_tests)
    if settings.command == "":
        return render(profile, root, folder, settings.check)
    out = settings.out or settings.reports / DATA_FILE
    save(profile, out)
    print(*profile.runs, out, sep="\n")
    return profile.runs[0].problems


def main(arguments: list[str]) -> int:
    try:
        red = perform(*parse(arguments))
    except (CoverageError, OSError) as error:
        print(f"coverage: {error}", file=sys.stderr)
        return 2
    for problem in red:
        print(f"coverage: {problem}", file=sys.stderr)
    return 1 if red else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
