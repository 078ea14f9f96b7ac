"""The operators that stand for matstack's calls in PyTorch's graphs. They have no derivatives."""

import functools
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Final

import torch

from matstack import _native
from matstack._adapters import torch_internals
from matstack._adapters.torch import TO_NUMPY, TO_TORCH, TorchAdapter
from matstack._arguments import REPORT_FAILURES, REPORT_STATUS, read_arguments
from matstack._derivatives.algebra import Operation
from matstack._errors import LinAlgError
from matstack._tracing.signatures import Signature, argument_names, find_signature

# The results, and then the status or None.
Outputs = tuple[Any, ...]

# Above this size, the GPU's work may go to routines that a CUDA graph cannot capture.
_LARGEST_CAPTURED: Final = 32
# An operator gives three results and a status. It fills those that it lacks with this type.
_OUTPUT_COUNT: Final = 4
_ABSENT: Final = torch.bool
# Stands for an extent that depends on data.
_EXAMPLE_EXTENT: Final = 8191

LIBRARY: Final = torch.library.Library("matstack", "DEF")
# The tags that keep an operator out of torch.compile's CUDA graphs. PyTorch has none before 2.8.
NOT_CAPTURED: Final = (
    (torch.Tag.cudagraph_unsafe,) if hasattr(torch.Tag, "cudagraph_unsafe") else ()
)


@dataclass(slots=True)
class Call:
    """`asked` is the function that the user called, for which the operation may stand in."""

    operation: Operation
    report: int
    asked: str

    def encode(self) -> str:
        return json.dumps([*self.operation, self.report, self.asked])

    @staticmethod
    @functools.lru_cache(maxsize=1024)
    def decode(text: str) -> "Call":
        function, options, report, asked = json.loads(text)
        return Call(Operation(function, tuple(map(tuple, options))), report, asked)


def run_if_plain(call: Call, tensors: Sequence[torch.Tensor]) -> Outputs | None:
    """Return None if PyTorch must see the call, or a tensor must be copied first."""
    function, options = call.operation
    arrays = dict(zip(argument_names(function), tensors, strict=False))
    outcome = _native.run_if_plain(function, arrays, dict(options), call.report, None)
    return outcome and _outputs(call, *outcome)


def run_operator(call: Call, tensors: Sequence[torch.Tensor]) -> Outputs:
    may_wait = tensors[0].is_cuda and (
        call.report == REPORT_FAILURES or any(n > _LARGEST_CAPTURED for n in tensors[0].shape[-2:])
    )
    operator = torch.ops.matstack.run_and_wait if may_wait else torch.ops.matstack.run
    *results, status = operator.default(call.encode(), *tensors)
    return (
        *(x for x in results if x.dtype != _ABSENT),
        None if status.dtype == _ABSENT else status,
    )


def padded(outputs: Outputs) -> Outputs:
    *results, status = outputs
    slots = (*results, *[None] * (_OUTPUT_COUNT - len(outputs)), status)
    return tuple(results[0].new_empty(0, dtype=_ABSENT) if x is None else x for x in slots)


def signature(operation: Operation, tensors: Sequence[torch.Tensor]) -> Signature:
    inputs = [(TO_NUMPY[x.dtype], tuple(x.shape)) for x in tensors]
    return find_signature(operation, inputs, _example_of, torch.broadcast_shapes)


def define_operators(with_autograd: Callable[..., Outputs]) -> None:
    """`with_autograd` takes the operator and then its arguments."""
    schema = (
        "(str call, Tensor a, Tensor? b=None, Tensor? c=None) -> (Tensor, Tensor, Tensor, Tensor)"
    )
    for name, tags in (("run", ()), ("run_and_wait", NOT_CAPTURED)):
        LIBRARY.define(name + schema, tags=(*tags, torch.Tag.pt2_compliant_tag))
        operator = getattr(torch.ops.matstack, name).default
        LIBRARY.impl(name, _compute, "CompositeExplicitAutograd")
        if torch_internals.SUITS_AUTOGRAD_KERNEL:
            LIBRARY.impl(name, functools.partial(with_autograd, operator), "Autograd")
        torch.library.register_fake(operator, _allocate, lib=LIBRARY)


def _compute(text: str, *operands: torch.Tensor | None) -> Outputs:
    call, tensors = Call.decode(text), [x for x in operands if x is not None]
    outputs = run_if_plain(call, tensors)
    if outputs is None:
        (function, options), adapter = call.operation, TorchAdapter(tensors[0])
        arrays = dict(zip(argument_names(function), tensors, strict=False))
        inputs, _ = read_arguments(function, adapter, arrays, None)
        outcome = _native.run(function, inputs, dict(options), call.report, None, adapter)
        outputs = _outputs(call, *outcome)
    return padded(outputs)


def _allocate(text: str, *operands: torch.Tensor | None) -> Outputs:
    call, tensors = Call.decode(text), [x for x in operands if x is not None]
    first = tensors[0]
    for name, x in zip(argument_names(call.asked), tensors, strict=False):
        if x.device != first.device:
            wanted = f"expected {first.device} like the first argument"
            raise ValueError(f"{call.asked}: {name} is on {x.device}, {wanted}")
    results, batch, pivot_cause = signature(call.operation, tensors)
    has_status = call.report == REPORT_STATUS and pivot_cause is not None
    status = first.new_empty(batch, dtype=torch.int32) if has_status else None
    return padded((*(first.new_empty(shape, dtype=TO_TORCH[t]) for t, shape in results), status))


def _outputs(call: Call, results: list[Any], status: Any, failures: str | None) -> Outputs:
    if failures:
        raise LinAlgError(call.asked + failures.removeprefix(call.operation.function), status)
    return (*results, status if call.report == REPORT_STATUS else None)


def _example_of(extent: Any) -> int:
    if not isinstance(extent, torch.SymInt):
        return int(extent)
    return _EXAMPLE_EXTENT if extent.node.hint is None else int(extent.node.hint)
