"""Fused calls on PyTorch's tensors."""

from collections.abc import Callable, Sequence
from typing import Any, Final

import numpy as np
import torch

from matstack._adapters.base import INT32
from matstack._adapters.torch import TO_NUMPY, TO_TORCH, TorchAdapter, adopt_tensor
from matstack._arguments import REPORT_FAILURES, REPORT_NOTHING, REPORT_STATUS
from matstack._fusion.library import Library
from matstack._fusion.program import Program, decode
from matstack._fusion.runner import EagerRunner, Outcome, Runner, pass_for, run_by_steps
from matstack._fusion.tape import Dialect
from matstack._fusion.transforms import pull_back, push_forward
from matstack._tracing.torch_operator import NOT_CAPTURED
from matstack._tracing.torch_watchers import has_values, is_watched
from matstack._types import Array, DType, Shape

_OPERATORS: Final = torch.library.Library("matstack", "FRAGMENT")


class TorchLibrary(Library):
    def __init__(self, device: torch.device) -> None:
        super().__init__(torch)
        self._device = device

    def function(self, name: str) -> Any:
        return getattr(torch, "eq" if name == "equal" else name)

    def cast(self, x: Array, dtype: DType) -> Array:
        return x if x.dtype is TO_TORCH[dtype] else x.to(TO_TORCH[dtype])

    def full(self, shape: Shape, number: Any, dtype: DType) -> Array:
        return torch.full(shape, number, dtype=TO_TORCH[dtype], device=self._device)

    def constant(self, array: Array) -> Array:
        return torch.tensor(array, device=self._device)

    def detach(self, x: Array) -> Array:
        return x.detach()


def _dialect() -> Dialect:
    default = np.promote_types(TO_NUMPY.get(torch.get_default_dtype(), np.float32), np.float32)
    return Dialect("torch", has_weak_integers=True, default_float=default.name)


def _eager_runner(first: torch.Tensor) -> EagerRunner:
    return EagerRunner(TorchAdapter(first), TorchLibrary(first.device), _dialect(), first.device)


def runner_for(arrays: Sequence[Array]) -> Runner:
    if any(isinstance(x, torch.Tensor) and is_watched(x) for x in arrays):
        return TorchRunner(arrays[0].device)
    return _PlainRunner(
        TorchAdapter(arrays[0]), TorchLibrary(arrays[0].device), _dialect(), arrays[0].device
    )


class _PlainRunner(EagerRunner):
    """No argument is watched, but a tensor that the function reached by itself may be."""

    def run(self, program: Program, inputs: Sequence[Array], report: int) -> Outcome:
        for x in inputs:
            if getattr(x, "requires_grad", False) and is_watched(x):
                return TorchRunner(x.device).run(program, inputs, report)
        return super().run(program, inputs, report)


class TorchRunner(Runner):
    """For tensors that autograd, a transform or a compiler is watching."""

    def __init__(self, device: torch.device) -> None:
        self.library = TorchLibrary(device)
        self.dialect = _dialect()
        self.device = self._device = device
        self.on_gpu = device.type == "cuda"

    def adopt(self, value: object) -> tuple[Array, DType]:
        return adopt_tensor(value, self._device)

    def run(self, program: Program, inputs: Sequence[Array], report: int) -> Outcome:
        if pass_for(program, self.on_gpu) is None:
            tensors = [x for x in inputs if isinstance(x, torch.Tensor)]
            can_look = all(has_values(x.detach()) for x in tensors)
            return run_by_steps(self, program, inputs, report, can_look)
        if report == REPORT_NOTHING or not program.origins:
            # The backward pass must know which members failed.
            report = REPORT_STATUS
        *outputs, status = _apply(program, report, *self.library.as_native(program, inputs))
        return self.library.from_native(program, outputs), status

    def apply(
        self, program: Program, inputs: Sequence[Array], /, summed: Sequence[bool] = ()
    ) -> list[Array]:
        if not any(map(is_watched, inputs)):
            runner = _eager_runner(inputs[0])
            if found := runner.run_pass(
                program, inputs, REPORT_NOTHING, () if self.on_gpu else summed
            ):
                return self.library.from_native(program, found[0])
        return self.run(program, inputs, REPORT_NOTHING)[0]


