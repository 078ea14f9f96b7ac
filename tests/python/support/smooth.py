"""The operations as smooth functions of floating arrays, for NumPy, PyTorch and JAX alike."""

from dataclasses import dataclass

import numpy as np

from operations import OPERATIONS
from operations.operation import Operation, is_floating

DOUBLES = [np.dtype(np.float64), np.dtype(np.complex128)]


@dataclass(frozen=True)
class Case:
    op: Operation
    dtype: np.dtype
    shape: tuple = (3, 3)

    def __str__(self):
        return f"{self.op}-{self.dtype}-{self.shape[0]}x{self.shape[1]}"

    def problem(self, rng, put, batch=(2,), check=True, **source):
        """A function with a tuple of results, and the point to differentiate it at."""
        operands = self.op.operands(rng, self.dtype, batch, *self.shape, **source)
        fixed = {i: put(x) for i, x in enumerate(operands) if not is_floating(x)}

        def function(*floating):
            rest = iter(floating)
            arguments = [fixed[i] if i in fixed else next(rest) for i in range(len(operands))]
            return without_freedom(
                self.op.function, (self.op if check else self.op.unchecked)(*arguments)
            )

        return function, tuple(put(x) for x in operands if is_floating(x))


def cases(dtypes=DOUBLES, shapes=((3, 3), (4, 2), (2, 4)), operations=OPERATIONS):
    return [
        Case(op, dtype, shape)
        for op in operations
        for dtype in dtypes
        for shape in shapes
        if op.function != "matrix_rank"
        and not (op.real_only and dtype.kind == "c")
        and (op.rectangular or shape[0] == shape[1])
    ]


def without_freedom(function, result):
    """The floating results, with the phases of vectors and the basis of a complement cancelled."""
    if function == "svd":
        u, s, vh = result
        k = s.shape[-1]
        phases = u[..., :1, :k].conj()
        rests = [projector(x[..., k:]) for x in (u, vh.mT) if x.shape[-1] > k]
        return u[..., :k] * phases, s, vh[..., :k, :] * phases.mT.conj(), *rests
    if function == "eigh":
        w, v = result
        return w, v * v[..., :1, :].conj()
    if function == "eig":
        w, v = result
        return w, v * v
    if function == "schur":
        t, z = result
        phases = z[..., :1, :].conj()
        return phases.mT.conj() * t * phases, z * phases
    if function in ("qr", "qr_pivoted") and isinstance(result, tuple):
        q, r = result[:2]
        k = r.shape[-1]
        return (q[..., :k], r, projector(q[..., k:])) if q.shape[-1] > k else (q, r)
    if function in ("lu_factor", "lstsq", "cholesky_pivoted"):
        return result[:1]
    return tuple(result) if isinstance(result, tuple) else (result,)


def projector(basis):
    return (basis[..., :, None, :] * basis[..., None, :, :].conj()).sum(-1)


def central_difference(function, point, direction, step=1e-6):
    ahead, behind = (
        function(*(x + sign * step * d for x, d in zip(point, direction, strict=True)))
        for sign in (1, -1)
    )
    return [(x - y) / (2 * step) for x, y in zip(ahead, behind, strict=True)]
