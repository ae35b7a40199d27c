"""A function's control flow, and what one set of its counters says about its lines."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

ENTRY, EXIT = 0, 1


class Place(NamedTuple):
    file: str
    line: int


class Arc(NamedTuple):
    source: int
    target: int
    counted: bool  # The others form a spanning tree, and their counts follow from these.
    fake: bool  # Leaves the function from a call that does not return.
    falls_through: bool


@dataclass(eq=False)
class Function:
    identity: tuple[int, int, int]  # Its number in the object, and two checksums.
    start: tuple[int, int]  # Line and column, which the instances of a template share.
    arcs: list[Arc] = field(default_factory=list)
    places: dict[int, list[Place]] = field(default_factory=dict)  # By block.

    @cached_property
    def counted_arcs(self) -> list[int]:
        return [index for index, arc in enumerate(self.arcs) if arc.counted]

    def arc_counts(self, counters: Sequence[int]) -> list[int]:
        counts = [0] * (len(self.arcs) + 1)
        for index, count in zip(self.counted_arcs, counters, strict=True):
            counts[index] = count
        for index, plus, minus in self._equations:
            counts[index] = sum(counts[i] for i in plus) - sum(counts[i] for i in minus)
        return counts[:-1]

    def places_run(self, counters: Sequence[int]) -> frozenset[Place]:
        blocks: set[int] = set()
        for arc, count in zip(self.arcs, self.arc_counts(counters), strict=True):
            if count > 0:
                blocks.update((arc.source, arc.target))
        return frozenset(place for block in blocks for place in self.places.get(block, ()))

    @cached_property
    def ordinary_places(self) -> set[Place]:
        """The lines that can run without an exception being thrown."""
        return {place for block in self._ordinary_blocks for place in self.places.get(block, ())}

    def branches(self) -> Iterator[tuple[Place, int]]:
        """Each way out of a decision, as its line and arc, less those the compiler made.

        Those are the edge from a call to its cleanup, and the decisions within cleanups. A cleanup
        carries the line of ordinary code, which tells it from the body of a catch.
        """
        for block, exits in self._exits.items():
            if len(exits) > 1 and block in self.places:
                place = self.places[block][-1]
                if block in self._ordinary_blocks or place not in self.ordinary_places:
                    yield from ((place, index) for index in exits)

    @cached_property
    def _exits(self) -> dict[int, list[int]]:
        """The arcs out of each block, other than by an exception."""
        calls = {arc.source for arc in self.arcs if arc.fake and arc.source != ENTRY}
        exits = defaultdict(list)
        for index, arc in enumerate(self.arcs):
            if not arc.fake and (arc.falls_through or arc.source not in calls):
                exits[arc.source].append(index)
        return dict(exits)

    @cached_property
    def _ordinary_blocks(self) -> set[int]:
        reached, pending = set(), [ENTRY]
        while pending:
            block = pending.pop()
            if block not in reached:
                reached.add(block)
                pending += (self.arcs[index].target for index in self._exits.get(block, ()))
        return reached

    @cached_property
    def _equations(self) -> list[tuple[int, list[int], list[int]]]:
        """What enters a block leaves it, so a block with one unknown arc gives that arc's count."""
        arcs = [*self.arcs, Arc(EXIT, ENTRY, counted=False, fake=True, falls_through=False)]
        into, out_of, unknown = defaultdict(list), defaultdict(list), defaultdict(set)
        for index, arc in enumerate(arcs):
            out_of[arc.source].append(index)
            into[arc.target].append(index)
            if not arc.counted:
                unknown[arc.source].add(index)
                unknown[arc.target].add(index)

        equations = []
        pending = list(unknown)
        while pending:
            block = pending.pop()
            if len(unknown[block]) == 1:
                index = unknown[block].pop()
                arc = arcs[index]
                same, other = (out_of, into) if arc.source == block else (into, out_of)
                equations.append((index, other[block], [i for i in same[block] if i != index]))
                neighbour = arc.target if arc.source == block else arc.source
                unknown[neighbour].discard(index)
                pending.append(neighbour)
        return equations
