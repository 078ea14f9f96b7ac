"""The backward error of giving no answer: the relative change in a matrix that would justify it.

Columns are first scaled to one size, so that bad scaling alone excuses nothing.
"""

import numpy as np

from . import precise
from .errors import Info
from .precise import Array, column_norms, diagonal, norm, ratio


def _column_sizes(info: Info, a: Array) -> Array:
    # The products of much smaller entries underflow in any elimination.
    return np.maximum(column_norms(a), norm(a)[:, None] * float(info.tiny) ** 0.5)


def singular(info: Info, a: Array, b: Array | None = None, factored: bool = False) -> Array:
    """Or so nearly singular that the solution overflows. Stored factors may also underflow."""
    if a.shape[1] < a.shape[2]:
        a = a.mT
    sizes = _column_sizes(info, a)
    least = precise.rough_singular_values(ratio(a, sizes[:, None]))[:, -1]
    lost = (1 if b is None else norm(b)) * a.shape[1] / float(info.max)
    lost += factored * a.shape[1] * float(info.smallest_subnormal)
    return np.maximum(0, least - ratio(lost, sizes.min(axis=-1)))


def zero_pivot(info: Info, a: Array) -> Array:
    """Columns after the leading square give no pivots."""
    a = a[..., : a.shape[1]]
    return singular(info, a, 0 * a, factored=True)


def indefinite(info: Info, a: Array, b: Array | None = None) -> Array:
    floor = norm(a)[:, None] * float(info.tiny) ** 0.5
    roots = np.sqrt(np.maximum(diagonal(a).real, floor))
    unit = ratio(a, roots[:, None] * roots[:, :, None])
    distance = np.maximum(0, np.linalg.eigvalsh(precise.as_double(unit))[:, 0]) / a.shape[-1]
    return distance if b is None else np.minimum(distance, singular(info, a, b))


def on_the_axis(info: Info, a: Array) -> Array:
    """Some eigenvalue is zero or, in a real matrix, negative: there is no principal value."""
    unit = precise.as_double(precise.normalise(a)[0])
    points = np.zeros((len(a), 1))
    if not np.iscomplexobj(a):
        points = np.c_[points, np.minimum(precise.real_parts_of_eigenvalues(unit), 0)]
    shifted = unit[:, None] - points[..., None, None] * np.eye(a.shape[-1])
    least = precise.rough_singular_values(shifted.reshape(-1, *a.shape[1:]))[:, -1]
    return least.reshape(points.shape).min(axis=1)


def overflow(info: Info, a: Array, b: Array | None = None) -> Array:
    """Where small singular values are cut, only the size of the result can be to blame."""
    s = precise.rough_singular_values(a)
    least_kept = np.maximum(s[:, -1], s[:, 0] * info.eps)
    largest_result = (1 if b is None else norm(b)) * max(a.shape[1:]) / least_kept
    return np.where(largest_result > info.max, 0, np.inf)
