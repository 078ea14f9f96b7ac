"""Matrices whose eigenvalues are known by construction, however small they are beside the norm.

Each is built in long double, so rounding it to the type under test changes each entry by a relative
eps. A value's condition is for changes of that sort: |y|ᵀ|A||x| / |λ| for vectors with yᵀx = 1.
"""

from collections.abc import Callable

import numpy as np

from matstack._bench.operands import adjoint

from .errors import OWN_SIZE, Errors, Info
from .kinds import Draw
from .precise import Array, magnitude

# The matrices, their eigenvalues, and the condition of each.
Known = tuple[Array, Array, Array]

WELL_CONDITIONED = 30


def _powers(exponents: Array) -> Array:
    return np.ldexp(np.longdouble(1), exponents.astype(np.int32))


def _values(d: Draw, exponents: Array) -> tuple[Array, Array]:
    """(values, conjugate). Some take the size of the one before, as its conjugate or opposite."""
    shape = (d.count, d.order)
    values = _powers(exponents) * d.rng.uniform(1, 2, shape) * d.units(*shape) + 0j
    paired = (d.position % 2 == d.rng.integers(2, size=(d.count, 1))) & (d.position > 0)
    paired &= d.rng.random(shape) < 0.4
    conjugate = paired & (d.rng.random(shape) < 0.5)
    turned = np.roll(conjugate, -1, axis=-1)
    values = np.where(turned, values * np.exp(1j * d.rng.uniform(0.3, 2.8, shape)), values)
    before = np.roll(values, 1, axis=-1)
    opposite = -before * (1 + d.small()[:, 0])
    return np.where(conjugate, before.conj(), np.where(paired, opposite, values)), conjugate


def _rounded(d: Draw, a: Array, values: Array, conditions: Array) -> Known:
    """Half are moved to any scale at which their entries and values stay normal."""
    a = a if d.dtype.kind == "c" else a.real
    sizes = np.concatenate([magnitude(a).reshape(d.count, -1), magnitude(values)], axis=-1)
    most, least = sizes.max(axis=-1), sizes.min(axis=-1, where=sizes > 0, initial=np.inf)
    up = d.info.maxexp - 2 - np.frexp(most * d.order)[1]
    down = np.minimum(up, d.info.minexp + 2 - np.frexp(least)[1])
    shift = (down + d.rng.random(d.count) * (up - down)) * (d.rng.random(d.count) < 0.5)
    scale = _powers(np.minimum(shift, up))[:, None]
    return (a * scale[:, None]).astype(d.dtype), values * scale, conditions


def _scattered_roots(d: Draw) -> Known:
    reach = d.each()[:, 0] * min(0.75 * d.info.nmant, 0.8 * d.info.maxexp / d.order)
    return _companion(d, _values(d, reach * d.rng.uniform(-1, 1, (d.count, d.order)))[0])


def _tiny_roots(d: Draw) -> Known:
    """The last two may lie far below eps times the rest. With more, LAPACK often loses them too."""
    large = d.rng.uniform(-1, 1, (d.count, d.order)) * min(3, 0.3 * d.info.maxexp / d.order)
    tiny = -d.each(0, 1.7)[:, 0] * d.info.nmant
    return _companion(d, _values(d, np.where(d.position < d.order - 2, large, tiny))[0])


def _companion(d: Draw, roots: Array) -> Known:
    coefficients = np.zeros((d.count, d.order + 1), roots.dtype)
    coefficients[:, 0] = 1
    for root in roots.T:
        coefficients[:, 1:] -= root[:, None] * coefficients[:, :-1]
    terms = np.zeros(roots.shape, np.longdouble)
    for size in magnitude(coefficients).T:
        terms = terms * magnitude(roots) + size[:, None]
    slopes = np.where(d.i == d.j, 1, magnitude(roots[:, None] - roots[:, :, None])).prod(axis=-1)
    a = np.where(d.i == 0, -coefficients[:, None, 1:], d.i == d.j + 1)
    return _rounded(d, a, roots, terms / (slopes * magnitude(roots)))


def _unit_lower_inverse(strict: Array) -> Array:
    inverse = np.zeros_like(strict) + np.eye(strict.shape[-1])
    for row in range(1, strict.shape[-1]):
        inverse[:, row : row + 1] -= strict[:, row : row + 1, :row] @ inverse[:, :row]
    return inverse


