"""Where one way of working overtakes another."""

import math
from itertools import pairwise

from .results import Case, Results


def whole_update_pays_from(results: Results, work: str, nodes: int) -> float | None:
    """The share of a chain's nodes that must change before raw cuGraphExecUpdate beats raw node
    updates, interpolated between the shares that were timed. None if it never does."""
    savings = sorted(
        (case.changed, result.host["raw_patch"].median - result.host["raw_whole"].median)
        for case, result in results.items()
        if case == Case("update", nodes, case.changed, work)
    )
    if savings[0][1] >= 0:
        return savings[0][0] / nodes
    for (few, loss), (many, gain) in pairwise(savings):
        if gain >= 0:
            return (few + (many - few) * -loss / (gain - loss)) / nodes
    return None


def launches_to_pay_back(results: Results, work: str, nodes: int) -> int | None:
    """After how many launches, each waited for, building and instantiating a chain through the
    library has cost less than stream launches. None if it never has."""
    first = results[Case("build", nodes, 0, work)].finished["library"].median
    replay = results[Case("launch", nodes, 0, work)].finished["library"].median
    stream = results[Case("stream", nodes, nodes, work)].finished["raw"].median
    if first <= stream:
        return 1
    return 1 + math.ceil((first - stream) / (stream - replay)) if replay < stream else None
