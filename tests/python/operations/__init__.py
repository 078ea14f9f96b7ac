"""Every function, with each option that selects different code, as one table.

An entry says how to make operands and how to judge a result. The tests of sizes, layouts, types,
failures and so on run over the table, so a new function needs only an entry to get them all.
"""

from operations import (
    cholesky,
    eigen,
    lu,
    matrix_functions,
    norm,
    pivoted,
    products,
    qr,
    schur,
    svd,
    triangular,
)
from support.matrices import DTYPES

FAMILIES = [
    products,
    lu,
    triangular,
    cholesky,
    qr,
    svd,
    eigen,
    schur,
    matrix_functions,
    pivoted,
    norm,
]
OPERATIONS = [operation for family in FAMILIES for operation in family.OPERATIONS]
BY_NAME = {str(operation): operation for operation in OPERATIONS}

# For behaviour that no option changes: each function's first entry.
FUNCTIONS = [operation for name, operation in BY_NAME.items() if not operation.variant]

# Above 32x32 on a GPU, these run on the library's own kernels alone.
_WITH_VENDOR_STEPS = ("eig", "eigvals", "lstsq", "pinv", "matrix_rank", "cond", "polar")
IN_BLOCKS = [operation for operation in OPERATIONS if operation.function not in _WITH_VENDOR_STEPS]


def with_dtypes(operations=OPERATIONS, dtypes=DTYPES):
    """The valid (operation, dtype) pairs."""
    return [(op, dtype) for op in operations for dtype in dtypes if op.takes(dtype)]
