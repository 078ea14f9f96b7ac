"""Hands the derivatives and the rule for vmap to PyTorch."""

import cmath
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, Final

import torch
from torch.autograd import forward_ad

from matstack import _derivatives, _native
from matstack._adapters import torch_internals
from matstack._adapters.torch import TO_NUMPY
from matstack._arguments import REPORT_FAILURES, REPORT_NOTHING, REPORT_STATUS
from matstack._derivatives.algebra import Algebra, Pattern, sum_to_shape
from matstack._derivatives.rule import Rule
from matstack._specs import BoundOperation
from matstack._tracing import torch_operator, torch_undefined
from matstack._tracing.passes import Passes
from matstack._tracing.shapes import mapped_axis_first
from matstack._tracing.torch_operator import Outputs, TorchCall
from matstack._tracing.torch_watchers import has_values, is_differentiated, watcher_of
from matstack._types import Shape

Tensor = torch.Tensor

# Up to this size, an SVD of the whole stack costs less than asking the GPU whether one is needed.
_LARGEST_UNASKED: Final = 32
# Of the input that each CPU thread takes at a time, in a backward pass of many steps.
_PIECE_ELEMENTS: Final = 2**16
# Up to this order, making a mask takes as long as using it on a short stack.
_LARGEST_KEPT_PATTERN: Final = 32


class TorchAlgebra(Algebra):
    lib = torch

    def apply(self, operation: BoundOperation, *arrays: Tensor) -> Outputs:
        return run(TorchCall(operation, REPORT_NOTHING, operation.function), arrays)

    def call(self, function: str, *arrays: Tensor, **options: Any) -> Any:
        """Spare a plain backward pass the wrapping, which costs as much as a short launch."""
        if watcher_of(arrays):
            return super().call(function, *arrays, **options)
        return _UNWATCHED_ALGEBRA.call(function, *arrays, **options)

    def pattern(self, make: Pattern, n: int, like: Tensor) -> Tensor:
        """A GPU makes it afresh, since another stream or a graph could not share it safely."""
        if self.is_at_hand(like) and like.is_cpu and n <= _LARGEST_KEPT_PATTERN:
            return _kept_pattern(make, n, like.dtype)
        return make(self, n, like)  # type: ignore[no-any-return]

    def arange(self, n: int, like: Tensor) -> Tensor:
        return torch.arange(n, device=like.device)

    def zeros(self, shape: Shape, like: Tensor) -> Tensor:
        return like.new_zeros(shape)

    def side_by_side(self, parts: Sequence[Tensor]) -> Tensor:
        return torch.cat(list(parts), -1)

    def cast(self, x: Tensor, dtype: torch.dtype) -> Tensor:
        return x.to(dtype)

    def is_complex(self, x: Tensor) -> bool:
        return x.is_complex()

    def is_inexact(self, x: Tensor) -> bool:
        return x.is_floating_point() or x.is_complex()

    def is_at_hand(self, x: Tensor) -> bool:
        return x.is_cpu and has_values(x)

    def constant(self, x: Tensor) -> Tensor:
        return x.detach()

    def repair(self, matrices: Tensor, broken: Tensor, substitutes: Callable[[], Tensor]) -> Tensor:
        can_ask = broken.is_cpu or matrices.shape[-1] > _LARGEST_UNASKED
        if has_values(broken) and can_ask and not broken.any():
            return matrices
        return torch.where(broken[..., None, None], substitutes(), matrices)


class _WaitingAlgebra(TorchAlgebra):
    """For a pass that waits for its check anyway. Asking a GPU spares it dozens of launches."""

    def is_at_hand(self, x: Tensor) -> bool:
        return has_values(x)


class _UnwatchedAlgebra(TorchAlgebra):
    """For a pass that nothing differentiates or traces, so that its shapes are plain numbers."""

    def call(self, function: str, *arrays: Tensor, **options: Any) -> Any:
        if function not in _derivatives.COMPOSITES and (
            outcome := _native.run_if_plain(function, arrays, options, REPORT_NOTHING, None)
        ):
            return outcome[0][0] if len(outcome[0]) == 1 else tuple(outcome[0])
        return Algebra.call(self, function, *arrays, **options)

    def summed_product(self, left: Tensor, right: Tensor, batch: Shape) -> Any:
        is_shared = left.ndim != len(batch) + 2 or right.ndim != left.ndim or 1 in batch
        if is_shared:
            return super().summed_product(left, right, batch)
        return self.call("matmul", left, right)


_ALGEBRA: Final = TorchAlgebra()
_UNWATCHED_ALGEBRA: Final = _UnwatchedAlgebra()
_WAITING_ALGEBRA: Final = _WaitingAlgebra()


@functools.cache
def _kept_pattern(make: Pattern, n: int, dtype: torch.dtype) -> Tensor:
    # A later pass may have to save it, which an inference tensor forbids.
    with torch.inference_mode(False):
        return make(_ALGEBRA, n, torch.empty(0, dtype=dtype, device="cpu"))  # type: ignore[no-any-return]


