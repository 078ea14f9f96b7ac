"""A cell's inputs, and how any library is checked and timed on them."""

import functools
import math
import statistics
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

DEVICE = "cuda"
STACK_BYTES = 256 << 20
SIZES = (4, 8, 16, 32, 64, 128)
WORST_RESIDUAL = 30  # in units of n * eps
SAMPLE = 1021  # matrices checked; a prime, so that they sit in every lane of a block

Record = dict[str, Any]


class Cell(NamedTuple):
    op: str
    dtype: str
    n: int


@functools.lru_cache(maxsize=16)
def make_inputs(cell: Cell) -> tuple[Tensor, ...]:
    """Each matrix to be solved pivots in its own way."""
    op, kind, n = cell.op, getattr(torch, cell.dtype), cell.n
    count = STACK_BYTES // (n * n * kind.itemsize)
    torch.manual_seed(0)
    a, eye = torch.randn(count, n, n, dtype=kind, device=DEVICE), torch.eye(n, device=DEVICE)
    if op in ("solve", "lu_factor", "inv"):
        order = torch.rand(count, n, 1, device=DEVICE).argsort(1).expand(-1, -1, n)
        a = (a + 4 * math.sqrt(n) * eye).gather(1, order)
    elif op == "cholesky":
        a = a @ a.mH + n * eye
    elif op == "eigh":
        a = (a + a.mH).contiguous()
    return (a, torch.randn(count, n, 1, dtype=kind, device=DEVICE)) if op == "solve" else (a,)


def swap_rows(a: Tensor, pivots: Tensor) -> Tensor:
    """Apply LU's interchanges. The last is never a swap, which tells 0-based from 1-based."""
    a, each = a.clone(), torch.arange(len(a), device=a.device)
    rows = (pivots - pivots[:, -1:] + a.shape[1] - 1).long().clamp(0, a.shape[1] - 1)
    for step, other in enumerate(rows.T):
        a[each, step], a[each, other] = a[each, other], a[each, step].clone()
    return a


def residual(cell: Cell, results: Sequence[Tensor]) -> float:
    """The worst relative residual of a sample, in n * eps. Infinite if any entry is not finite."""
    if not all(x.isfinite().all() for x in results):
        return math.inf
    inputs = make_inputs(cell)
    pick = torch.linspace(0, len(inputs[0]) - 1, SAMPLE, device=DEVICE).long()
    wide = torch.promote_types(inputs[0].dtype, torch.float64)
    a, b = inputs[0][pick].to(wide), inputs[-1][pick].to(wide)
    x, y, z = (part[pick].to(wide) for part in [*results, *results, *results][:3])
    eye = torch.eye(cell.n, dtype=wide, device=DEVICE).expand_as(a)
    checks: dict[str, Callable[[], list[tuple[Tensor, Tensor]]]] = {
        "solve": lambda: [(a @ x, b)],
        "lu_factor": lambda: [((x.tril(-1) + eye) @ x.triu(), swap_rows(a, y.real))],
        "inv": lambda: [(a @ x, eye)],
        "cholesky": lambda: [(x.tril() @ x.mH, a)],
        "qr": lambda: [(x @ y, a), (x.mH @ x, eye), (y.triu(), y)],
        "eigh": lambda: [(y * x.real.sort().values[:, None] @ y.mH, a), (y.mH @ y, eye)],
        "svd": lambda: [
            (x * y.real.sort(descending=True).values[:, None] @ z, a),
            (x.mH @ x, eye),
            (z @ z.mH, eye),
        ],
    }
    norm = torch.linalg.matrix_norm
    worst = torch.stack([norm(got - want) / norm(want) for got, want in checks[cell.op]()]).max()
    return float(worst) / (cell.n * torch.finfo(inputs[0].dtype).eps)


def timed(
    cell: Cell,
    call: Callable[[], Any],
    answer: Callable[[], Sequence[Tensor]],
    least: int,
    prepare: Callable[[], Any] = lambda: None,
) -> Record:
    """Check `answer()`, then time `call` at least `least` times, and up to 15 if it is quick."""

    def milliseconds(repeats: int) -> list[float]:
        events = [[torch.cuda.Event(enable_timing=True) for _ in "ab"] for _ in range(repeats)]
        torch.cuda._sleep(2_000_000)  # lets the host queue its launches ahead of the device
        for start, end in events:
            prepare()
            start.record()
            call()
            end.record()
        torch.cuda.synchronize()
        return [start.elapsed_time(end) for start, end in events]

    error = residual(cell, answer())
    if not error < WORST_RESIDUAL:
        return {"error": f"residual of {error:.3g} n*eps"}
    samples = milliseconds(1)
    if (repeats := min(15, max(least, int(10 * least / samples[0])))) > 1:
        samples = milliseconds(repeats)
    median = statistics.median(samples)
    return {
        "ns": median * 1e6 / len(make_inputs(cell)[0]),
        "spread": (max(samples) - min(samples)) / median,
        "residual": error,
    }


def time_matstack(cell: Cell) -> Record:
    import matstack

    options = {"qr": {}, "svd": {"check": False, "full_matrices": False}}.get(
        cell.op, {"check": False}
    )
    call = functools.partial(getattr(matstack, cell.op), *make_inputs(cell), **options)
    return timed(cell, call, lambda: r if isinstance(r := call(), tuple) else [r], 5)
