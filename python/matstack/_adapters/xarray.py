"""xarray's DataArrays. A call runs on the arrays that they hold, and its results get labels.

The matrix is still the last two dimensions. Those before it are matched by name, as in xarray.
"""

import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Final

from matstack._errors import LinAlgError
from matstack._specs import ON_COLUMNS, BoundOperation
from matstack._types import Array

# Names an axis that is no operand's, such as that of the eigenvalues, or one that is permuted.
_NEW: Final = "mode"
# For each result, a letter for each axis. `r` and `c` are the rows and the columns of the first
# operand, `R` and `C` those of the last, and `k` is new.
_AXES: Final = {
    **dict.fromkeys(("inv", "inv_triangular", "pinv"), ("cr",)),
    **dict.fromkeys(("solve", "lu_solve", "cholesky_solve", "solve_triangular"), ("cC",)),
    **dict.fromkeys(("eig", "eigh"), ("k", "rk")),
    **dict.fromkeys(("solve_banded", "solve_sylvester", "solve_tridiagonal"), ("RC",)),
    "cholesky_pivoted": ("kk", "k", ""),
    "lstsq": ("cC", ""),
    "lu_factor": ("kc", "k"),
    "matmul": ("rC",),
    "polar": ("rc", "cc"),
    "qr": ("rk", "kc"),
    "qr_pivoted": ("rk", "kk", "k"),
    "schur": ("kk", "rk"),
    "svd": ("rk", "k", "kc"),
}
# Those of any other function, by a result's count of axes.
_USUAL_AXES: Final = ("", "k", "rc")


def is_labelled(value: object) -> bool:
    # Whoever has a DataArray has already imported xarray.
    return isinstance(value, getattr(sys.modules.get("xarray"), "DataArray", ()))


def run_labelled(
    run: Callable[..., Any],
    function: str,
    arrays: tuple[Array, ...],
    options: Mapping[str, object],
    out: Array,
    check: object,
    has_status: bool,
) -> tuple[list[Array], Array, None]:
    """Give the results and the status. `run` is that of matstack._dispatch."""
    labels = _Labels(BoundOperation(function, options), arrays)
    bare = tuple(map(labels.strip, arrays, labels.core_ranks))
    destination = out.data if is_labelled(out) else out
    if is_labelled(out) and out.dims[: len(labels.batch)] != labels.batch:
        raise ValueError(
            f"{function}: out has dimensions {out.dims}, expected {labels.batch} first"
        )
    try:
        found = run(function, bare, options, out=destination, check=check, fields=lambda *x: x)
    except LinAlgError as error:
        error.status = labels.attach(error.status, "")
        raise
    results, status = found if has_status else (found, None)
    name = ON_COLUMNS.get(function, function)
    axes = _AXES.get(name) or [_USUAL_AXES[x.ndim - len(labels.batch)] for x in results]
    if name == "solve_triangular" and not options["left"]:
        axes = ["Rr" if min(labels.core_ranks[-1], _rank_of(arrays[-1])) > 1 else "r"]
    elif options.get("keepdims"):
        axes = ["kk"]
    labelled = list(map(labels.attach, results, axes)) if out is None else [out]
    return labelled, None if status is None else labels.attach(status, ""), None


class _Labels:
    """The dimensions and coordinates of one call."""

    def __init__(self, operation: BoundOperation, arrays: Sequence[Array]) -> None:
        self._function = operation.function.partition(" ")[0]
        self.core_ranks = [len(axes) for axes in operation.signature.inputs]
        pairs = [(x, n) for x, n in zip(arrays, self.core_ranks, strict=False) if is_labelled(x)]
        stacks = [x.isel(dict.fromkeys(_core_of(x, n), slice(0)), drop=True) for x, n in pairs]
        batches = [x.dims[: max(x.ndim - n, 0)] for x, n in pairs]
        self.batch = tuple(dict.fromkeys(name for batch in batches for name in batch))
        others = {name for x in stacks for name in x.dims if name not in self.batch}
        if clashes := [name for x, n in pairs for name in _core_of(x, n) if name in self.batch]:
            raise ValueError(f"{self._function}: {clashes[0]!r} is in both a batch and a matrix")
        try:
            sys.modules["xarray"].align(*stacks, join="exact", copy=False, exclude=others)
        except ValueError as error:
            raise ValueError(f"{self._function}: the batches' labels differ: {error}") from None
        # One left by indexing, which has no dimension, gives way to another operand's.
        found = (each for x, _ in reversed(pairs) for each in x.coords.items())
        self._coordinates = {
            name: coordinate.variable
            for name, coordinate in sorted(found, key=lambda each: each[1].ndim)
            if set(coordinate.dims) <= set(self.batch)
        }

        operands = list(zip(arrays, self.core_ranks, strict=False))
        first = _axes_of(*operands[0])
        last = _axes_of(*next(each for each in reversed(operands) if each[1] > 0))
        # A vector is a row as the first operand, and a column as the last.
        self._sources = dict(zip("cr", reversed(first), strict=False))
        self._sources.update(zip("RC", last, strict=False))

    def strip(self, value: Array, core_rank: int) -> Array:
        """Give the array within, with an axis for each of the batch's dimensions."""
        if not is_labelled(value):
            if _rank_of(value) > core_rank + len(self.batch):
                raise ValueError(
                    f"{self._function}: an array has batch axes that no DataArray names"
                )
            return value
        core = _core_of(value, core_rank)
        if len(core) == value.ndim:
            return value.data
        ordered = [value.dims.index(name) for name in self.batch if name in value.dims]
        data = value.data.transpose(*ordered, *range(len(ordered), value.ndim))
        return data[tuple(slice(None) if name in value.dims else None for name in self.batch)]

    def attach(self, result: Array, axes: str) -> Array:
        dimensions, coordinates = list(self.batch), dict(self._coordinates)
        for letter in axes:
            if letter != "k" and letter not in self._sources:
                continue
            owner, own_name = self._sources.get(letter, (None, _NEW))
            name = f"dim_{len(dimensions)}" if own_name is None else own_name
            # xarray cannot hold a dimension twice.
            while name in dimensions:
                name = f"{name}_2"
            coordinates.pop(name, None)
            if owner is not None and own_name in owner.coords:
                coordinates[name] = (name, owner.coords[own_name].data)
            dimensions.append(name)
        return sys.modules["xarray"].DataArray(result, coords=coordinates, dims=dimensions)


def _core_of(labelled: Array, core_rank: int) -> tuple[Hashable, ...]:
    return tuple(labelled.dims[max(labelled.ndim - core_rank, 0) :])


def _rank_of(value: Array) -> int:
    return int(value.ndim if hasattr(value, "ndim") else sys.modules["numpy"].ndim(value))


def _axes_of(value: Array, core_rank: int) -> list[tuple[Array, Hashable]]:
    """For each axis of one member, the DataArray and its name there, or else None twice."""
    if is_labelled(value):
        return [(value, name) for name in _core_of(value, core_rank)]
    return [(None, None)] * min(core_rank, _rank_of(value))
