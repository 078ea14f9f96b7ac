"""Stands in for the calls of `np.einsum` that are products of stacks of matrices."""

import functools
import math
import re
from typing import Any, Final, NamedTuple

import numpy as np

from matstack import _native
from matstack._accelerate.stacks import Call, require_plain
from matstack._accelerate.verdicts import DeclinedError, require
from matstack._types import Array, Shape

# Stands for a matrix's axis of length 1, where an operand is a vector.
_MISSING: Final = "-"
_ITERATION: Final[Any] = ["reduce_ok", "zerosize_ok"]
_ACCESS: Final[Any] = [["readonly"], ["readonly"], ["readwrite", "allocate"]]


class _Reading(NamedTuple):
    """How to see an array as a stack of matrices."""

    # Adds axes at the end, for the labels that the array lacks.
    new_axes: tuple[object, ...]
    order: tuple[int, ...]

    @classmethod
    def of(cls, labels: str, wanted: str) -> "_Reading":
        spare = iter(range(len(labels), len(wanted)))
        order = tuple(labels.index(x) if x in labels else next(spare) for x in wanted)
        return cls((..., *[None] * (len(wanted) - len(labels))), order)

    def __call__(self, array: Array) -> Array:
        return array[self.new_axes].transpose(self.order)


class _Product(NamedTuple):
    left: _Reading
    right: _Reading
    result: _Reading
    # For each operand and the result, where each label is among its axes, or else -1.
    axes: tuple[list[int], ...]
    # The count of matrices, and the three extents of a product.
    extents: tuple[int, int, int, int]


@functools.lru_cache(maxsize=256)
def is_product(subscripts: str) -> bool:
    """Whether one label is summed over, both operands have it, and no term repeats a label."""
    if (terms := _terms_of(subscripts)) is None:
        return False
    a, b, result = labels = [term.replace("...", "") for term in terms]
    if any(len(set(each)) < len(each) for each in labels) or not set(result) <= set(a + b):
        return False
    summed = set(a + b) - set(result)
    return len(summed) == 1 and summed <= set(a) & set(b)


def einsum(_: Call, subscripts: str, a: Array, b: Array, /) -> Array:
    require_plain(a, b)
    product = _as_product(subscripts, a.shape, b.shape)
    if verdict := _native.judge("numpy.einsum", "einsum", a.dtype, False, product.extents):
        raise DeclinedError(verdict)
    # NumPy's einsum has its iterator lay the result out like the operands.
    result = np.nditer((a, b, None), _ITERATION, _ACCESS, op_axes=product.axes).operands[-1]
    inputs = product.left(a), product.right(b)
    _native.run_and_doubt("matmul", inputs, (product.result(result),), {})
    return result if result.ndim else result[()]


@functools.lru_cache(maxsize=256)
def _as_product(subscripts: str, first: Shape, second: Shape) -> _Product:
    a, b, result = _spelt_out(subscripts, len(first), len(second))
    (inner,) = set(a) - set(result)
    extents = dict(zip(a, first, strict=True))
    for label, extent in zip(b, second, strict=True):
        known = extents.setdefault(label, extent)
        require(extent == known or (label != inner and 1 in (extent, known)))
        extents[label] = extent if known == 1 else known

    row = next((x for x in reversed(result) if x not in b), _MISSING)
    column = next((x for x in reversed(result) if x not in a), _MISSING)
    batch = "".join(x for x in result if x not in (row, column))
    members = math.prod(extents[x] for x in batch)
    return _Product(
        _Reading.of(a, batch + row + inner),
        _Reading.of(b, batch + inner + column),
        _Reading.of(result, batch + row + column),
        tuple([term.find(x) for x in result + inner] for term in (a, b, result)),
        (members, extents.get(row, 1), extents[inner], extents.get(column, 1)),
    )


def _terms_of(subscripts: str) -> tuple[str, str, str] | None:
    """Give the two operands' subscripts and the result's, even if that is left implicit."""
    term = r"([a-zA-Z]*(?:\.\.\.)?[a-zA-Z]*)"
    match = re.fullmatch(rf"{term} *, *{term}(?: *-> *{term})?", subscripts.strip(" "))
    if match is None:
        return None
    a, b, result = match.groups()
    if result is None:
        named = (a + b).replace("...", "")
        result = "..." + "".join(sorted(x for x in named if named.count(x) == 1))
    return a, b, result


def _spelt_out(subscripts: str, *ranks: int) -> tuple[str, str, str]:
    """Give a label to each axis that an ellipsis hides."""
    terms = _terms_of(subscripts)
    assert terms is not None
    hidden = [rank - len(x.replace("...", "")) for x, rank in zip(terms, ranks, strict=False)]
    hidden.append(max(hidden))
    require(all(n == 0 or (n > 0 and "..." in x) for x, n in zip(terms, hidden, strict=True)))
    spare = "".join(chr(0x100 + i) for i in range(hidden[-1]))
    a, b, result = (
        x.replace("...", spare[len(spare) - n :]) for x, n in zip(terms, hidden, strict=True)
    )
    return a, b, result
