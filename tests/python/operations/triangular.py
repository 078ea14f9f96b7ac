import numpy as np

from operations.operation import Operation
from support.checks import assert_inverts, assert_solves, triangle, widen
from support.matrices import INVERTIBLE


def as_read(a, upper, unit_diagonal):
    return np.where(np.eye(a.shape[-1]) * unit_diagonal, 1, triangle(a, upper))


def judge_solve_triangular(x, a, b, upper, left=True, unit_diagonal=False):
    a = widen(as_read(a, upper, unit_diagonal))
    assert_solves(*((a, x, b) if left else (a.mT, x.mT, b.mT)))


def judge_inv_triangular(x, a, upper, unit_diagonal=False):
    assert_inverts(as_read(a, upper, unit_diagonal), x)
    assert np.array_equal(x, as_read(x, upper, unit_diagonal))


def entry(function, judge, variant="", **options):
    def make(source):
        a = source.triangular(options["upper"])
        if function == "inv_triangular":
            return (a,)
        b = source.right_hand_side()
        return a, b if options.get("left", True) else b.mT.copy()

    unit = options.get("unit_diagonal", False)
    return Operation(
        function,
        make,
        judge,
        variant=variant,
        options=options,
        kinds=("plain", "zero-line") if unit else INVERTIBLE,
        triangles=1,
        minor=bool(variant),
        pivots_on=None if unit else 0,
    )


OPERATIONS = [
    entry("solve_triangular", judge_solve_triangular, upper=False),
    entry("solve_triangular", judge_solve_triangular, "upper-unit", upper=True, unit_diagonal=True),
    entry("solve_triangular", judge_solve_triangular, "right", upper=False, left=False),
    entry("inv_triangular", judge_inv_triangular, upper=True),
    entry("inv_triangular", judge_inv_triangular, "lower-unit", upper=False, unit_diagonal=True),
]
