"""Draws the speed-up over the fastest peer against the matrices' size."""

import itertools
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from matstack._bench.problems import MORE_OPS, OPS


class Point(NamedTuple):
    op: str
    n: int
    speedup: float


def draw(panels: Sequence[tuple[str, Sequence[Point]]]) -> Figure:
    """A panel for each title. The types of one operation and size become their geometric mean."""
    figure = Figure(figsize=(1.5 + 4.5 * len(panels), 4.2), layout="constrained")
    row = figure.subplots(ncols=len(panels), squeeze=False)[0]
    for axes, (title, points) in zip(row, panels, strict=True):
        axes.set_title(title, fontsize="medium")
        _draw_panel(axes, points)
    row[0].set_ylabel("Speed-up over the fastest other library")
    lines, ops = row[0].get_legend_handles_labels()
    figure.legend(lines, ops, loc="outside right center", frameon=False)
    return figure


def _draw_panel(axes: Axes, points: Sequence[Point]) -> None:
    for index, (op, marker) in enumerate(zip(OPS + MORE_OPS, itertools.cycle("osD^vPX"))):
        speedups: dict[int, list[float]] = {}
        for point in sorted(point for point in points if point.op == op):
            speedups.setdefault(point.n, []).append(point.speedup)
        if speedups:
            means = [statistics.geometric_mean(each) for each in speedups.values()]
            axes.plot(list(speedups), means, marker=marker, color=f"C{index}", label=op)
    axes.axhline(1, color="black", linewidth=1, linestyle="--")
    axes.set(xscale="log", yscale="log", xlabel="n, in a stack of n by n matrices")
    sizes = sorted({point.n for point in points})
    axes.set_xticks(sizes, [str(n) for n in sizes])
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:g}\N{MULTIPLICATION SIGN}")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_minor_locator(NullLocator())
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
