"""The plots, which shade where matstack loses. A plot's docstring is its text in the page."""

import itertools
import math

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullLocator

from matstack._bench import plot
from matstack._bench.problems import DTYPES, OPS

from .results import (
    DEVICES,
    Cells,
    Results,
    grouped,
    number,
    program_gains,
    specialist_cells,
    stack_cells,
)
from .tables import TIMES, over, rounded

STYLES = {
    dtype: {"color": f"C{index}", "marker": marker, "markersize": 4}
    for index, (dtype, marker) in enumerate(zip(DTYPES, "os^D", strict=True))
}
LOSS = {"color": "red", "alpha": 0.1, "linewidth": 0}


def _tidy(axes: Axes) -> None:
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize="small")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_minor_locator(NullLocator())


def _legend(figure: Figure, styles: dict[str, dict]) -> None:
    lines = [Line2D([], [], linewidth=0, **style) for style in styles.values()]
    figure.legend(lines, list(styles), loc="outside lower center", ncols=4, frameon=False)


def _against_size(by_device: dict[str, Cells], titles: dict[str, str]) -> Figure:
    """A row of panels for each device, and a panel for each function."""
    figure = Figure(figsize=(11, 0.4 + 2.9 * len(by_device)), layout="constrained")
    parts = figure.subfigures(len(by_device), squeeze=False)[:, 0]
    for part, (device, cells) in zip(parts, by_device.items(), strict=True):
        present = dict.fromkeys(function for function, _, _ in cells)
        functions = [f for f in dict.fromkeys([*OPS, *present]) if f in present]
        low, high = min(0.5, 0.8 * min(cells.values())), 1.3 * max(cells.values())
        largest = max(n for _, _, n in cells)
        part.suptitle(f"{DEVICES[device]}: speed-up over {titles[device]}, against n")
        row = part.subplots(ncols=len(functions), sharex=True, sharey=True)
        for axes, function in zip(row, functions, strict=True):
            for dtype, style in STYLES.items():
                points = sorted(
                    (n, x) for (f, t, n), x in cells.items() if (f, t) == (function, dtype)
                )
                axes.plot([n for n, _ in points], [x for _, x in points], linewidth=1, **style)
            axes.axhspan(low, 1, **LOSS)
            axes.set(xscale="log", yscale="log", ylim=(low, high))
            axes.set_title(function, fontsize="medium")
            sizes = [n for n in ((4, 16, 64) if largest > 32 else (4, 8, 16, 32)) if n <= largest]
            axes.set_xticks(sizes, map(str, sizes))
            axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 200 else (1,)))
            axes.yaxis.set_major_formatter("{x:,g}" + TIMES)
            _tidy(axes)
    shown = {dtype for cells in by_device.values() for _, dtype, _ in cells}
    _legend(figure, {dtype: style for dtype, style in STYLES.items() if dtype in shown})
    return figure


def speed(results: Results) -> Figure:
    """The mean speed-up against n, for the README."""
    panels = []
    for device in DEVICES:
        cells = stack_cells(results, device)
        points = [plot.Point(function, n, ratio) for (function, _, n), ratio in cells.items()]
        panels.append((list(results.about().values())[-1]["Hardware"], points))
    return plot.draw(panels)


def stacks(results: Results) -> Figure:
    """The speed-up of every function, type and size over the fastest other library."""
    cells = {x: stack_cells(results, x) for x in DEVICES}
    peers = {"cpu": "NumPy, PyTorch and JAX", "cuda": "PyTorch, JAX and CuPy"}
    return _against_size(cells, {x: f"the fastest of {names}" for x, names in peers.items()})


def specialists(results: Results) -> Figure:
    """The speed-up of every function, type and size over the fastest specialist."""
    titles = {
        "cpu": "the fastest of Eigen, a LAPACK loop and MKL's compact routines",
        "cuda": "the faster of cuSolverDx and MAGMA",
    }
    cells = {x: specialist_cells(results, x) for x in results.devices("specialists")}
    return _against_size(cells, titles)


