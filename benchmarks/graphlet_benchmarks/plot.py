"""The geometry of a log-log plot. assets/plot.svg draws it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from .results import Spread


@dataclass
class Series:
    label: str
    colour: str
    times: dict[int, Spread]
    raw: dict[int, Spread]
    """The same on the bare driver, drawn dashed; may be empty."""


class Axis:
    """Maps whole decades that cover `values` onto the pixels from `start` to `end`."""

    def __init__(self, values: Iterable[float], start: float, end: float) -> None:
        exponents = [math.log10(value) for value in values]
        self.low = math.floor(min(exponents))
        self.high = max(math.ceil(max(exponents)), self.low + 1)
        self.start, self.end = start, end

    def __call__(self, value: float) -> float:
        share = (math.log10(value) - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)

    @property
    def ticks(self) -> list[float]:
        return [10**exponent for exponent in range(self.low, self.high + 1)]


class Plot:
    width, height = 660, 380

    def __init__(self, title: str, x_label: str, series: list[Series]) -> None:
        self.title, self.x_label, self.series = title, x_label, series
        lines = [line for one in series for line in (one.times, one.raw)]
        times = [time for line in lines for spread in line.values() for time in spread]
        self.x = Axis((x for line in lines for x in line), 64, self.width - 196)
        self.y = Axis(times, self.height - 48, 40)

    def line(self, times: dict[int, Spread]) -> str:
        """The medians, as SVG points."""
        return self._points((x, time.median) for x, time in times.items())

    def band(self, times: dict[int, Spread]) -> str:
        """The outline of the middle half of the samples, as SVG points."""
        lower = [(x, time.q1) for x, time in times.items()]
        upper = [(x, time.q3) for x, time in times.items()]
        return self._points(lower + upper[::-1])

    def _points(self, points: Iterable[tuple[int, float]]) -> str:
        return " ".join(f"{self.x(x)},{self.y(y)}" for x, y in points)
