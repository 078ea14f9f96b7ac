"""Fused calls on JAX's arrays. A pass is a primitive, and so is its tangent."""

import functools
from collections.abc import Sequence
from typing import Any, Final

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad

from matstack._adapters.base import INT32
from matstack._arguments import REPORT_FAILURES
from matstack._fusion.library import Library, Round
from matstack._fusion.lowering import lower
from matstack._fusion.program import Program
from matstack._fusion.replay import replay
from matstack._fusion.runner import Outcome, Runner, pass_for, raise_failure
from matstack._fusion.tape import Dialect
from matstack._fusion.transforms import pull_back, push_forward
from matstack._tracing import jax_primitives
from matstack._tracing.jax import JAX
from matstack._tracing.jax_sharding import gathered, unsharded, varying_alike
from matstack._types import Array, DType

# Takes and gives the pass's own types. The last output is the status, or the failed steps' numbers.
_PASS: Final = Primitive("matstack_fused")
# Takes a pass's inputs, its status, and the tangents of the inputs that are `moving`.
_TANGENT: Final = Primitive("matstack_fused_tangent")


class _JaxLibrary(Library):
    def function(self, name: str) -> Any:
        if name == "complex":
            return lambda *parts: jax.lax.complex(*jnp.broadcast_arrays(*parts))
        return super().function(name)

    def cast(self, x: Array, dtype: DType) -> Array:
        return jnp.asarray(x, dtype)

    def detach(self, x: Array) -> Array:
        return jax.lax.stop_gradient(x)

    def loop(
        self, step: Round, carries: list[Array], items: list[Array], backwards: bool
    ) -> tuple[list[Array], list[Array]]:
        return jax.lax.scan(step, carries, items, reverse=backwards)


_LIBRARY: Final = _JaxLibrary(jnp)


class JaxRunner(Runner):
    library = _LIBRARY
    device = None

    def __init__(self, arrays: Sequence[Array]) -> None:
        default = jax.dtypes.canonicalize_dtype(np.float64)
        self.dialect = Dialect("jax", True, default.name, is_narrow=default == np.float32)
        placed = [
            x for x in arrays if isinstance(x, jax.Array) and not isinstance(x, jax.core.Tracer)
        ]
        platform = next(iter(placed[0].devices())).platform if placed else jax.default_backend()
        self.on_gpu = platform == "gpu"

    def adopt(self, value: object) -> tuple[Array, DType]:
        return JAX.adopt(value)

    def run(self, program: Program, inputs: Sequence[Array], report: int) -> Outcome:
        outputs, status, any_failed = _run_compiled(program, self.on_gpu, False, *inputs)
        is_traced = any(isinstance(x, jax.core.Tracer) for x in (*inputs, *outputs, status))
        if report == REPORT_FAILURES and not is_traced and program.origins and any_failed:
            raise_failure(
                program, status, _run_compiled(program, self.on_gpu, True, *inputs)[1], status
            )
        return outputs, status


@functools.partial(jax.jit, static_argnums=(0, 1, 2))
def _run_compiled(
    program: Program, on_gpu: bool, reports_steps: bool, *inputs: Array
) -> tuple[list[Array], Array, Array]:
    outputs, status = _run(program, [gathered(x) for x in inputs], on_gpu, reports_steps)
    return outputs, status, status.any()


@jax_primitives.usual_promotion()
def _run(
    program: Program, inputs: Sequence[Array], on_gpu: bool, reports_steps: bool = False
) -> Outcome:
    if pass_for(program, on_gpu) is None:
        outputs, status, steps = replay(_LIBRARY, program, inputs, is_eager=False)
        return outputs, steps if reports_steps else status
    native = varying_alike(_LIBRARY.as_native(program, inputs))
    *outputs, status = _PASS.bind(
        *native, program=program, on_gpu=on_gpu, reports_steps=reports_steps
    )
    return _LIBRARY.from_native(program, outputs), status


def _output_types(*inputs: Any, program: Program, **_: Any) -> list[Any]:
    batch, shapes = program.shapes([x.shape for x in inputs])
    types = (*map(program.native_dtype, program.results), INT32)
    return [
        inputs[0].update(shape=shape, dtype=dtype, weak_type=False, sharding=unsharded(inputs[0]))
        for shape, dtype in zip((*shapes, batch), types, strict=True)
    ]


def _evaluate(*inputs: Array, program: Program, on_gpu: bool, reports_steps: bool) -> Any:
    call = jax.ffi.ffi_call(
        jax_primitives.TARGET, _output_types(*map(jax.typeof, inputs), program=program)
    )
    return call(
        *inputs, function="fuse", program=lower(program).text, reports_steps=np.int64(reports_steps)
    )


