"""The functions that can fail, returning `(result, status)`.

Each takes the arguments of the function of its name, without `check`, and never raises for a
matrix's values. On matstack's own kernels it does not wait for the GPU, but sizes that go to
cuSOLVER may. `status` has an int32 for each matrix: 0 is success, k > 0 the failing pivot counted
from 1, -1 no convergence, -2 non-finite input and -3 no principal value.
"""

from matstack import (
    _banded,
    _cholesky,
    _eigen,
    _fuse,
    _lu,
    _matrix_functions,
    _norm,
    _products,
    _rank,
    _schur,
    _status,
    _svd,
    _triangular,
)

# Type checkers read with_status.pyi instead, which the build writes.
globals().update(
    _status.those_that_can_fail(
        _banded,
        _cholesky,
        _eigen,
        _lu,
        _matrix_functions,
        _norm,
        _products,
        _rank,
        _schur,
        _svd,
        _triangular,
    ),
    scan=_status.returning_status(_fuse.scan),
)
