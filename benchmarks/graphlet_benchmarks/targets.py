"""The speed that the library promises, as ratios of median host times within one run."""

from dataclasses import dataclass

from .results import Case, Results

ALLOWANCE_US = 1.0


@dataclass(frozen=True)
class Verdict:
    name: str
    what: str
    case: Case
    ratio: float
    target: float
    speedup: bool = False
    """The ratio is raw over library, and must reach the target. Otherwise it is the inverse."""

    @property
    def met(self) -> bool:
        return self.ratio >= self.target if self.speedup else self.ratio <= self.target

    @property
    def goal(self) -> str:
        return f"at least {self.target:g}x faster" if self.speedup else f"at most {self.target:g}x"


def judge(results: Results) -> list[Verdict]:
    def overhead(name: str, what: str, case: Case, target: float) -> Verdict:
        return Verdict(name, what, case, results[case].library / results[case].best_raw, target)

    def edit_one(nodes: int, target: float) -> Verdict:
        case = Case("update", nodes, changed=1)
        ratio = results[case].host["raw_whole"].median / results[case].library
        what = f"edit one of {nodes:,} nodes and update, against raw edit and cuGraphExecUpdate"
        return Verdict(f"edit_one_{nodes}", what, case, ratio, target, speedup=True)

    def worst_route(target: float) -> Verdict:
        ratio, case = max(
            ((result.library - ALLOWANCE_US) / result.best_raw, case)
            for case, result in results.items()
            if case.route in ("update", "redo") and case.nodes >= 100
        )
        what = "any edit and update of 100 nodes or more, less 1 µs, against the best raw route"
        return Verdict("worst_route", what, case, ratio, target)

    def recapture(name: str, route: str, what: str, target: float) -> Verdict:
        what = f"capture {what}, update and drop the graph: the worst of 100 to 10,000 kernels"
        sizes = (overhead(name, what, Case(route, n, n), target) for n in (100, 1000, 10_000))
        return max(sizes, key=lambda verdict: verdict.ratio)

    def borrowed(verb: str, target: float) -> Verdict:
        name = f"borrowed_{verb}"
        what = f"borrow a model's graph of 1,200 nodes and {verb}"
        return overhead(name, what, Case(name, 1200, 1200, "model"), target)

    return [
        overhead("launch", "launch 100 nodes", Case("launch", 100), 1.05),
        overhead("build", "add 1,000 kernel nodes", Case("build", 1000), 1.5),
        overhead("instantiate", "instantiate 1,000 nodes", Case("instantiate", 1000), 1.1),
        overhead(
            "node_update", "set a scalar argument in an executable", Case("node", 1000, 1), 1.5
        ),
        edit_one(1000, 20),
        edit_one(10_000, 100),
        worst_route(1.5),
        recapture("recapture", "recapture", "raw launches", 1.25),
        recapture("recapture_add", "capture", "with Capture::add", 1.5),
        borrowed("update", 2),
        borrowed("instantiate", 1.3),
    ]
