"""Stands in for the calls of `np.einsum` that are products of stacks of matrices."""

import functools
import math
import re
from typing import NamedTuple

import numpy as np

from matstack import _native
from matstack._accelerate.stacks import Call, require_plain
from matstack._accelerate.verdicts import DeclinedError, require
from matstack._types import Array, Shape

# Stands for a matrix's axis of length 1, where an operand is a vector.
_MISSING = "-"


class _Reading(NamedTuple):
    """How to see an array as a stack of matrices."""

    # Adds axes at the end, for the labels that the array lacks.
    index: tuple[object, ...]
    order: tuple[int, ...]

    @classmethod
    def of(cls, labels: str, wanted: str) -> "_Reading":
        spare = iter(range(len(labels), len(wanted)))
        order = tuple(labels.index(x) if x in labels else next(spare) for x in wanted)
        return cls((..., *[None] * (len(wanted) - len(labels))), order)

    def __call__(self, array: Array) -> Array:
        return array[self.index].transpose(self.order)


class _Product(NamedTuple):
    left: _Reading
    right: _Reading
    result: _Reading
    shape: Shape
    # The count of matrices, and the three extents of a product.
    extents: tuple[int, int, int, int]


def einsum(_: Call, subscripts: str, a: Array, b: Array, /) -> Array:
    require_plain(a, b)
    product = _as_product(subscripts, a.shape, b.shape)
    require(product)
    assert product is not None
    if verdict := _native.judge("numpy.einsum", "einsum", a.dtype, False, product.extents):
        raise DeclinedError(verdict)
    result = np.empty(product.shape, a.dtype)
    inputs = product.left(a), product.right(b)
    _native.run_and_doubt("matmul", inputs, (product.result(result),), {})
    return result if result.ndim else result[()]


@functools.lru_cache(maxsize=256)
def _as_product(subscripts: str, first: Shape, second: Shape) -> _Product | None:
    """Give None unless one label is summed over, both operands have it, and none is repeated."""
    if (labels := _parse(subscripts, len(first), len(second))) is None:
        return None
    a, b, result = labels
    summed = set(a + b) - set(result)
    if any(len(set(each)) < len(each) for each in labels) or not set(result) <= set(a + b):
        return None
    if len(summed) != 1 or not summed <= set(a) & set(b):
        return None
    (inner,) = summed
    extents = dict(zip(a, first, strict=True))
    for label, extent in zip(b, second, strict=True):
        known = extents.setdefault(label, extent)
        if extent != known and (label == inner or 1 not in (extent, known)):
            return None
        extents[label] = extent if known == 1 else known

    row = next((x for x in reversed(result) if x not in b), _MISSING)
    column = next((x for x in reversed(result) if x not in a), _MISSING)
    batch = "".join(x for x in result if x not in (row, column))
    members = math.prod(extents[x] for x in batch)
    return _Product(
        _Reading.of(a, batch + row + inner),
        _Reading.of(b, batch + inner + column),
        _Reading.of(result, batch + row + column),
        tuple(extents[x] for x in result),
        (members, extents.get(row, 1), extents[inner], extents.get(column, 1)),
    )


def _parse(subscripts: str, *ranks: int) -> tuple[str, str, str] | None:
    """Give a label for each axis of the operands and the result, with the ellipses spelt out."""
    term = r"([a-zA-Z]*(?:\.\.\.)?[a-zA-Z]*)"
    match = re.fullmatch(rf"{term},{term}(?:->{term})?", re.sub(r" *(,|->) *", r"\1", subscripts))
    if match is None:
        return None
    *operands, result = match.groups()
    hidden = [rank - len(x.replace("...", "")) for x, rank in zip(operands, ranks, strict=True)]
    if any(n < 0 or (n > 0 and "..." not in x) for x, n in zip(operands, hidden, strict=True)):
        return None
    spare = "".join(chr(0x100 + i) for i in range(max(hidden)))
    if result is None:
        named = "".join(operands).replace("...", "")
        result = "..." + "".join(sorted(x for x in named if named.count(x) == 1))
    elif spare and "..." not in result:
        return None
    a, b = (x.replace("...", spare[len(spare) - n :]) for x, n in zip(operands, hidden, strict=True))
    return a, b, result.replace("...", spare)
