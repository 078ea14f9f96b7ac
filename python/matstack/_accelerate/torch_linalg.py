"""Registers matstack as the CPU and CUDA kernel of the operators behind torch.linalg.

That is below autograd, so PyTorch's own derivatives, transforms and compiler work as before, and
the linear algebra of their backward passes comes here too.
"""

import contextlib
import sys
import warnings
import weakref
from collections.abc import Callable, Iterator
from typing import Any, Final

import torch

from matstack._accelerate import torch_kernels
from matstack._accelerate.report import attempt, require, require_a_gain
from matstack._adapters.torch_internals import find

_PRIVATE_NAMES: Final = (
    *("_disable_dynamo", "library.Library._destroy", "_C._SafeKernelFunction.call_boxed"),
    *(
        f"ops.aten._linalg_{name}"
        for name in ("det", "eigh", "eigvals", "slogdet", "solve_ex", "svd")
    ),
)
if _missing := [name for name in _PRIVATE_NAMES if find(name) is None]:
    raise ImportError(f"it has no torch.{_missing[0]}")

_FLOATING: Final = (torch.float32, torch.float64, torch.complex64, torch.complex128)
# Keeps torch.compile from tracing our kernels. Its first call imports the compiler, which is slow.
_attempt_uncompiled: Final = find("_disable_dynamo")(attempt)


@contextlib.contextmanager
def replaced() -> Iterator[None]:
    library = torch.library.Library("aten", "IMPL")
    # An exit handler would take the kernels away, and with them our hold on daemon threads.
    for reference in weakref.getweakrefs(library):
        if isinstance(reference.__callback__, weakref.finalize):
            reference.__callback__.atexit = False
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
            for operator, (name, kernel) in torch_kernels.for_this_version().items():
                for device in ("CPU", "CUDA") if torch.version.cuda else ("CPU",):
                    original = torch.library.get_kernel(f"aten::{operator}", device)
                    library.impl(
                        operator, _routed(name, kernel, original), device, with_keyset=True
                    )
        yield
    finally:
        library._destroy()


def _routed(name: str, kernel: Callable[..., Any], original: Any) -> Callable[..., Any]:
    def ours(arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        _require_covered([each for each in arguments if isinstance(each, torch.Tensor)])
        return kernel(*arguments, **options)

    def route(keys: object, *arguments: Any, **options: Any) -> Any:
        return (_attempt_uncompiled if "torch._dynamo" in sys.modules else attempt)(
            name,
            lambda: ours(arguments, options),
            lambda: original.call_boxed(keys, *arguments, **options),
        )

    return route


def _require_covered(tensors: list[torch.Tensor]) -> None:
    """Decline what matstack would promote or fill in, since PyTorch has its own rules for it."""
    first = tensors[0]
    require(first.dtype in _FLOATING)
    require_a_gain(first.shape)
    require(all(each.dtype in (first.dtype, torch.int32) and each.numel() for each in tensors))