def _graded(d: Draw, bits: float) -> Known:
    """Values that fall by up to `bits` in all, and entry (i, j) near √|λᵢλⱼ|. Not yet rounded."""
    falls = np.sort(d.rng.random((d.count, d.order))) * d.each()[:, 0] * bits
    values, conjugate = _values(d, -falls)
    roots = np.sqrt(magnitude(values))
    ratios = roots[:, None] / roots[:, :, None]
    mixing = d.gaussian() * np.minimum(ratios, 1 / ratios) / (2 * d.order**0.5)
    lower, upper, identity = np.tril(mixing, -1), np.triu(mixing, 1), np.eye(d.order)
    x = (identity + lower) @ (identity + upper)
    y = _unit_lower_inverse(upper.mT).mT @ _unit_lower_inverse(lower)

    # Columns u and v become u + iv and u - iv, which makes the matrix real if x is.
    second = conjugate[:, None]
    first = np.roll(second, -1, axis=-1)

    def paired(z: Array) -> Array:
        after, before = np.roll(z, -1, axis=-1), np.roll(z, 1, axis=-1)
        return np.where(first, z + 1j * after, np.where(second, before - 1j * z, z))

    x, y = paired(x), adjoint(paired(adjoint(y)) / (1 + (first | second)))
    a = (x * values[:, None]) @ y
    sensitivity = np.einsum("kij,kji->ki", magnitude(y) @ magnitude(a), magnitude(x))
    return a, values, sensitivity / magnitude(values)


def _graded_both_sides(d: Draw) -> Known:
    return _rounded(d, *_graded(d, 2 * d.info.nmant))


def _graded_rows(d: Draw) -> Known:
    a, values, conditions = _graded(d, 2 * d.info.nmant)
    roots = np.sqrt(magnitude(values))
    return _rounded(d, a * roots[:, :, None] / roots[:, None], values, conditions)


def _wide_similarity(d: Draw) -> Known:
    a, values, conditions = _graded(d, 4)
    factors = _powers(d.each() * d.rng.uniform(-0.4, 0.4, (d.count, d.order, 1)) * d.info.maxexp)
    return _rounded(d, a * factors / factors.mT, values, conditions)


def _shuffled_triangle(d: Draw) -> Known:
    sizes = _powers(d.each() * d.rng.uniform(-0.8, 0.8, d.shape) * d.info.maxexp)
    entries = sizes * d.rng.uniform(1, 2, d.shape) * d.units()
    place = d.rng.random((d.count, d.order, 1)).argsort(axis=1)
    a = entries * ((d.i == d.j) | (d.chance() & (place < place.mT)))
    values = np.einsum("kii->ki", a) + 0j
    return _rounded(d, a, values, np.ones(values.shape, np.longdouble))


KINDS: dict[str, Callable[[Draw], Known]] = {
    "scattered roots": _scattered_roots,
    "two tiny roots": _tiny_roots,
    "graded on both sides": _graded_both_sides,
    "graded by rows": _graded_rows,
    "wide similarity": _wide_similarity,
    "shuffled triangle": _shuffled_triangle,
}


def own_size(info: Info, w: Array, a: Array, values: Array, conditions: Array) -> Errors:
    """Each well-conditioned value has one of `w` near it, and even the least keeps half its digits.

    QR's relative error grows gradually with the spread of the values, so √eps is its unit here.
    """
    sizes = magnitude(values) + info.tiny
    distances = magnitude(values[:, :, None] - w[:, None]).min(axis=-1)
    by_own = distances / sizes * a.shape[-1] * float(info.eps) ** 0.5
    by_largest = distances / sizes.max(axis=-1, keepdims=True) / WELL_CONDITIONED
    error = np.maximum(by_own, by_largest)
    return {OWN_SIZE: error.max(axis=-1, where=conditions <= WELL_CONDITIONED, initial=0)}


def _proportional_rows(d: Draw) -> tuple[Array]:
    """Of order 2, with a ratio that is a power of two, so that a closed form cancels exactly."""
    v = 2.0 ** d.rng.integers(5, size=(d.count, 2, 1)) * d.units(d.count, 2, 1)
    return ((v @ adjoint(v) * d.each(1, 100).round()).astype(d.dtype),)


SINGULAR_KINDS = {"proportional rows": _proportional_rows}


def exact_zero(info: Info, w: Array, a: Array) -> Errors:
    trace = np.einsum("kii->k", a).real
    return {OWN_SIZE: np.where(w[:, 0] == 0, abs(w[:, 1] / trace - 1), np.inf)}
