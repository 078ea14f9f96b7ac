"""Stands in for the lowering of the primitives behind jax.numpy.linalg.

That is below JAX's derivatives and `vmap`, which work as before. The choice is made when a function
is compiled, and JAX keeps what it has compiled.
"""

import contextlib
import contextvars
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Final

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.interpreters import mlir

from matstack import _native
from matstack._accelerate.verdicts import DeclinedError, Verdict, require, verdict_on
from matstack._dispatch import WITH_STATUS, run
from matstack._types import Array
from matstack._versions import require_supported

require_supported(jax)
try:
    from jax._src.interpreters.mlir import _lowerings as _general_rules
    from jax._src.interpreters.mlir import _platform_specific_lowerings as _rules
except ImportError:
    raise ImportError("it keeps its lowering rules elsewhere") from None

_PLATFORMS: Final = ("cpu", "cuda") if _native.built_with_cuda else ("cpu",)
# While a stand-in is lowered, the primitives within it are JAX's own.
_is_standing_in: Final = contextvars.ContextVar("is_standing_in", default=False)


@contextlib.contextmanager
def replaced() -> Iterator[None]:
    with contextlib.ExitStack() as undo:
        for name, (routine, stand_in) in _STAND_INS.items():
            primitive = getattr(lax.linalg, f"{name}_p")
            for platform in _PLATFORMS:
                rules = _rules[platform]
                if (original := rules.get(primitive)) is None:
                    undo.callback(rules.pop, primitive, None)
                else:
                    undo.callback(rules.__setitem__, primitive, original)
                entry: Any = original or _general_rules[primitive]
                rule = functools.partial(
                    _lower, name, routine, stand_in, getattr(entry, "rule", entry), platform
                )
                mlir.register_lowering(primitive, rule, platform=platform)
        yield


def _lower(
    name: str,
    routine: str,
    stand_in: Callable[..., Sequence[Array]],
    original: Callable[..., Any],
    platform: str,
    context: Any,
    *operands: Any,
    **parameters: Any,
) -> Any:
    if _is_standing_in.get():
        return original(context, *operands, **parameters)
    function, on_gpu = f"jax.lax.linalg.{name}", platform == "cuda"
    a, extents = context.avals_in[0], (0, 0, 0, 0)
    token = _is_standing_in.set(True)
    try:
        _require_one_device(context)
        require(all(isinstance(n, int) for each in context.avals_in for n in each.shape))
        sides = context.avals_in[-1].shape[-1] if len(operands) > 1 else 0
        extents = (math.prod(a.shape[:-2]), a.shape[-2], a.shape[-1], sides)
        if verdict := _native.judge(function, routine, a.dtype, on_gpu, extents):
            raise DeclinedError(verdict)
        require(all(each.size for each in context.avals_in))
        ours = functools.partial(stand_in, on_gpu)
        results = mlir.lower_fun(ours, multiple_results=True)(context, *operands, **parameters)
        verdict = Verdict.TAKEN
    except Exception as error:
        verdict = verdict_on(function, error)
    finally:
        _is_standing_in.reset(token)
    dtype = a.dtype if a.dtype.char in "fdFD" else jnp.dtype("f")
    _native.count_call(function, routine, dtype, on_gpu, extents, verdict)
    return results if verdict == Verdict.TAKEN else original(context, *operands, **parameters)


def _require_one_device(context: Any) -> None:
    """JAX's own calls can be split among devices, and exported to where matstack is absent."""
    module = context.module_context
    require(getattr(module.axis_context, "num_devices", None) == 1)
    require(not module.lowering_parameters.for_export)


def _run(function: str, *arrays: Array, **options: object) -> Any:
    """A failed matrix is NaN, as in JAX."""
    return run(function, arrays, options, fields=lambda *results: results)


def _or_else(
    on_gpu: bool, is_sound: Array, ours: Sequence[Array], theirs: Callable[[], Sequence[Array]]
) -> Any:
    """XLA has no batch whose length depends on values, so JAX does it all if any member is unsound.

    On a GPU the branch would add a wait.
    """
    return ours if on_gpu else lax.cond(is_sound.all(), lambda: [*ours], lambda: [*theirs()])


def _cholesky(_: bool, a: Array) -> Any:
    return _run("cholesky", a, upper=False)


def _lu(on_gpu: bool, a: Array) -> Any:
    lu, pivots = _run("lu_factor", a, pivot=True)
    # This is the test of python/src/accelerate/doubts.cpp.
    upper = abs(jnp.triu(lu[..., : pivots.shape[-1], : pivots.shape[-1]]))
    near = float(np.finfo(a.dtype).eps) ** (2 / 3)
    is_sound = jnp.diagonal(upper, axis1=-2, axis2=-1) > near * upper.sum(-2)
    lu, pivots = _or_else(on_gpu, is_sound, (lu, pivots), lambda: lax.linalg.lu_p.bind(a)[:2])
    return lu, pivots, lax.linalg.lu_pivots_to_permutation(pivots, a.shape[-2])


def _triangular_solve(on_gpu: bool, a: Array, b: Array, **parameters: bool) -> Any:
    def theirs() -> list[Array]:
        return [lax.linalg.triangular_solve_p.bind(a, b, **parameters)]

    transposes = parameters["transpose_a"]
    triangle = a.mT if transposes else a
    options = {
        "upper": parameters["lower"] == transposes,
        "left": parameters["left_side"],
        "unit_diagonal": parameters["unit_diagonal"],
    }
    arrays = triangle.conj() if parameters["conjugate_a"] else triangle, b
    x, status = run("solve_triangular", arrays, options, check=WITH_STATUS)
    return _or_else(on_gpu, status == 0, [x], theirs)


def _qr(_: bool, a: Array, *, full_matrices: bool, pivoting: bool, use_magma: object) -> Any:
    require(not pivoting)
    return _run("qr", a, mode="complete" if full_matrices else "reduced")


def _svd(
    _: bool,
    a: Array,
    *,
    full_matrices: bool,
    compute_uv: bool,
    subset_by_index: object,
    algorithm: Any = None,
) -> Any:
    require(subset_by_index in (None, (0, min(a.shape[-2:]))))
    require(algorithm is None or algorithm.name == "DEFAULT")
    if not compute_uv:
        return _run("svdvals", a)
    u, s, vh = _run("svd", a, full_matrices=full_matrices)
    return s, u, vh


def _eigh(
    _: bool,
    a: Array,
    *,
    lower: bool,
    sort_eigenvalues: bool,
    subset_by_index: object,
    algorithm: object = None,
) -> Any:
    require(subset_by_index in (None, (0, a.shape[-1])) and algorithm is None)
    values, vectors = _run("eigh", a, upper=not lower)
    return vectors, values


# By primitive, the routine and the stand-in.
_STAND_INS: Final[dict[str, tuple[str, Callable[..., Sequence[Array]]]]] = {
    "cholesky": ("cholesky", _cholesky),
    "eigh": ("eigh", _eigh),
    "lu": ("lu_factor", _lu),
    "qr": ("qr", _qr),
    "svd": ("svd", _svd),
    "triangular_solve": ("solve_triangular", _triangular_solve),
}
