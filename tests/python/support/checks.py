"""Error measures in a type with more precision and range than the one under test."""

import numpy as np

from support.devices import arrays_in


def tolerance(a, *sizes):
    """The promised 30·n·eps, for a's type and its largest dimension."""
    return 30 * max(1, *a.shape[-2:], *sizes) * float(np.finfo(a.dtype).eps)


def real_type(dtype):
    return np.finfo(dtype).dtype


def widen(a):
    single = a.dtype in (np.float32, np.complex64)
    return a.astype(np.promote_types(a.dtype, np.float64 if single else np.longdouble))


def adjoint(a):
    return a.mT.conj()


def diagonal(a):
    return np.diagonal(a, axis1=-2, axis2=-1)


def triangle(a, upper):
    return np.triu(a) if upper else np.tril(a)


def hermitian_from(a, upper):
    """The matrix that a's chosen triangle stands for."""
    strict = np.triu(a, 1) if upper else np.tril(a, -1)
    return strict + adjoint(strict) + np.triu(np.tril(a)).real


def column_norms(a):
    if a.dtype == np.clongdouble:  # whose abs() is ten times slower
        return np.sqrt(a.real**2 + a.imag**2).sum(axis=-2)
    return widen(abs(a)).sum(axis=-2)


def norm(a):
    """The 1-norm of each matrix."""
    return column_norms(a).max(axis=-1, initial=0)


def normalise(a):
    """(b, scale) with a = b·scale exactly, and b of order 1 in the double precision of LAPACK."""
    scale = np.ldexp(np.longdouble(1), np.frexp(norm(a))[1])
    double = np.complex128 if np.iscomplexobj(a) else np.float64
    return (a * (1 / scale)[..., None, None]).astype(double), scale


def product(a, b):
    """a·b for widened operands."""
    if np.result_type(a, b) in (np.longdouble, np.clongdouble) and min(a.shape[-2:]) > 16:
        # Long double has no BLAS. At these sizes double's rounding is 1/500 of the tolerance.
        (a, a_scale), (b, b_scale) = normalise(a), normalise(b)
        return (a @ b) * (a_scale * b_scale)[..., None, None]
    return a @ b


def singular_values(a):
    a, scale = normalise(a)
    return np.linalg.svdvals(a) * scale[..., None]


def truncated_svd(a, rtol):
    """LAPACK's (u, s, vh, rank, condition), with zeros in place of the vectors that rtol cuts."""
    if rtol is None:
        rtol = max(a.shape[-2:]) * np.finfo(a.dtype).eps
    unit, scale = normalise(a)
    u, s, vh = np.linalg.svd(unit, full_matrices=False)
    kept = s > rtol * s[..., :1]
    condition = s.max(axis=-1, initial=0) / s.min(axis=-1, where=kept, initial=np.inf)
    u, vh = u * kept[..., None, :], vh * kept[..., None]
    return u, s * scale[..., None], vh, kept.sum(axis=-1), condition


def batch_of(*matrices):
    return np.broadcast_shapes(*(a.shape[:-2] for a in matrices))


def assert_array(array, shape, dtype):
    assert (array.shape, array.dtype) == (tuple(shape), dtype)


def assert_at_most(error, bound, what):
    """Element by element. NaN and infinite errors fail whatever the bound."""
    __tracebackhide__ = True
    error, bound = np.broadcast_arrays(error, bound)
    bad = ~(np.isfinite(error) & (error <= bound))
    if bad.any():
        first = tuple(int(i) for i in np.argwhere(bad)[0])
        raise AssertionError(
            f"{what} is {error[first]!s}, over {bound[first]!s}, at {first} "
            f"({bad.sum()} of {bad.size} are over)"
        )


def assert_close(actual, expected, ulps=30):
    """To a few roundings of each expected element, so an expected 0 must be exact."""
    __tracebackhide__ = True
    bound = ulps * float(np.finfo(actual.dtype).eps)
    expected = np.broadcast_to(expected, actual.shape)
    assert_at_most(abs(widen(actual) - expected), abs(bound * expected), "the error")


def assert_same_bits(actual, expected):
    for x, y in zip(arrays_in(actual), arrays_in(expected), strict=True):
        assert_array(x, y.shape, y.dtype)
        identical = x.tobytes() == y.tobytes()
        assert identical, f"the bits differ in {np.count_nonzero(x != y)} of {x.size} elements"


def assert_orthonormal_columns(q, bound):
    q = widen(q)
    loss = norm(product(adjoint(q), q) - np.eye(q.shape[-1]))
    assert_at_most(loss, bound, "the loss of orthogonality")


def assert_factors(a, left, right):
    """a = left·right, for widened factors."""
    assert_at_most(norm(product(left, right) - a), tolerance(a) * norm(a), "the backward error")


def assert_solves(a, x, b):
    """Each column of x has a small backward error. `a` is widened."""
    assert_array(x, (*batch_of(a, b), a.shape[-1], b.shape[-1]), b.dtype)
    residual = column_norms(product(a, widen(x)) - b)
    size = norm(a)[..., None] * column_norms(x)
    assert_at_most(residual, tolerance(b[..., :1]) * size, "the residual")


def assert_inverts(a, x):
    """A stable method makes one of the two residuals small, but not always both."""
    assert_array(x, a.shape, a.dtype)
    bound = tolerance(a) * norm(a) * norm(x)
    a, x, identity = widen(a), widen(x), np.eye(a.shape[-1])
    residual = np.minimum(norm(product(a, x) - identity), norm(product(x, a) - identity))
    assert_at_most(residual, bound, "the residual")
