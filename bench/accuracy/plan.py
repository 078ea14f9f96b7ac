"""The shapes and counts that reach each route of cpu/tuning.cpp and cuda/tuning.cpp."""

from collections.abc import Iterable
from dataclasses import dataclass, field

DTYPES = ("float32", "float64", "complex64", "complex128")


@dataclass(frozen=True)
class Stack:
    count: int
    rows: int
    columns: int
    only: tuple[str, ...] = ()  # operations, if not all
    kinds: tuple[str, ...] = ()  # if not all
    alone: int | None = None  # how many are also run one at a time, if not the usual few
    dtypes: tuple[str, ...] = DTYPES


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


def _small_targets() -> list[Stack]:
    """More of the kinds of which only a few in a thousand are hard."""
    coupled = ("coupled chain", "coupled blocks", "glued Wilkinson", "glued bidiagonal")
    iterations = ("eig", "eigvals", "eigh", "svd")
    return [
        *(Stack(60_000 // n**2, n, n, iterations, coupled) for n in (4, 5, 6, 8, 12, 24)),
        Stack(5000, 3, 3, ("eig(known)", "eigvals(known)"), ("two tiny roots",)),
        Stack(2000, 2, 2, ("eigh(singular)", "eigvalsh(singular)")),
    ]


def _large_targets() -> list[Stack]:
    """Matrices that are hard only when they are large, and every one of them alone too."""
    eig, svd = ("eig", "eigvals"), ("svd", "pinv", "polar", "lstsq")
    spanning = tuple(f"{name}(spanning)" for name in ("solve", "inv", "det", "slogdet"))
    hessenberg = ("Frank", "fading Hessenberg")
    scaled = ("Gaussian kernel", "stray entries", "coupled chain", "coupled blocks")
    return [
        *(Stack(16, n, n, eig, hessenberg, alone=16) for n in (24, 48, 96)),
        Stack(8, 160, 160, eig, ("Frank",), alone=2),
        Stack(48, 40, 40, (*eig, "eig(known)", "eigvals(known)", "eig(sparse)"), alone=48),
        Stack(10, 100, 100, spanning, alone=10),
        Stack(48, 33, 33, eig, scaled, alone=48),
        *(Stack(3, n, n, svd, ("glued bidiagonal",), alone=0) for n in (105, 210)),
        Stack(2, 429, 429, svd, ("stalling bidiagonal",), alone=0, dtypes=("float64",)),
        Stack(3, 429, 429, ("eigh",), ("glued Wilkinson",), alone=0),
        *(Stack(4, m, n, ("lstsq(long)",)) for m, n in ((5000, 3), (100_000, 2), (300_000, 3))),
        Stack(1, 9_000_000, 1, ("lstsq(long)",), dtypes=("float32",)),
    ]


def cpu_routes(instruction_sets: list[str]) -> list[Route]:
    lanes = [
        *_stacks(175_000 // len(instruction_sets), range(2, 9), [(3, 2), (5, 3), (8, 4)]),
        *_stacks(20_000, [1, 9, 13, 16, 21, 32, 40], [(6, 1), (65, 7), (24, 17)]),
        *_small_targets(),
    ]
    single = _stacks(50_000, [16, 23, 33, 64, 100], [(50, 33), (150, 9)])
    lapack = _stacks(100_000, [33, 70, 200], [(50, 33), (400, 3), (150, 40)])
    own = [
        Route(f"{route}, {isa}", stacks, {"MATSTACK_CPU_ROUTE": route, "MATSTACK_ISA": isa})
        for route, stacks in (("lanes", lanes), ("per_core", single))
        for isa in instruction_sets
    ]
    # Left to itself, the router sends these stacks to lanes and their lone matrices elsewhere.
    routed = [Stack(16, n, n, alone=16) for n in (17, 36)]
    return [
        *own,
        Route("lapack", lapack, {"MATSTACK_CPU_ROUTE": "lapack"}),
        Route("by size and count", [*routed, *_large_targets()]),
    ]


def gpu_routes() -> list[Route]:
    eigh = ("eigh", "eigvalsh")
    stacks = [
        # A thread for each matrix, and then a warp or part of one.
        *_stacks(200_000, range(2, 9), [(3, 2), (5, 3), (8, 4)]),
        *_stacks(60_000, [1, 9, 12, 13, 16, 17, 24, 25, 32], [(6, 1), (65, 7), (24, 17)]),
        Stack(400, 24, 24, ("matmul",)),
        # A warp's registers, and then a block.
        *_stacks(30_000, [33, 36, 40, 44, 48, 49, 64, 65], [(50, 33), (400, 3), (150, 40)]),
        *_stacks(0, [80, 100, 128, 160, 330], [(600, 20)], least=5),
        Stack(140, 49, 49, eigh),
        Stack(300, 120, 120, eigh),
        Stack(140, 65, 65, ("matmul",)),
        Stack(14, 330, 330, ("cholesky", "cholesky_solve", "inv_triangular", "inv", "svd(thin)")),
        # Too few or too large for blocks, so cuBLAS and cuSOLVER.
        *_stacks(0, [100, 330]),
        Stack(100, 50, 50, (*eigh, "eig")),
        Stack(100, 72, 72, eigh),
        Stack(2, 520, 40),
        *_small_targets(),
        *_large_targets(),
    ]
    return [Route("by size and count", stacks)]