def run(call: TorchCall, tensors: Sequence[Tensor]) -> Outputs:
    """Run a call in sight of whatever differentiates, maps or traces it."""
    if any(map(torch_internals.is_legacy_batched, tensors)):
        # torch.autograd's own vmap knows no Functions, but loops over an operator.
        return _evaluate(call, tensors)
    transforms = torch_internals.possible_transforms()
    if is_differentiated(tensors, transforms):
        return differentiate(call, tensors, transformed=bool(transforms))
    if "Vmap" in transforms:
        return _Transformed.apply(call, *tensors)  # type: ignore[no-any-return, no-untyped-call]
    return _evaluate(call, tensors)


def differentiate(call: TorchCall, tensors: Sequence[Tensor], *, transformed: bool) -> Outputs:
    """Run a call as an `autograd.Function`. It is `transformed` under torch.func."""
    operation, picks = _derivatives.stand_in(call.operation) or (call.operation, None)
    full_call = TorchCall(operation, call.report or REPORT_STATUS, call.asked)
    form: Any = _Transformed if transformed else _Eager
    try:
        outputs: Outputs = form.apply(full_call, *tensors)
    except (TypeError, ValueError) as error:
        # A stand-in refuses the same arguments, but under its own name.
        function, _, complaint = str(error).partition(": ")
        if function == operation.function != call.asked:
            raise type(error)(f"{call.asked}: {complaint}") from None
        raise
    if picks:
        outputs = tuple(outputs[i] for i in picks)
    return outputs if call.report == REPORT_STATUS else (*outputs[:-1], None)


def _evaluate(call: TorchCall, tensors: Sequence[Tensor]) -> Outputs:
    if compose := _derivatives.COMPOSITES.get(call.operation.function):
        return compose(_ALGEBRA, *tensors), None
    return torch_operator.run_if_plain(call, tensors) or torch_operator.run_operator(call, tensors)


def _remember(
    ctx: Any, call: TorchCall, tensors: Sequence[Tensor], outputs: Outputs, may_have_tangents: bool
) -> None:
    *results, status = outputs
    ctx.set_materialize_grads(False)
    ctx.call, ctx.shapes = call, [x.shape for x in tensors]
    ctx.rule = rule = _derivatives.RULES.get(call.operation.function)
    if rule is None:
        return
    kept = [x if i in rule.reads_inputs else None for i, x in enumerate(tensors)]
    if rule.consults_input:
        # `data` leaves the program free to change the tensor before the backward pass.
        kept[0] = tensors[0].data if has_values(tensors[0]) else tensors[0]
    ctx.save_for_backward(
        *kept, *(results if rule.reads_results else [None] * len(results)), status
    )
    if may_have_tangents:
        ctx.save_for_forward(*tensors, *results, status)


def _recall(ctx: Any, saved: Sequence[Any]) -> Rule:
    count = len(ctx.shapes)
    waits = ctx.rule.undefined and ctx.call.report == REPORT_FAILURES
    algebra = _WAITING_ALGEBRA if waits else _ALGEBRA
    rule: Rule = ctx.rule(algebra, ctx.call.operation.options, saved[:count], saved[count:-1])
    return rule