def _map_pass(
    inputs: Sequence[Array], axes: Sequence[int | None], *, program: Program, **others: Any
) -> tuple[Sequence[Array], list[int]]:
    outputs = _PASS.bind(
        *_LIBRARY.mapped_axis_first(program, inputs, axes), program=program, **others
    )
    return outputs, [*(int(program.is_stacked(i)) for i in range(len(program.outputs))), 0]


def _differentiate_pass(
    inputs: Sequence[Array],
    tangents: Sequence[Array],
    *,
    program: Program,
    on_gpu: bool,
    **others: Any,
) -> tuple[Sequence[Array], Sequence[Array]]:
    outputs = _PASS.bind(*inputs, program=program, on_gpu=on_gpu, **others)
    moving = tuple(i for i, tangent in enumerate(tangents) if not isinstance(tangent, ad.Zero))
    operands = (*inputs, outputs[-1], *(tangents[i] for i in moving))
    found = _TANGENT.bind(*operands, program=program, on_gpu=on_gpu, moving=moving)
    return outputs, [*found, ad.Zero(jax.typeof(outputs[-1]).to_tangent_aval())]


def _refuse_transpose(*_: Any, program: Program, **__: Any) -> Any:
    raise TypeError(f"{program.name} is fused, and is not known to be linear. Use jax.vjp")


def _tangent_types(*operands: Any, program: Program, **_: Any) -> list[Any]:
    return _output_types(*operands[: len(program.inputs)], program=program)[:-1]


def _applier(on_gpu: bool) -> Any:
    return lambda program, inputs, summed=(): _run(program, inputs, on_gpu)[0]


def _evaluate_tangent(
    *operands: Array, program: Program, on_gpu: bool, moving: tuple[int, ...]
) -> list[Array]:
    count = len(program.inputs)
    given = dict(zip(moving, operands[count + 1 :], strict=True))
    tangents = [given.get(i) for i in range(count)]
    found = push_forward(_applier(on_gpu), _LIBRARY, program, operands[:count], tangents)
    return list(map(_LIBRARY.cast, found, map(program.native_dtype, program.results)))


def _map_tangent(
    operands: Sequence[Array], axes: Sequence[int | None], *, program: Program, **others: Any
) -> tuple[Sequence[Array], list[int]]:
    """It stays one primitive, so that it can still be transposed."""
    count, moving = len(program.inputs), others["moving"]
    size = next(x.shape[axis] for x, axis in zip(operands, axes, strict=True) if axis is not None)
    # An input and its tangent must keep one shape, and the batch must get the axis in any case.
    paired = {i: count + 1 + k for k, i in enumerate(moving)}
    operands, axes = list(operands), list(axes)
    for i, k in paired.items():
        for own, other in ((i, k), (k, i)):
            if axes[own] is None and axes[other] is not None:
                operands[own], axes[own] = jax.lax.broadcast(operands[own], (size,)), 0
    inputs = _LIBRARY.mapped_axis_first(program, operands[:count], axes[:count])
    mixed = [paired.get(i, i) for i in range(count)]
    tangents = _LIBRARY.mapped_axis_first(
        program, [operands[i] for i in mixed], [axes[i] for i in mixed]
    )
    axis = axes[count]
    status = operands[count] if axis is None else jnp.moveaxis(operands[count], axis, 0)
    found = _TANGENT.bind(
        *inputs, status, *(tangents[i] for i in moving), program=program, **others
    )
    return found, [int(program.is_stacked(i)) for i in range(len(found))]


def _transpose_tangent(
    cotangents: Sequence[Array],
    *operands: Array,
    program: Program,
    on_gpu: bool,
    moving: tuple[int, ...],
) -> list[Array | None]:
    """JAX's cotangents are the conjugates of the rules' gradients."""
    count = len(program.inputs)
    inputs, status, tangents = operands[:count], operands[count], operands[count + 1 :]
    unknown = [i for i, d in zip(moving, tangents, strict=True) if ad.is_undefined_primal(d)]
    given = [None if g is None or isinstance(g, ad.Zero) else jnp.conj(g) for g in cotangents]
    wanted = [i in unknown for i in range(count)]
    found = pull_back(_applier(on_gpu), _LIBRARY, program, inputs, status, given, wanted)
    results = [
        None if g is None else jnp.conj(g).astype(x.dtype)
        for g, x in zip(found, inputs, strict=True)
    ]
    return [*[None] * (count + 1), *(results[i] for i in moving)]


jax_primitives.define(
    _PASS, _evaluate, _output_types, _map_pass, _differentiate_pass, _refuse_transpose
)
jax_primitives.define(
    _TANGENT,
    _evaluate_tangent,
    _tangent_types,
    _map_tangent,
    functools.partial(jax_primitives.differentiate_through, _evaluate_tangent),
    _transpose_tangent,
)
