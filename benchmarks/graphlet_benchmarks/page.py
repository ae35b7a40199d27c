"""Writes index.html, and its first plot as a file of its own."""

from pathlib import Path

import jinja2

from .crossovers import launches_to_pay_back, whole_update_pays_from
from .plot import Plot, Series
from .results import Case, Results, Run, Spread
from .targets import Verdict

# Okabe and Ito's palette, which people with any colour blindness can tell apart.
ROUTES = {
    "stream": ("no graph", "#777777"),
    "rebuild": ("instantiate again", "#d55e00"),
    "capture": ("capture again, update", "#e69f00"),
    "whole": ("edit, whole update", "#cc79a7"),
    "device": ("update from a kernel", "#56b4e9"),
    "update": ("edit, exec.update(graph)", "#0072b2"),
    "node": ("node update", "#009e73"),
}
CLOCKS = {"host": "host time", "finished": "until the next launch has finished"}


def duration(microseconds: float) -> str:
    """Three significant digits, with a unit."""
    value = float(f"{microseconds:.3g}")
    for unit, size in (("s", 1e6), ("ms", 1e3), ("µs", 1.0)):
        if value >= size:
            return f"{value / size:g} {unit}"
    return f"{value * 1e3:g} ns"


def times_of(results: Results, cases: dict[int, Case], clock: str, who: str) -> dict[int, Spread]:
    by_contender = {x: getattr(results[case], clock) for x, case in cases.items()}
    return {x: times[who] for x, times in by_contender.items() if who in times}


def routes_by_size(results: Results, clock: str, change_all: bool) -> Plot:
    series = []
    for route, (label, colour) in ROUTES.items():
        redoes_all = change_all or route in ("stream", "rebuild", "capture")
        cases = {n: Case(route, n, n if redoes_all else 1) for n in results.sizes(route)}
        library, raw = (times_of(results, cases, clock, who) for who in ("library", "raw"))
        series.append(Series(label, colour, library, raw))
    title = f"{'Every node' if change_all else 'One node'} changes: {CLOCKS[clock]}"
    return Plot(title, "kernels in a chain", series)


def update_by_changes(results: Results, work: str, nodes: int) -> Plot:
    cases = {c.changed: c for c in results if c == Case("update", nodes, c.changed, work)}
    library, patch, whole = (
        times_of(results, cases, "host", who) for who in ("library", "raw_patch", "raw_whole")
    )
    series = [
        Series(*ROUTES["whole"], {}, whole),
        Series("edit, node updates", ROUTES["node"][1], {}, patch),
        Series(*ROUTES["update"], library, {}),
    ]
    return Plot(f"A chain of {nodes:,} {work} nodes: host time", "nodes changed", series)


def write_page(run: Run, verdicts: list[Verdict], folder: Path) -> None:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("assets")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(duration=duration, count="{:,}".format)
    results = run.results
    works = list(dict.fromkeys(case.work for case in results if case.route == "update"))
    sizes = [nodes for nodes in results.sizes("update") if nodes >= 100]
    route_plots = [
        routes_by_size(results, clock, all_) for clock in CLOCKS for all_ in (False, True)
    ]

    page = templates.get_template("index.html").render(
        context=run.context,
        results=results,
        cuda_core_version=run.cuda_core_version,
        cuda_core=[(case, results[case], time) for case, time in run.cuda_core.items()],
        verdicts=verdicts,
        route_plots=route_plots,
        change_plots=[update_by_changes(results, work, 1000) for work in works],
        sizes=sizes,
        crossovers={w: [whole_update_pays_from(results, w, n) for n in sizes] for w in works},
        paybacks={
            case: launches_to_pay_back(results, case.work, case.nodes)
            for case in results
            if case.route == "build"
        },
    )
    (folder / "index.html").write_text(page, encoding="utf-8")
    picture = templates.get_template("plot.svg").render(plot=route_plots[0])
    (folder / "routes.svg").write_text(picture + "\n", encoding="utf-8")
