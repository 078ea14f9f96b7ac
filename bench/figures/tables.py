"""The tables, to two significant digits. A loss is bold."""

import re
import statistics
from collections.abc import Callable, Iterable

from matstack._bench.problems import MORE_OPS, OPS

from ..markdown import Row, table
from .results import (
    DEVICES,
    Cells,
    Results,
    grouped,
    number,
    program_gains,
    specialist_cells,
    speed_up,
    stack_cells,
)

SMALL = 32
TIMES = "\N{MULTIPLICATION SIGN}"


def rounded(value: float) -> str:
    value = float(f"{value:.2g}")
    return f"{value:,.0f}" if value >= 10 else f"{value:#.2g}"


def gain(ratio: float) -> str:
    text = rounded(ratio)
    return f"**{text}**" if number(text) < 1 else text


def span(values: Iterable[float], show: Callable[[float], str] = gain) -> str:
    ordered = sorted(values)
    return "\N{EN DASH}".join(dict.fromkeys(map(show, ordered[:1] + ordered[-1:])))


def mean_and_worst(ratios: list[float]) -> str:
    return f"{gain(statistics.geometric_mean(ratios))} ({gain(min(ratios))})" if ratios else ""


def over(row: Row, numerator: str, denominator: str) -> float:
    return number(row[numerator]) / number(row[denominator])


def _summary(by_device: dict[str, Cells]) -> str:
    found = [function for cells in by_device.values() for function, _, _ in cells]
    functions = list(dict.fromkeys([*OPS, *found]))
    rows = []
    for device, cells in by_device.items():
        for relation, is_small in (("≤", True), (">", False)):
            group = [(f, ratio) for (f, _, n), ratio in cells.items() if (n <= SMALL) == is_small]
            texts = [mean_and_worst([x for f, x in group if f == each]) for each in functions]
            if group:
                rows.append([f"{DEVICES[device]}, n {relation} {SMALL}", *texts])
    return table(["Geometric mean (worst cell)", *functions], rows)


def stacks(results: Results) -> str:
    return _summary({device: stack_cells(results, device) for device in DEVICES})


def specialists(results: Results) -> str:
    return _summary({x: specialist_cells(results, x) for x in results.devices("specialists")})


def programs(results: Results) -> str:
    rows = []
    for device in results.devices("programs"):
        gains = list(program_gains(results, device).values())
        averages = (statistics.geometric_mean(gains), statistics.median(gains))
        rows.append([DEVICES[device], len(gains), *map(gain, averages), span(gains)])
    return table(["", "Programs", "Geometric mean", "Median", "Range"], rows)


def fusion(results: Results) -> str:
    columns = {}
    for device in results.devices("fusion"):
        name, chains = DEVICES[device], results.rows(device, "fusion")
        columns[f"{name}, ns for a member"] = [rounded(number(x["Fused, ns"])) for x in chains]
        peer = "NumPy" if device == "cpu" else "PyTorch"
        rivals = [("over single calls", "Single calls", chains), (f"over {peer}", "Peer", chains)]
        if device == "cpu":
            both = results.rows(device, "fusion", 2)
            rivals.append(("with the gradient, over single calls", "Single calls", both))
            rivals.append(("with the gradient, over PyTorch", "Peer", both))
        for title, rival, rows in rivals:
            columns[f"{name}, {title}"] = [gain(over(x, f"{rival}, ns", "Fused, ns")) for x in rows]
        if device == "cuda":
            floors = (over(x, "Fused, ns", "Floor, ns") for x in chains)
            columns[f"{name}, multiple of the floor"] = list(map(rounded, floors))
    return table(["", *(x["Chain"] for x in chains)], ([k, *v] for k, v in columns.items()))


def _by_stack(results: Results, name: str, label: Callable[[Row], str]) -> str:
    """A row for each device and label, and a column for each function."""
    rows = []
    for device in results.devices(name):
        cells = [row | {"Label": label(row)} for row in results.rows(device, name)]
        functions = list(dict.fromkeys(row["Function"] for row in cells))
        for (text,), group in grouped(cells, "Label").items():
            spans = (span(speed_up(x) for x in group if x["Function"] == f) for f in functions)
            rows.append([f"{DEVICES[device]}, {text}", *spans])
    return table(["", *functions], rows)


