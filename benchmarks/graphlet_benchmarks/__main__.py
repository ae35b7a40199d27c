"""./run bench: times each way to update a graph, and writes the page and the ratios."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from .cuda_core import add_cuda_core
from .page import write_page
from .results import UnusableError, read_run
from .targets import Verdict, judge


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("--check", action="store_true", help="exit 1 if a target is missed")
    parser.add_argument(
        "--from", dest="saved", type=Path, metavar="JSON", help="report a saved benchmarks.json"
    )
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    return parser.parse_args()


def measure(build: Path, output: Path) -> int:
    """Runs every benchmark. An earlier run's file is replaced only by a complete one."""
    print("Timing; this takes two to three minutes.", file=sys.stderr)
    partial = output.with_suffix(".partial.json")
    command = [str(build / "benchmarks/graphlet-bench"), f"--benchmark_out={partial}"]
    finished = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if finished.returncode == 0:
        add_cuda_core(partial)
        partial.replace(output)
        return 0
    failures = (line for line in finished.stdout.splitlines(True) if "ERROR OCCURRED" in line)
    sys.stderr.writelines(failures)
    if finished.returncode < 0:
        print(f"graphlet-bench was ended by signal {-finished.returncode}", file=sys.stderr)
    return 2 if finished.returncode == 2 else 1


def report(source: Path, folder: Path) -> list[Verdict]:
    run = read_run(source)
    if run.context.get("measured") != "yes":
        raise UnusableError(f"{source} holds no measurement of a GPU")
    verdicts = judge(run.results)
    write_page(run, verdicts, folder)
    ratios = {v.name: {"ratio": v.ratio, "target": v.target, "met": v.met} for v in verdicts}
    (folder / "ratios.json").write_text(json.dumps(ratios, indent=2) + "\n")

    for v in verdicts:
        outcome = "met" if v.met else f"MISSED in {v.case}"
        print(f"{v.name:<21}{v.ratio:>8.2f}x   {v.goal:<22}{outcome}")
    for case, time in run.cuda_core.items():
        ratio = time.median / run.results[case].best_raw
        print(f"{'cuda.core':<21}{ratio:>8.2f}x   {case.route}, {case.nodes:,} kernels")
    print(f"Report: {folder / 'index.html'}")
    return verdicts


def main() -> int:
    arguments = parse_arguments()
    folder = arguments.build / "reports/benchmarks"
    source = arguments.saved or folder / "benchmarks.json"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not arguments.saved and (status := measure(arguments.build, source)):
            return status
        verdicts = report(source, folder)
    except (UnusableError, OSError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 2
    return 1 if arguments.check and not all(verdict.met for verdict in verdicts) else 0


if __name__ == "__main__":
    sys.exit(main())
