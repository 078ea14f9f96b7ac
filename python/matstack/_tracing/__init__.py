"""Calls that PyTorch, JAX or Dask must see, to differentiate, map, compile or defer them."""

import functools
import sys
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Final, TypeAlias

from matstack import _native
from matstack._adapters import is_from
from matstack._types import Array
from matstack._versions import require_supported

if TYPE_CHECKING:
    from matstack._tracing.framework import Framework

_Outcome: TypeAlias = tuple[list[Array], Array, str | None]


class Symbolic:
    """Stands for an array in a function that is being fused, and takes any call that it is in."""

    # As `Framework.serve`.
    serve: Callable[..., tuple[list[Array], Array]]


class _Shortcuts(dict[type, Callable[..., _Outcome | None]]):
    """By the class of a call's first array, what runs the call if no array needs converting.

    Each takes the arguments of `_native.run_if_plain`, and like it gives None for any other call.
    Every call looks here, and a dict is quicker than `functools.cache`.
    """

    def __missing__(self, kind: type) -> Callable[..., _Outcome | None]:
        if is_from(kind, "torch", "Tensor"):
            from matstack._tracing.torch import run_if_simple

            return self.setdefault(kind, run_if_simple)
        return self.setdefault(kind, _native.run_if_plain)


SHORTCUTS: Final = _Shortcuts()


def run_if_traced(
    function: str,
    arrays: tuple[Array, ...],
    options: Mapping[str, object],
    report: int,
    out: Array,
    storage: str | None,
) -> _Outcome | None:
    """Return None if an adapter can serve the call."""
    leaves = _leaves(arrays, out, storage)
    for value in leaves:
        if isinstance(value, Symbolic):
            return (*value.serve(function, arrays, options, report, out, storage), None)
    for value in leaves:
        find = _finder_for(value.__class__)
        if find is not None and (framework := find(value)) is not None:
            return (*framework.serve(function, arrays, options, report, out, storage), None)
    return None


def run_if_compiled(
    function: str,
    arrays: tuple[Array, ...],
    options: Mapping[str, object],
    report: int,
    out: Array,
    storage: str | None,
) -> _Outcome | None:
    """For torch.compile to read, so it is plain Python. Return None if there is no tensor."""
    import torch

    for value in _leaves(arrays, out, storage):
        if isinstance(value, torch.Tensor):
            from matstack._tracing.torch_compile import serve

            results, status = serve(value, function, arrays, options, report, out, storage)
            return results, status, None
    return None


def _leaves(arrays: tuple[Array, ...], out: Array, storage: str | None) -> list[Array]:
    values = [*arrays, out]
    if storage == "planar":
        values += [part for pair in values if isinstance(pair, (tuple, list)) for part in pair]
    return values


@functools.cache
def _finder_for(kind: type) -> "Callable[[Array], Framework | None] | None":
    if is_from(kind, "torch", "Tensor"):
        from matstack._tracing.torch import torch_if_watching

        return torch_if_watching
    if is_from(kind, "jax", "Array") or is_from(kind, "jax.core", "Tracer"):
        require_supported(sys.modules["jax"])
        from matstack._tracing.jax import JAX

        return lambda _: JAX
    if is_from(kind, "dask.array", "Array"):
        from matstack._tracing.dask import DASK

        return lambda _: DASK
    return None