def programs(results: Results) -> Figure:
    """The speed-up of each whole program."""
    by_device = {x: program_gains(results, x) for x in results.devices("programs")}
    heights = [len(gains) for gains in by_device.values()]
    figure = Figure(figsize=(8, 1.2 + 0.24 * sum(heights)), layout="constrained")
    column = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for axes, (device, gains) in zip(column, by_device.items(), strict=True):
        names = sorted(gains, key=gains.__getitem__)
        axes.barh(names, [gains[name] - 1 for name in names], left=1)
        for name in names:
            axes.text(1.04 * max(1, gains[name]), name, rounded(gains[name]) + TIMES, va="center")
        axes.axvspan(0.8, 1, **LOSS)
        axes.set_title(DEVICES[device], fontsize="medium")
        axes.margins(y=0.02)
    most = max(max(gains.values()) for gains in by_device.values())
    axes.set(xscale="log", xlim=(0.8, 1.4 * most), xlabel="Speed-up of the whole program")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}" + TIMES)
    for axes in column:
        _tidy(axes)
    return figure


def dense(results: Results) -> Figure:
    """The bandwidth of each operation and type, beside a copy's."""
    devices = results.devices("dense")
    figure = Figure(figsize=(9, 5.6), layout="constrained")
    row = figure.subplots(ncols=len(devices), sharex=True, sharey=True, squeeze=False)[0]
    for axes, device in zip(row, devices, strict=True):
        cells = results.rows(device, "dense")
        for (dtype,), group in grouped(cells, "Type").items():
            shares = [100 * over(cell, "matstack, GB/s", "Copy, GB/s") for cell in group]
            axes.plot(shares, [cell["Case"] for cell in group], linewidth=0, **STYLES[dtype])
        axes.axvline(100, color="black", linewidth=1, linestyle="--")
        copy = rounded(max(number(cell["Copy, GB/s"]) for cell in cells))
        axes.set_title(f"{DEVICES[device]}, which copies {copy} GB/s", fontsize="medium")
        axes.set_xlabel("Bandwidth, as a share of a copy's")
        axes.xaxis.set_major_formatter("{x:g}%")
        _tidy(axes)
    row[0].set_xlim(left=0)
    row[0].invert_yaxis()
    _legend(figure, STYLES)
    return figure


def accuracy(results: Results) -> Figure:
    """The worst error of each function, over its measures and types."""
    least, bound, most = 0.1, 30, 1000
    styles = {
        "LAPACK": {"color": "grey", "marker": "x", "markersize": 5},
        "CPU": {"color": "C0", "marker": "o", "markersize": 5},
        "GPU": {"color": "C1", "marker": "D", "markersize": 3},
    }
    worst: dict[str, dict[str, float]] = {}
    for device in results.devices("accuracy"):
        for row, dtype in itertools.product(results.rows(device, "accuracy", 1), DTYPES):
            errors = worst.setdefault(row["Function"], {})
            for name, text in zip((DEVICES[device], "LAPACK"), row[dtype].split("/"), strict=False):
                if text.strip():
                    errors[name] = min(most, max(errors.get(name, least), number(text)))
    figure = Figure(figsize=(10, 7.5), layout="constrained")
    functions, half = list(worst), math.ceil(len(worst) / 2)
    for axes, part in zip(
        figure.subplots(ncols=2), (functions[:half], functions[half:]), strict=True
    ):
        for name, style in styles.items():
            axes.plot([worst[f].get(name, math.nan) for f in part], part, linewidth=0, **style)
        axes.axvspan(bound, 1.5 * most, **LOSS)
        axes.set(xscale="log", xlim=(least / 1.5, 1.5 * most), ylim=(half, -1))
        axes.set_xticks([least, 1, 10, bound, most], ["≤ 0.1", "1", "10", "30", "≥ 1,000"])
        axes.set_xlabel("Worst error, in n·eps")
        _tidy(axes)
    _legend(figure, styles)
    return figure
