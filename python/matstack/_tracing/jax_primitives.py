"""JAX's primitives for an operation and for its tangent. The first is a call through XLA's FFI."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Final

import jax
import jax.export
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from matstack import _derivatives, _native
from matstack._adapters.base import INT32
from matstack._derivatives.algebra import Algebra
from matstack._derivatives.rule import Rule, Wanted
from matstack._specs import BoundOperation
from matstack._tracing.jax_sharding import unsharded, varying_alike
from matstack._tracing.shapes import ResultTypes, find_result_types, mapped_axis_first
from matstack._types import Array, DType, Shape

TARGET: Final = "matstack"
# Stands for a symbolic extent.
_EXAMPLE_EXTENT: Final = 8191

# Gives the results, and then the status if matrices can fail.
_OPERATION: Final = Primitive("matstack")
# Takes the operation's inputs, its outputs, and the tangents of the inputs that are `moving`. It
# is a primitive so that its transpose can be the gradient's formula, which sees unused results.
_TANGENT: Final = Primitive("matstack_tangent")


class JaxAlgebra(Algebra):
    lib = jnp

    def apply(self, operation: BoundOperation, *arrays: Array) -> tuple[Array, ...]:
        outputs = _OPERATION.bind(*varying_alike(arrays), operation=operation)
        return _with_status_or_none(operation, outputs)

    def arange(self, n: int, like: Array) -> Array:
        return jnp.arange(n)

    def zeros(self, shape: Shape, like: Array) -> Array:
        return jnp.zeros_like(like, shape=shape)

    def side_by_side(self, parts: Sequence[Array]) -> Array:
        return jnp.concatenate(parts, -1)

    def cast(self, x: Array, dtype: DType) -> Array:
        return x.astype(dtype)

    def is_complex(self, x: Array) -> bool:
        return bool(x.dtype.kind == "c")

    def is_inexact(self, x: Array) -> bool:
        return x.dtype.kind in "fc"

    def is_at_hand(self, x: Array) -> bool:
        return False

    def constant(self, x: Array) -> Array:
        return jax.lax.stop_gradient(x)

    def confirm(self, suspects: Array, test: Callable[..., Array], *stacks: Array) -> Array:
        return jax.lax.cond(suspects.any(), lambda: suspects & test(*stacks), lambda: suspects)

    def repair(self, matrices: Array, broken: Array, substitutes: Callable[[], Array]) -> Array:
        return jax.lax.cond(
            broken.any(),
            lambda: jnp.where(broken[..., None, None], substitutes(), matrices),
            lambda: matrices,
        )


_ALGEBRA: Final = JaxAlgebra()


@contextlib.contextmanager
def usual_promotion() -> Iterator[None]:
    """The formulas broadcast and mix types, however strict the user's own code is."""
    with jax.numpy_rank_promotion("allow"), jax.numpy_dtype_promotion("standard"):
        yield


def result_types(operation: BoundOperation, arrays: Sequence[Array]) -> ResultTypes:
    if operation.function in _derivatives.COMPOSITES:
        batch, shapes = operation.signature.shapes([x.shape for x in arrays], jnp.broadcast_shapes)
        return ResultTypes([(arrays[0].dtype, shape) for shape in shapes], batch, None)
    inputs = [(x.dtype, x.shape) for x in arrays]
    return find_result_types(operation, inputs, _example_of, jnp.broadcast_shapes)


def _example_of(extent: Any) -> int:
    return _EXAMPLE_EXTENT if jax.export.is_symbolic_dim(extent) else int(extent)


def _with_status_or_none(operation: BoundOperation, outputs: Sequence[Array]) -> tuple[Array, ...]:
    return tuple(outputs) if operation.spec.can_fail else (*outputs, None)


def _output_types(*inputs: Any, operation: BoundOperation) -> list[Any]:
    results, batch, _ = result_types(operation, inputs)
    outputs = [*results, (INT32, batch)] if operation.spec.can_fail else results
    sharding = unsharded(inputs[0])
    return [
        inputs[0].update(shape=shape, dtype=dtype, weak_type=False, sharding=sharding)
        for dtype, shape in outputs
    ]


@usual_promotion()
def _evaluate(*inputs: Array, operation: BoundOperation) -> Sequence[Array]:
    if compose := _derivatives.COMPOSITES.get(operation.function):
        return [compose(_ALGEBRA, *inputs)]
    attributes = {name: _attribute(x) for name, x in operation.options.items() if x is not None}
    types = _output_types(*map(jax.typeof, inputs), operation=operation)
    return jax.ffi.ffi_call(TARGET, types)(*inputs, function=operation.function, **attributes)


def _attribute(option: str | float) -> object:
    if isinstance(option, str):
        return option
    return np.float64(option) if isinstance(option, float) else np.int64(option)


def _map_operation(
    inputs: Sequence[Array], axes: Sequence[int | None], *, operation: BoundOperation
) -> tuple[Sequence[Array], list[int]]:
    outputs = _OPERATION.bind(
        *mapped_axis_first(jnp, operation.function, inputs, axes), operation=operation
    )
    return outputs, [0] * len(outputs)


