"""`matstack.planar` and `matstack.interleaved`, for complex numbers kept in real arrays."""

from collections.abc import Mapping
from typing import Any, cast

from matstack._dispatch import run
from matstack._lu import LUResult
from matstack._specs import with_vectors
from matstack._types import Array


class ComplexAsReals:
    """Functions on complex matrices that are stored as real arrays.

    `matstack.planar` takes and returns `(real, imag)` pairs of arrays. `matstack.interleaved` takes
    and returns arrays with a last axis of 2. Pivots and statuses are plain int32 arrays.
    """

    def __init__(self, storage: str) -> None:
        self._storage = storage

    def matmul(self, a: Array, b: Array, /, *, out: Array = None) -> Array:
        """Multiply matrices, as `matstack.matmul` does."""
        return self._run("matmul", (a, b), {}, out=out)

    def solve(
        self,
        a: Array,
        b: Array,
        /,
        *,
        pivot: bool = True,
        positive_definite: bool = False,
        out: Array = None,
        check: bool = True,
        vectors: bool = False,
    ) -> Array:
        """Solve `a @ x = b`, as `matstack.solve` does."""
        options = {"pivot": pivot, "positive_definite": positive_definite}
        return self._run(with_vectors("solve", vectors), (a, b), options, out=out, check=check)

    def inv(self, a: Array, /, *, out: Array = None, check: bool = True) -> Array:
        """Invert matrices, as `matstack.inv` does."""
        return self._run("inv", (a,), {}, out=out, check=check)

    def lu_factor(self, a: Array, /, *, pivot: bool = True, check: bool = True) -> LUResult:
        """Factor matrices, as `matstack.lu_factor` does."""
        factors = self._run("lu_factor", (a,), {"pivot": pivot}, check=check, fields=LUResult)
        return cast("LUResult", factors)

    def lu_solve(
        self,
        lu: Array,
        pivots: Array,
        b: Array,
        /,
        *,
        adjoint: bool = False,
        out: Array = None,
        check: bool = True,
        vectors: bool = False,
    ) -> Array:
        """Solve `a @ x = b` from `lu_factor(a)`, as `matstack.lu_solve` does."""
        arrays = (lu, pivots, b)
        return self._run(
            with_vectors("lu_solve", vectors), arrays, {"adjoint": adjoint}, out=out, check=check
        )

    def _run(
        self, function: str, arrays: tuple[Array, ...], options: Mapping[str, object], **rest: Any
    ) -> Any:
        return run(function, arrays, options, storage=self._storage, **rest)


planar = ComplexAsReals("planar")
interleaved = ComplexAsReals("interleaved")