def _piece_length(shape: Shape) -> int:
    return max(1, _PIECE_ELEMENTS // max(1, shape[-2] * shape[-1])) * torch.get_num_threads()


def _gradient_of_many_steps(
    ctx: Any, saved: Sequence[Any], of_results: Sequence[Any]
) -> Tensor | None:
    """Give None unless there is a quicker way than to run the rule on whole stacks."""
    (shape,), arrays = ctx.shapes, (*saved[:-1], *of_results)
    given = [g for g in of_results if g is not None]
    if not given or not all(map(has_values, given)):
        return None
    is_cpu, undefined = given[0].is_cpu, ctx.rule.undefined
    # Only a checked call may wait for a GPU, to see that the gradient exists.
    may_look = is_cpu or not undefined or ctx.call.report == REPORT_FAILURES
    if saved[-1] is None and may_look:
        dtypes = [TO_NUMPY.get(x.dtype) for x in arrays if x is not None]
        found: Tensor | None = Passes.gradient(
            ctx.call.operation, shape, arrays, dtypes, not is_cpu
        )
        if found is not None and (not undefined or cmath.isfinite(found.sum().item())):
            return found
    if is_cpu and math.prod(shape[:-2]) > 2 * _piece_length(shape):
        found = _gradient_in_pieces(ctx, saved, of_results)
        return _checked(ctx, found, (*saved, *of_results)) if undefined else found
    return None


def _gradients_of_few_steps(
    ctx: Any, saved: Sequence[Any], gradient: Tensor, wanted: Sequence[Shape | None]
) -> Outputs | None:
    """For one result. The general way's tests would take longer than a short stack's products."""
    count, kind = len(wanted), ctx.rule
    if saved[-1] is not None or kind.undefined or kind.failed is not Rule.failed:
        return None
    if 0 in gradient.shape or 0 in ctx.shapes[0]:
        return None
    rule = kind(_UNWATCHED_ALGEBRA, ctx.call.operation.options, saved[:count], saved[count:-1])
    found: list[Tensor | None] = [None] * count
    for i, (g, shape) in enumerate(zip(rule.gradients(wanted, gradient), wanted, strict=False)):
        if g is not None and shape is not None:
            found[i] = g if g.shape == shape else sum_to_shape(g, shape)
    return None, *found


def _gradient_in_pieces(ctx: Any, saved: Sequence[Any], of_results: Sequence[Any]) -> Tensor:
    """Intermediate arrays then stay in the cache, and reuse memory that is already mapped."""
    (shape,) = ctx.shapes
    length = _piece_length(shape)
    stacks = [None if x is None else x.flatten(0, len(shape) - 3) for x in (*saved, *of_results)]
    pieces: list[Any] = []
    for start in range(0, math.prod(shape[:-2]), length):
        piece = [None if x is None else x[start : start + length] for x in stacks]
        kept, given = piece[: len(saved)], piece[len(saved) :]
        wanted = (min(length, math.prod(shape[:-2]) - start), *shape[-2:])
        pieces += _derivatives.gradients(_recall(ctx, kept), given, [wanted], kept[-1])
    return torch.cat(pieces).view(shape)


def _checked(ctx: Any, gradient: Tensor, sources: Sequence[Tensor | None]) -> Tensor:
    """Follow the call's `check`. qr has none, and never waits for a GPU."""
    call = ctx.call
    if call.report != REPORT_FAILURES and not (call.asked == "qr" and gradient.is_cpu):
        return gradient
    given, causes = [x for x in sources if x is not None], ctx.rule.undefined
    is_readable = has_values(gradient)
    return torch_undefined.checked(gradient, given, call.asked, causes, is_readable=is_readable)


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def backward(ctx: Any, *of_outputs: Tensor | None) -> Outputs:
        needed = zip(ctx.shapes, ctx.needs_input_grad[1:], strict=True)
        wanted = [shape if is_needed else None for shape, is_needed in needed]
        saved = ctx.saved_tensors
        is_unwatched = not torch.is_grad_enabled() and not watcher_of(())
        sole = of_outputs[0] if len(of_outputs) == 2 else None
        if is_unwatched and sole is not None and not ctx.rule.has_many_steps:
            quick = _gradients_of_few_steps(ctx, saved, sole, wanted)
            if quick is not None:
                return quick
        of_results = [g if g is None or _ALGEBRA.is_inexact(g) else None for g in of_outputs[:-1]]
        if is_unwatched and len(wanted) == 1 and ctx.rule.has_many_steps:
            only = _gradient_of_many_steps(ctx, saved, of_results)
            if only is not None:
                return None, only
        found = _derivatives.gradients(_recall(ctx, saved), of_results, wanted, saved[-1])
        if ctx.rule.undefined:
            found = [None if g is None else _checked(ctx, g, (*saved, *of_results)) for g in found]
        return None, *found

    @staticmethod
    def jvp(ctx: Any, _: None, *of_inputs: Tensor | None) -> Outputs:
        if ctx.rule is None:
            return None, None
        # PyTorch turns forward mode off here, which would make an outer jvp of this one zero.
        with torch_internals.forward_mode_enabled():
            saved = [None if x is None else _without_tangent(x) for x in ctx.saved_tensors]
            found = _derivatives.tangents(_recall(ctx, saved), of_inputs)
        return *found, *[None] * (len(saved) - len(of_inputs) - len(found))


def _without_tangent(x: Tensor) -> Tensor:
    return forward_ad.unpack_dual(x).primal if _ALGEBRA.is_inexact(x) else x


class _Eager(_Differentiable):
    """Quicker to call than the form that torch.func needs."""

    @staticmethod
    def forward(ctx: Any, call: TorchCall, *tensors: Tensor) -> Outputs:
        outputs = _evaluate(call, tensors)
        _remember(ctx, call, tensors, outputs, torch_internals.FORWARD_MODE._current_level >= 0)
        return outputs


class _Transformed(_Differentiable):
    @staticmethod
    def forward(call: TorchCall, *tensors: Tensor) -> Outputs:
        return _evaluate(call, tensors)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Outputs) -> None:
        _remember(ctx, inputs[0], inputs[1:], output, may_have_tangents=True)

    @staticmethod
    def vmap(
        _: object, axes: Sequence[int | None], call: TorchCall, *tensors: Tensor
    ) -> tuple[Outputs, tuple[int | None, ...]]:
        outputs = run(call, mapped_axis_first(torch, call.operation.function, tensors, axes[1:]))
        return outputs, tuple(None if x is None else 0 for x in outputs)


def _run_with_autograd(operator: Any, text: str, *operands: Tensor | None) -> Outputs:
    """Serves exported and traced programs, which call the operator itself."""
    tensors = [x for x in operands if x is not None]
    if is_differentiated(tensors, ()):
        call = TorchCall.decode(text)
        return torch_operator.padded(call, run(call, tensors))
    with torch_internals.below_autograd():
        return operator(text, *operands)  # type: ignore[no-any-return]


torch_operator.define_operators(_run_with_autograd)
