"""The shapes and counts that reach each route of cpu/tuning.cpp and cuda/routing_table.cpp."""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Stack:
    count: int
    rows: int
    columns: int
    only: tuple[str, ...] = ()  # operations, if not all


@dataclass(frozen=True)
class Route:
    name: str
    stacks: list[Stack]
    environment: dict[str, str] = field(default_factory=dict)


def _stacks(
    elements: int, squares: Iterable[int], tall: Iterable[tuple[int, int]] = (), least: int = 1
) -> list[Stack]:
    """Stacks that each take about as long, since each has about as many elements."""
    shapes = [(n, n) for n in squares] + [shape for m, n in tall for shape in ((m, n), (n, m))]
    return [Stack(max(least, elements // (m * n + 8)), m, n) for m, n in shapes]


def cpu_routes(instruction_sets: list[str]) -> list[Route]:
    lanes = [
        *_stacks(175_000 // len(instruction_sets), range(2, 9), [(3, 2), (5, 3), (8, 4)]),
        *_stacks(20_000, [1, 9, 13, 16, 21, 32, 40], [(6, 1), (65, 7), (24, 17)]),
    ]
    single = _stacks(50_000, [16, 23, 33, 64, 100], [(50, 33), (150, 9)])
    lapack = _stacks(100_000, [33, 70, 200], [(50, 33), (400, 3), (150, 40)])
    own = [
        Route(f"{route}, {isa}", stacks, {"MATSTACK_CPU_ROUTE": route, "MATSTACK_ISA": isa})
        for route, stacks in (("lanes", lanes), ("single", single))
        for isa in instruction_sets
    ]
    return [*own, Route("lapack", lapack, {"MATSTACK_CPU_ROUTE": "lapack"})]


def gpu_routes() -> list[Route]:
    eigh = ("eigh", "eigvalsh")
    stacks = [
        # A thread for each matrix, and then a warp or part of one.
        *_stacks(200_000, range(2, 9), [(3, 2), (5, 3), (8, 4)]),
        *_stacks(60_000, [1, 9, 12, 13, 16, 17, 24, 25, 32], [(6, 1), (65, 7), (24, 17)]),
        Stack(400, 24, 24, ("matmul",)),
        # A warp's registers, and then a block.
        *_stacks(30_000, [33, 36, 40, 44, 48, 49, 64, 65], [(50, 33), (400, 3), (150, 40)]),
        *_stacks(0, [80, 100, 160, 330], least=5),
        Stack(140, 49, 49, eigh),
        Stack(300, 120, 120, eigh),
        Stack(140, 65, 65, ("matmul",)),
        Stack(14, 330, 330, ("cholesky", "cholesky_solve", "inv_triangular", "inv", "svd(thin)")),
        # Too few or too large for blocks, so cuBLAS and cuSOLVER.
        *_stacks(0, [100, 330]),
        Stack(100, 50, 50, (*eigh, "eig")),
        Stack(100, 72, 72, eigh),
        Stack(2, 520, 40),
    ]
    return [Route("by size and count", stacks)]
