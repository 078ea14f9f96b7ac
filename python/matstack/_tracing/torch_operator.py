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
from matstack._derivatives import COMPOSITES
from matstack._errors import LinAlgError
from matstack._specs import SPECS, BoundOperation
from matstack._tracing.shapes import ResultTypes, find_result_types
from matstack._tracing.torch_watchers import watcher_of

# The results, and then the status or None.
Outputs = tuple[Any, ...]

# Above this size, the GPU's work may go to routines that a CUDA graph cannot capture.
_LARGEST_CAPTURED: Final = 32
# torch.autograd's own vmap cannot loop over an operator that takes lists, so each has a fixed
# number of inputs and outputs. Exported programs hold the default overload, which serves every
# operation that fits it. A larger one gets an overload of its own size.
_DEFAULT_SIZE: Final = (3, 4)
# The type of an output that an operation lacks.
_ABSENT: Final = torch.bool
# Stands for an extent that depends on data.
_EXAMPLE_EXTENT: Final = 8191

LIBRARY: Final = torch.library.Library("matstack", "DEF")
# The tags that keep an operator out of torch.compile's CUDA graphs. PyTorch has none before 2.8.
NOT_CAPTURED: Final = (
    (torch.Tag.cudagraph_unsafe,) if hasattr(torch.Tag, "cudagraph_unsafe") else ()
)


@dataclass(slots=True)
class TorchCall:
    """`asked` is the function that the user called, for which the operation may stand in."""

    operation: BoundOperation
    report: int
    asked: str

    def encode(self) -> str:
        function, options = self.operation
        return json.dumps([function, [*options.items()], self.report, self.asked])

    @staticmethod
    @functools.lru_cache(maxsize=1024)
    def decode(text: str) -> "TorchCall":
        function, options, report, asked = json.loads(text)
        return TorchCall(BoundOperation(function, dict(options)), report, asked)


def run_if_plain(call: TorchCall, tensors: Sequence[torch.Tensor]) -> Outputs | None:
    """Return None if PyTorch must see the call, or a tensor must be copied first."""
    if watcher_of(tensors):
        return None
    function, options = call.operation
    outcome = _native.run_if_plain(function, tuple(tensors), options, call.report, None)
    return outcome and _outputs(call, *outcome)


def run_operator(call: TorchCall, tensors: Sequence[torch.Tensor]) -> Outputs:
    may_wait = tensors[0].is_cuda and (
        call.report == REPORT_FAILURES or any(n > _LARGEST_CAPTURED for n in tensors[0].shape[-2:])
    )
    operator = torch.ops.matstack.run_and_wait if may_wait else torch.ops.matstack.run
    overload = getattr(operator, _overload_name(_size_for(call.operation.function)))
    *results, status = overload(call.encode(), *tensors)
    return (
        *(x for x in results if x.dtype != _ABSENT),
        None if status.dtype == _ABSENT else status,
    )


def padded(call: TorchCall, outputs: Outputs) -> Outputs:
    *results, status = outputs
    _, output_count = _size_for(call.operation.function)
    slots = (*results, *[None] * (output_count - len(outputs)), status)
    return tuple(results[0].new_empty(0, dtype=_ABSENT) if x is None else x for x in slots)


def result_types(operation: BoundOperation, tensors: Sequence[torch.Tensor]) -> ResultTypes:
    inputs = [(TO_NUMPY[x.dtype], tuple(x.shape)) for x in tensors]
    return find_result_types(operation, inputs, _example_of, torch.broadcast_shapes)


def define_operators(with_autograd: Callable[..., Outputs]) -> None:
    """`with_autograd` takes the operator and then its arguments."""
    for size in sorted({_size_for(name) for name in SPECS.keys() - COMPOSITES}):
        _define("run", size, (), with_autograd)
        _define("run_and_wait", size, NOT_CAPTURED, with_autograd)


@functools.cache
def _size_for(function: str) -> tuple[int, int]:
    """Count an operator's inputs, and its outputs with the status."""
    spec = SPECS[function]
    size = len(spec.inputs), spec.result_count + 1
    return max(size[0], _DEFAULT_SIZE[0]), max(size[1], _DEFAULT_SIZE[1])


def _overload_name(size: tuple[int, int]) -> str:
    return "default" if size == _DEFAULT_SIZE else "from_{}_to_{}".format(*size)


def _define(
    base: str,
    size: tuple[int, int],
    tags: tuple[torch.Tag, ...],
    with_autograd: Callable[..., Outputs],
) -> None:
    overload = _overload_name(size)
    name = f"{base}.{overload}".removesuffix(".default")
    others = ["b", "c", *(f"x{i}" for i in range(3, size[0]))]
    inputs = "".join(f", Tensor? {other}=None" for other in others)
    outputs = ", ".join(["Tensor"] * size[1])
    LIBRARY.define(
        f"{name}(str call, Tensor a{inputs}) -> ({outputs})",
        tags=(*tags, torch.Tag.pt2_compliant_tag),
    )
    operator = getattr(getattr(torch.ops.matstack, base), overload)
    LIBRARY.impl(name, _compute, "CompositeExplicitAutograd")
    if torch_internals.SUITS_AUTOGRAD_KERNEL:
        LIBRARY.impl(name, functools.partial(with_autograd, operator), "Autograd")
    torch.library.register_fake(operator, _allocate, lib=LIBRARY)


def _compute(text: str, *operands: torch.Tensor | None) -> Outputs:
    call, tensors = TorchCall.decode(text), [x for x in operands if x is not None]
    outputs = run_if_plain(call, tensors)
    if outputs is None:
        (function, options), adapter = call.operation, TorchAdapter(tensors[0])
        inputs, _ = read_arguments(function, adapter, tensors, None)
        outcome = _native.run(function, inputs, options, call.report, None, adapter)
        outputs = _outputs(call, *outcome)
    return padded(call, outputs)


def _allocate(text: str, *operands: torch.Tensor | None) -> Outputs:
    call, tensors = TorchCall.decode(text), [x for x in operands if x is not None]
    first = tensors[0]
    for name, x in zip(call.operation.spec.inputs, tensors, strict=False):
        if x.device != first.device:
            wanted = f"expected {first.device} like the first argument"
            raise ValueError(f"{call.asked}: {name} is on {x.device}, {wanted}")
    results, batch, _ = result_types(call.operation, tensors)
    has_status = call.report == REPORT_STATUS and call.operation.spec.can_fail
    status = first.new_empty(batch, dtype=torch.int32) if has_status else None
    outputs = [first.new_empty(shape, dtype=TO_TORCH[dtype]) for dtype, shape in results]
    return padded(call, (*outputs, status))


def _outputs(call: TorchCall, results: list[Any], status: Any, failures: str | None) -> Outputs:
    if failures:
        raise LinAlgError(call.asked + failures.removeprefix(call.operation.function), status)
    return (*results, status if call.report == REPORT_STATUS else None)


def _example_of(extent: Any) -> int:
    if not isinstance(extent, torch.SymInt):
        return int(extent)
    return _EXAMPLE_EXTENT if extent.node.hint is None else int(extent.node.hint)
