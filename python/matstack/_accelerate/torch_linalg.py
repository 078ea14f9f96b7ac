"""Has python/src/accelerate/torch_operators.cpp replace the kernels behind torch.linalg."""

import contextlib
import functools
import itertools
import warnings
from collections.abc import Callable, Iterator
from typing import Final

import torch
from torch import Tensor

from matstack import _native

if not hasattr(torch.library, "get_kernel"):
    raise ImportError("it needs 2.9 or newer")
if _missing := _native.load_libtorch():
    raise ImportError(f"it has no {_missing}")

_DEVICES: Final = ("CPU", "CUDA") if torch.version.cuda and _native.built_with_cuda else ("CPU",)


@contextlib.contextmanager
def replaced() -> Iterator[None]:
    _prepare()
    try:
        for (name, results), device in itertools.product(
            _native.describe_torch_operators(), _DEVICES
        ):
            if _is_as_we_know_it(name, results, device):
                _native.replace_torch_kernel(name, device == "CUDA")
        yield
    finally:
        _native.restore_torch_kernels()


def _is_as_we_know_it(name: str, results: int, device: str) -> bool:
    """A declined call goes straight to PyTorch's own kernel, so another library's must stay."""
    try:
        kernel = torch.library.get_kernel(f"aten::{name}", device)
    except RuntimeError:
        return False
    is_own = "/ATen/Register" in repr(kernel)
    return is_own and len(kernel.op_handle.schema().returns) == results


@functools.cache
def _prepare() -> None:
    # PyTorch warns once that a kernel is overridden, and Python can filter that only from here.
    with warnings.catch_warnings(action="ignore"):
        libraries = [torch.library.Library("matstack_warning", kind) for kind in ("DEF", "IMPL")]
        libraries[0].define("nothing() -> ()")
        for library in libraries:
            library.impl("nothing", lambda: None, "CPU", allow_override=True)

    aten = torch.ops.aten
    _native.set_saved_lus(
        _find_saved_lu(lambda a: aten._linalg_solve_ex(a, a)[1]),
        _find_saved_lu(lambda a: aten._linalg_det(a)[1]),
        _find_saved_lu(lambda a: aten._linalg_slogdet(a)[2]),
    )


def _find_saved_lu(saved_lu: Callable[[Tensor], Tensor]) -> list[bool | None]:
    """Ask PyTorch, whose choice changes between versions. See `SavedLu` in torch_kernels.h."""
    found = []
    for dtype, contiguous in itertools.product((torch.float32, torch.complex64), (False, True)):
        unit = 1j if dtype.is_complex else 1
        a = torch.tensor([[4, 2 * unit], [1, 4]], dtype=dtype, device="cpu")
        a = a if contiguous else a.mT.contiguous().mT
        saved = saved_lu(a)
        matches = (t for t in (False, True) if saved.allclose(_lu_of(a.mT if t else a)))
        found.append(next(matches, None))
    return found


def _lu_of(a: Tensor) -> Tensor:
    lu: Tensor = torch.linalg.lu_factor(a).LU
    return lu