def _stack(row: Row) -> str:
    return f"{int(row['Matrices']):,} of {row['n']}{TIMES}{row['n']}"


def calls(results: Results) -> str:
    def label(row: Row) -> str:
        return _stack(row) if int(row["n"]) > SMALL else f"{row['Matrices']} small"

    return _by_stack(results, "calls", label)


def gradients(results: Results) -> str:
    return _by_stack(results, "gradients", _stack)


def functions(results: Results) -> str:
    def text(rows: list[Row]) -> str:
        if ratios := list(filter(None, map(speed_up, rows))):
            return span(ratios) + TIMES
        times = [number(row["matstack, ns"]) for row in rows]
        return f"{span(times, rounded)} ns" if times else ""

    columns = {
        f"{DEVICES[device]}, n = {n}": grouped(rows, "Function")
        for device in results.devices("functions")
        for (n,), rows in grouped(results.rows(device, "functions"), "n").items()
    }
    rows = ([f"`{op}`", *(text(cells[op,]) for cells in columns.values())] for op in MORE_OPS)
    return table(["", *columns], rows)


def ragged(results: Results) -> str:
    rivals = {"Stacks": "uniform stacks", "Padded": "padding", "PyTorch loop": "a loop in PyTorch"}
    rows = []
    for device in results.devices("ragged"):
        cells = grouped(results.rows(device, "ragged"), "Function")
        for rival, title in rivals.items():
            ratios = ([over(x, f"{rival}, ms", "Ragged, ms") for x in v] for v in cells.values())
            rows.append([f"{DEVICES[device]}, over {title}", *map(span, ratios)])
    return table(["", *(function for (function,) in cells)], rows)


def sparse(results: Results) -> str:
    cells = results.rows("cpu", "sparse")
    widths = [title for title in cells[0] if title.isdecimal()]
    rows = (
        [product.replace("'", "ᵀ").replace(" ", "·")]
        + [mean_and_worst([number(row[width]) for row in group]) for width in widths]
        for (product,), group in grouped(cells, "Product").items()
    )
    return table(["Geometric mean (worst cell)", *(f"Width {x}" for x in widths)], rows)


def convolution(results: Results) -> str:
    rows = []
    for device in results.devices("convolution"):
        for (dtype,), cells in grouped(results.rows(device, "convolution"), "Type").items():
            rows.append([f"{DEVICES[device]}, {dtype}", *(gain(speed_up(x)) for x in cells)])
    return table(["", *(f"`{row['Function']}`" for row in cells)], rows)


def sweeps(results: Results) -> str:
    titles = ["Matrices", "Not answered", "Over 30"]
    rows = []
    for device in results.devices("accuracy"):
        routes = {row["Route"]: row for row in results.rows(device, "accuracy")}
        rows.append([DEVICES[device], *(routes["all"][title] for title in titles)])
    return table(["", *titles], rows)


def breaks(results: Results) -> str:
    rows = []
    for device in results.devices("accuracy"):
        listed = re.findall(
            r"^break \d+: (\S+) in (.+?), (\w+), \d+x", results.text(device, "accuracy"), re.M
        )
        for (function,), kinds in grouped(results.rows(device, "accuracy", 2), "Function").items():
            counts = (row[way].split()[0] for row in kinds for way in ("In a stack", "Alone"))
            own = [(float(error), dtype) for error, name, dtype in listed if name == function]
            if own:
                (total,) = {
                    row["Matrices"]
                    for row in results.rows(device, "accuracy", 1)
                    if row["Function"] == function
                }
                count, worst = int(sum(map(number, counts))), max(own)[0]
                dtypes = ", ".join(sorted({dtype for _, dtype in own}))
                shown = rounded(worst) if worst < 1e4 else f"{worst:.1e}"
                rows.append(
                    [DEVICES[device], f"`{function}`", dtypes, f"{count:,} of {total}", shown]
                )
    return table(["", "Function", "Types", "Over 30", "Worst"], rows)