def _differentiate_operation(
    inputs: Sequence[Array], tangents: Sequence[Array], *, operation: BoundOperation
) -> tuple[Sequence[Array], Sequence[Array]]:
    full, picks = _derivatives.stand_in(operation) or (operation, None)
    outputs = _OPERATION.bind(*inputs, operation=full)
    found = []
    moving = tuple(i for i, tangent in enumerate(tangents) if not isinstance(tangent, ad.Zero))
    if moving and full.function in _derivatives.RULES:
        operands = (*inputs, *outputs, *(tangents[i] for i in moving))
        found = _TANGENT.bind(*operands, operation=full, input_count=len(inputs), moving=moving)
    found += [ad.Zero(jax.typeof(x).to_tangent_aval()) for x in outputs[len(found) :]]
    if picks is None:
        return outputs, found
    pairs = _with_status_or_none(full, list(zip(outputs, found, strict=True)))
    primals, picked = zip(*(pairs[i] for i in picks if pairs[i] is not None), strict=True)
    if operation.function in ("qr", "qr_pivoted"):
        # Without Q, the operation still gives one that has no columns.
        return [primals[0][..., :0], *primals[1:]], [picked[0][..., :0], *picked[1:]]
    return primals, picked


def _transpose_operation(
    cotangents: Sequence[Array], *inputs: Array, operation: BoundOperation
) -> list[Array | None]:
    """Serves jax.linear_transpose, and the tangents' formulas once vmap has unfolded them."""
    wanted = [x.aval.shape if ad.is_undefined_primal(x) else None for x in inputs]
    unknown = [i for i, shape in enumerate(wanted) if shape is not None]
    kind = _derivatives.RULES.get(operation.function)
    if (
        kind is None
        or len(unknown) > 1
        or unknown[0] not in (i % len(inputs) for i in kind.linear_in)
    ):
        raise TypeError(f"{operation.function} is not linear in the arguments to be transposed")
    known = [None if ad.is_undefined_primal(x) else x for x in inputs]
    rule = kind(_ALGEBRA, operation.options, known, [None])
    return _gradients(rule, cotangents[:1], wanted, None)


def _rule_at(
    point: Sequence[Array], operation: BoundOperation, input_count: int
) -> tuple[Rule, Array]:
    inputs = point[:input_count]
    *results, status = _with_status_or_none(operation, point[input_count:])
    kind = _derivatives.RULES[operation.function]
    return kind(_ALGEBRA, operation.options, inputs, results), status


def _tangent_types(
    *operands: Any, input_count: int, moving: tuple[int, ...], **_: Any
) -> list[Any]:
    return [x for x in operands[input_count : -len(moving)] if _ALGEBRA.is_inexact(x)]


@usual_promotion()
def _evaluate_tangent(
    *operands: Array, operation: BoundOperation, input_count: int, moving: tuple[int, ...]
) -> list[Array]:
    rule, _ = _rule_at(operands[: -len(moving)], operation, input_count)
    given = dict(zip(moving, operands[-len(moving) :], strict=True))
    return list(_derivatives.tangents(rule, [given.get(i) for i in range(input_count)]))


def _map_tangent(
    operands: Sequence[Array], axes: Sequence[int | None], **parameters: Any
) -> tuple[list[Array], list[int]]:
    found = jax.vmap(functools.partial(_evaluate_tangent, **parameters), tuple(axes))(*operands)
    return found, [0] * len(found)


def differentiate_through(
    evaluate: Callable[..., list[Array]],
    operands: Sequence[Array],
    tangents: Sequence[Array],
    **parameters: Any,
) -> Any:
    """The derivative rule of a primitive whose `evaluate` JAX can differentiate by itself."""
    given = {i: d for i, d in enumerate(tangents) if not isinstance(d, ad.Zero)}

    def at(moved: dict[int, Array]) -> list[Array]:
        return evaluate(*(moved.get(i, x) for i, x in enumerate(operands)), **parameters)

    return jax.jvp(at, ({i: operands[i] for i in given},), (given,))


def _transpose_tangent(
    cotangents: Sequence[Array],
    *operands: Array,
    operation: BoundOperation,
    input_count: int,
    moving: tuple[int, ...],
) -> list[Array | None]:
    point, tangents = operands[: -len(moving)], operands[-len(moving) :]
    rule, status = _rule_at(point, operation, input_count)
    unknown = [i for i, d in zip(moving, tangents, strict=True) if ad.is_undefined_primal(d)]
    wanted = [x.shape if i in unknown else None for i, x in enumerate(rule.inputs)]
    of_results = [*cotangents, *[None] * (len(rule.results) - len(cotangents))]
    found = _gradients(rule, of_results, wanted, status)
    return [*[None] * len(point), *(found[i] for i in moving)]


@usual_promotion()
def _gradients(
    rule: Rule, cotangents: Sequence[Array], wanted: Wanted, status: Array
) -> list[Array | None]:
    """JAX's cotangents are the conjugates of the formulas' gradients."""
    given = [None if g is None or isinstance(g, ad.Zero) else jnp.conj(g) for g in cotangents]
    found = _derivatives.gradients(rule, given, wanted, status)
    return [None if g is None else g.conj() for g in found]


def define(
    primitive: Primitive,
    evaluate: Callable[..., Any],
    output_types: Callable[..., Any],
    map_over: Callable[..., Any],
    differentiate: Callable[..., Any],
    transpose: Callable[..., Any],
) -> None:
    primitive.multiple_results = True
    primitive.def_impl(evaluate)
    primitive.def_abstract_eval(output_types)
    mlir.register_lowering(primitive, mlir.lower_fun(evaluate, multiple_results=True))
    batching.primitive_batchers[primitive] = map_over
    ad.primitive_jvps[primitive] = differentiate
    ad.primitive_transposes[primitive] = transpose


for _platform, _handler in _native.xla_handlers().items():
    jax.ffi.register_ffi_target(TARGET, _handler, platform=_platform)
define(
    _OPERATION,
    _evaluate,
    _output_types,
    _map_operation,
    _differentiate_operation,
    _transpose_operation,
)
define(
    _TANGENT,
    _evaluate_tangent,
    _tangent_types,
    _map_tangent,
    functools.partial(differentiate_through, _evaluate_tangent),
    _transpose_tangent,
)
