"""Calls from numba's compiled code, on strided arrays and from the threads of a parallel loop."""

import ctypes
from ctypes import c_char_p, c_int, c_int64, c_void_p

import numba
import numpy as np

library = ctypes.CDLL("libmatstack_c.so.1")
library.matstack_last_error.restype = c_char_p
svd = library.matstack_svd
svd.argtypes = [c_void_p, c_int, *[c_int64] * 3, *[c_void_p] * 9, c_int]
COMPLEX128, REDUCED = 4, 1 << 12


@numba.njit
def decompose(a, u, s, vh, status, flags):
    count, m, n = a.shape
    strides = np.array(a.strides) // a.itemsize
    return svd(
        0, COMPLEX128, count, m, n, a.ctypes, strides.ctypes,
        u.ctypes, 0, s.ctypes, 0, vh.ctypes, 0, status.ctypes, flags,
    )  # fmt: skip


@numba.njit(parallel=True)
def decompose_each(a, u, s, vh, status, flags):
    codes = np.empty(len(a), np.int32)
    for i in numba.prange(len(a)):
        codes[i] = decompose(a[i], u[i], s[i], vh[i], status[i], flags)
    return codes


a = np.random.default_rng(0).normal(size=(4, 60, 3, 10)).view(complex)[:, ::-2].swapaxes(2, 3)
a[2, 7, 1, 1] = np.nan
u, s, vh = np.empty(a.shape, complex), np.empty((4, 30, 3)), np.empty((4, 30, 3, 3), complex)
status = np.ones((4, 30), np.int32)
assert not decompose_each(a, u, s, vh, status, REDUCED).any()
assert np.argwhere(status).tolist() == [[2, 7]]
assert status[2, 7] == -2
np.testing.assert_allclose((u * s[..., None, :] @ vh)[status == 0], a[status == 0], atol=1e-13)

assert decompose(a[0], u[0], s[0], vh[0], status[0], 1 << 3) == 1
assert library.matstack_last_error().startswith(b"svd: flags has MATSTACK_UPPER")
