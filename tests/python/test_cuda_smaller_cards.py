"""With less shared memory our kernels end sooner, and the vendor's routines must take over."""

import pytest

from support.processes import run_python

pytestmark = pytest.mark.cuda

KIB = 1024
# The first orders that do not fit, with enough matrices that a larger card would keep them.
CASES = {
    "sm_75": (
        64 * KIB,
        [
            ("svd", "float64", 8, 183),
            ("pinv", "float64", 8, 183),
            ("pinv", "complex128", 9, 28),
            ("polar", "complex128", 9, 32),
            ("eigh", "complex128", 210, 81),
            ("eigh-generalised", "complex128", 3, 44),
            ("qr", "float64", 3, 221),
            ("cholesky", "float64", 3, 233),
            ("solve", "float64", 3, 221),
            ("inv", "float64", 3, 209),
            ("lu_factor", "float64", 3, 230),
            ("solve_triangular", "float64", 9, 429),
        ],
    ),
    "sm_86": (99 * KIB, [("svd", "float64", 12, 286), ("svd", "float64", 12, 285)]),
}


@pytest.mark.parametrize("card", CASES)
def test_beyond_the_kernels_of_a_smaller_card(card):
    shared_bytes, cases = CASES[card]
    run_python(
        f"""
        from operations import BY_NAME, OPERATIONS
        from support.devices import TorchDevice

        rng = np.random.default_rng(0)
        largest_small = [(str(op), "complex128", 9, 32) for op in OPERATIONS if not op.real_only]
        for name, dtype, count, n in {cases} + largest_small:
            op = BY_NAME[name]
            op.exercise(TorchDevice("cuda"), op.operands(rng, np.dtype(dtype), (count,), n))
        """,
        MATSTACK_CUDA_SHARED_BYTES=str(shared_bytes),
    )
