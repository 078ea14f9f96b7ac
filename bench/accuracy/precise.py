"""Arithmetic with more precision and range than the type under test: double, or long double."""

from typing import Any

import numpy as np
import scipy.linalg
from numpy.typing import NDArray

from matstack._bench.operands import adjoint

Array = NDArray[Any]


def widen(a: Array) -> Array:
    single = a.dtype in (np.float32, np.complex64)
    return a.astype(np.promote_types(a.dtype, np.float64 if single else np.longdouble))


def as_double(a: Array) -> Array:
    return a.astype(np.complex128 if np.iscomplexobj(a) else np.float64)


def diagonal(a: Array) -> Array:
    return np.diagonal(a, axis1=-2, axis2=-1)


def magnitude(a: Array) -> Array:
    """Of a widened array, for which abs() would be much slower."""
    return np.sqrt(a.real**2 + a.imag**2) if np.iscomplexobj(a) else abs(a)


def column_norms(a: Array) -> Array:
    return np.einsum("...ij->...j", magnitude(a))


def norm(a: Array) -> Array:
    """The 1-norm, as in LAPACK's tests."""
    return column_norms(a).max(axis=-1)


def ratio(error: Array, size: Array) -> Array:
    return np.where(error == 0, 0, error / size)


def normalise(a: Array) -> tuple[Array, Array]:
    """(unit, scale): the widened `a` is unit·scale, for a power of two and a norm near 1."""
    size = norm(a)
    scale = np.ldexp(np.ones_like(size), np.frexp(size)[1])
    return a * (1 / scale)[:, None, None], scale


def product(a: Array, b: Array) -> Array:
    """Of widened matrices, accurate relative to their norms."""
    if np.result_type(a, b).char not in "gG" or min(*a.shape[1:], b.shape[2]) < 20:
        return a @ b
    # Long double has no BLAS. The top 20 bits multiply exactly in double, and the rest is small.
    (a_high, a_low, a_scale), (b_high, b_low, b_scale) = _split(a), _split(b)
    rest = a_high @ b_low + a_low @ (b_high + b_low)
    return (widen(a_high @ b_high) + rest) * (a_scale * b_scale)[:, None, None]


def _split(a: Array) -> tuple[Array, Array, Array]:
    unit, scale = normalise(a)
    high = np.rint(as_double(unit) * 2**20) / 2**20
    return high, as_double(unit - high), scale


def rough_svd(unit: Array) -> tuple[Array, Array, Array]:
    """Thin, in double. Some matrices stall divide and conquer, but not QR iteration."""
    a = as_double(unit)
    try:
        u, s, vh = np.linalg.svd(a, full_matrices=False)
    except np.linalg.LinAlgError:
        each = [scipy.linalg.svd(x, full_matrices=False, lapack_driver="gesvd") for x in a]
        u, s, vh = map(np.stack, zip(*each, strict=True))
    return u, s, vh


def rough_singular_values(a: Array) -> Array:
    """Only as accurate as double, which is enough to scale an error by."""
    unit, scale = normalise(a)
    # Without vectors, LAPACK's SVD never returns on some glued bidiagonal matrices.
    return rough_svd(unit)[1] * scale[:, None]


def real_parts_of_eigenvalues(a: Array) -> Array:
    """In double, and in a random basis, since LAPACK's iteration stalls on some structures."""
    q = np.linalg.qr(np.random.default_rng(0).standard_normal(a.shape[1:])).Q
    return np.linalg.eigvals(q.T @ as_double(a) @ q).real


def singular_values(a: Array) -> Array:
    if a.dtype.char not in "gG":
        return rough_singular_values(a)
    u, _, vh = rough_svd(normalise(a)[0])
    return -np.sort(-magnitude(_rayleigh_quotients(widen(u), a, widen(adjoint(vh)))))


def hermitian_eigenvalues(a: Array) -> Array:
    unit, scale = normalise(a)
    if a.dtype.char not in "gG":
        return np.linalg.eigvalsh(unit) * scale[:, None]
    vectors = widen(np.linalg.eigh(as_double(unit)).eigenvectors)
    return np.sort(_rayleigh_quotients(vectors, a, vectors).real)


def _rayleigh_quotients(u: Array, a: Array, v: Array) -> Array:
    """Away from clusters, their error is the square of the vectors'."""

    def dots(x: Array, y: Array) -> Array:
        return np.einsum("kij,kij->kj", x.conj(), y)

    return dots(u, product(a, v)) / np.sqrt(dots(u, u).real * dots(v, v).real)


def slogdet(a: Array) -> tuple[Array, Array]:
    """By elimination with partial pivoting, since NumPy's has no long double."""
    a, each = a.copy(), np.arange(len(a))
    sign, log = np.ones(len(a), a.dtype), np.zeros(len(a), a.real.dtype)
    while a.shape[-1]:
        sizes = magnitude(a[:, :, 0])
        row = sizes.argmax(axis=-1)
        size, top = sizes[each, row], a[each, row]
        a[each, row] = a[:, 0]
        pivot = np.where(size > 0, top[:, 0], 1)
        phase = np.where(size > 0, pivot / size, 0)
        sign, log = sign * np.where(row > 0, -phase, phase), log + np.log(size)
        a = a[:, 1:, 1:] - (a[:, 1:, :1] / pivot[:, None, None]) * top[:, None, 1:]
    return sign, log