class _Pass(torch.autograd.Function):
    """Takes and gives the pass's own types. The status comes last, empty if it was checked."""

    @staticmethod
    def forward(program: Program, report: int, *inputs: torch.Tensor) -> tuple[Array, ...]:
        if not any(map(is_watched, inputs)):
            return tuple(_compute(program, report, inputs))
        may_wait = report == REPORT_FAILURES and inputs[0].is_cuda
        operator = torch.ops.matstack.fused_and_wait if may_wait else torch.ops.matstack.fused
        return tuple(operator(program.text, report, list(inputs)))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Sequence[Array]) -> None:
        ctx.program, ctx.report, *tensors = inputs
        ctx.set_materialize_grads(False)
        ctx.mark_non_differentiable(output[-1])
        ctx.save_for_backward(*tensors, output[-1])
        ctx.save_for_forward(*tensors, output[-1])

    @staticmethod
    def backward(ctx: Any, *gradients: Array) -> tuple[Array, ...]:
        return None, None, *_gradients(ctx, gradients[:-1], ctx.needs_input_grad[2:])

    @staticmethod
    def jvp(ctx: Any, *tangents: Array) -> tuple[Array, ...]:
        program, (*inputs, _) = ctx.program, ctx.saved_tensors
        runner = TorchRunner(inputs[0].device)
        found = push_forward(runner.apply, runner.library, program, inputs, tangents[2:])
        types = map(program.native_dtype, program.results)
        return *map(runner.library.cast, found, types), None

    @staticmethod
    def vmap(
        info: Any, in_dims: tuple[Any, ...], program: Program, report: int, *inputs: torch.Tensor
    ) -> tuple[Any, tuple[int | None, ...]]:
        moved = TorchLibrary(inputs[0].device).mapped_axis_first(program, inputs, in_dims[2:])
        axes = (int(program.is_stacked(i)) for i in range(len(program.outputs)))
        return _apply(program, report, *moved), (*axes, None if report == REPORT_FAILURES else 0)


_apply: Final[Callable[..., Any]] = _Pass.apply


def _gradients(ctx: Any, given: Sequence[Array], wanted: Sequence[bool]) -> list[Array]:
    *inputs, status = ctx.saved_tensors
    runner = TorchRunner(inputs[0].device)
    status = None if ctx.report == REPORT_FAILURES else status
    found = pull_back(runner.apply, runner.library, ctx.program, inputs, status, given, wanted)
    return [None if g is None else g.to(x.dtype) for g, x in zip(found, inputs, strict=True)]


def _compute(program: Program, report: int, inputs: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    runner = _eager_runner(inputs[0])
    if (found := runner.run_pass(program, inputs, report)) is None:
        outputs, status = run_by_steps(runner, program, inputs, report)
        types = map(program.native_dtype, program.results)
        found = (
            [runner.library.cast(*x).contiguous() for x in zip(outputs, types, strict=True)],
            status,
        )
    return [
        *found[0],
        runner.library.full((0,), 0, INT32) if report == REPORT_FAILURES else found[1],
    ]


def _allocate(text: str, report: int, inputs: list[torch.Tensor]) -> list[torch.Tensor]:
    program = decode(text)
    batch, shapes = program.shapes([tuple(x.shape) for x in inputs])
    types = (*map(program.native_dtype, program.results), INT32)
    pairs = zip((*shapes, (0,) if report == REPORT_FAILURES else batch), types, strict=True)
    return [inputs[0].new_empty(shape, dtype=TO_TORCH[dtype]) for shape, dtype in pairs]


def _keep_for_operator(ctx: Any, inputs: tuple[Any, ...], output: list[Array]) -> None:
    ctx.program, ctx.report = decode(inputs[0]), inputs[1]
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(*inputs[2], output[-1])


def _differentiate_operator(ctx: Any, gradients: list[Array]) -> tuple[Any, ...]:
    """An exported program holds the operator alone."""
    return None, None, _gradients(ctx, gradients[:-1], ctx.needs_input_grad[2])


for _name, _tags in (("fused", ()), ("fused_and_wait", NOT_CAPTURED)):
    _OPERATORS.define(
        f"{_name}(str program, int report, Tensor[] inputs) -> Tensor[]",
        tags=(*_tags, torch.Tag.pt2_compliant_tag),
    )
    _OPERATORS.impl(
        _name,
        lambda text, report, inputs: _compute(decode(text), report, inputs),
        "CompositeExplicitAutograd",
    )
    torch.library.register_fake(f"matstack::{_name}", _allocate, lib=_OPERATORS)
    torch.library.register_autograd(
        f"matstack::{_name}",
        _differentiate_operator,
        setup_context=_keep_for_operator,
        lib=_OPERATORS,
    )
