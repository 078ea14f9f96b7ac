"""Dense linear algebra for stacks of matrices, on the CPU and on CUDA GPUs.

A matrix is an array's last two axes, and the axes before them broadcast. Functions take lists and
the arrays of NumPy, PyTorch, JAX, CuPy, Dask, xarray or any library that speaks DLPack. They return
the same kind of array on the same device. Several results come as a named tuple.

One bad matrix never harms another. By default a failure raises `LinAlgError`. With `check=False`
the failed matrices come back as NaN, and `with_status` also says which they were. On matstack's own
kernels, neither of those waits for the GPU.
"""

from matstack import _native, _threadpoolctl, with_status
from matstack._accelerate import accelerate
from matstack._banded import solve_banded, solve_tridiagonal
from matstack._cholesky import cholesky, cholesky_pivoted, cholesky_solve, cholesky_update
from matstack._complex_as_reals import interleaved, planar
from matstack._config import get_include, get_num_threads, set_num_threads, show_config
from matstack._eigen import eig, eigh, eigvals, eigvalsh
from matstack._errors import LinAlgError
from matstack._fuse import fuse, scan
from matstack._lu import det, inv, lu_factor, lu_solve, slogdet, solve
from matstack._matrix_functions import expm, fractional_matrix_power, logm, sqrtm
from matstack._norm import matrix_norm
from matstack._products import matmul, matrix_power, matvec
from matstack._qr import qr, qr_pivoted
from matstack._ragged.batch import Ragged
from matstack._rank import cond, lstsq, matrix_rank, pinv
from matstack._schur import schur, solve_sylvester
from matstack._svd import polar, svd, svdvals
from matstack._triangular import inv_triangular, solve_triangular

__version__: str = _native.version

_threadpoolctl.register_once_imported()

__all__ = [
    "LinAlgError",
    "Ragged",
    "accelerate",
    "cholesky",
    "cholesky_pivoted",
    "cholesky_solve",
    "cholesky_update",
    "cond",
    "det",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "expm",
    "fractional_matrix_power",
    "fuse",
    "get_include",
    "get_num_threads",
    "interleaved",
    "inv",
    "inv_triangular",
    "logm",
    "lstsq",
    "lu_factor",
    "lu_solve",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matvec",
    "pinv",
    "planar",
    "polar",
    "qr",
    "qr_pivoted",
    "scan",
    "schur",
    "set_num_threads",
    "show_config",
    "slogdet",
    "solve",
    "solve_banded",
    "solve_sylvester",
    "solve_triangular",
    "solve_tridiagonal",
    "sqrtm",
    "svd",
    "svdvals",
    "with_status",
]
