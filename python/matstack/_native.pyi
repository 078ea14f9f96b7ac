from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any, TypeAlias, final

from matstack._types import Array, DType, Shape

# The results, the status if it was wanted, and a message if checked matrices failed.
_Outcome: TypeAlias = tuple[list[Array], Array | None, str | None]

version: str

@final
class Handle:
    """An array's address and layout. `owner` keeps the memory alive, and is the call's result."""

    @property
    def owner(self) -> Array: ...

def borrow_memory(
    owner: Array, address: int, dtype: DType, gpu: int, shape: Shape, strides: Shape, conj: bool, /
) -> Handle:
    """`gpu` is -1 for the CPU, and strides count elements."""

def borrow_ndarray(array: object, /) -> Handle: ...
def allocate_ndarray(dtype: DType, shape: Shape, /) -> Handle: ...
def register_torch(adapter_module: ModuleType, /) -> None:
    """Let `run_if_plain` take tensors, with the help of matstack._adapters.torch."""

def as_interleaved(reals: Handle, /) -> Handle: ...
def as_planar(real: Handle, imag: Handle, /) -> Handle | None:
    """Return None if the parts' strides differ."""

def run(
    function: str,
    inputs: list[Handle],
    options: Mapping[str, object],
    report: int,
    out: Handle | None,
    adapter: object,
) -> _Outcome:
    """`adapter` is a matstack._adapters.base.Adapter."""

def run_if_plain(
    function: str,
    arrays: tuple[object, ...],
    options: Mapping[str, object],
    report: int,
    out: object,
) -> _Outcome | None:
    """Return None unless all arrays are ndarrays, or all are tensors, that need no conversion.

    It does not ask whether PyTorch is watching.
    """

def describe_operations() -> list[dict[str, Any]]:
    """Give the fields of each operation's matstack._specs.OpSpec."""

def default_rtol(dtype: DType, rows: int, columns: int, /) -> float: ...
def dry_run(
    function: str, inputs: list[tuple[DType, Shape]], options: Mapping[str, object], /
) -> tuple[list[tuple[DType, Shape]], str | None]:
    """Check a call. Give its results' types, and the words for a failing pivot if it can fail."""

def describe_failures(function: str, pivot_cause: str, status: Handle, /) -> str | None: ...

class Unavailable(RuntimeError):
    """The device cannot run a program as one pass."""

@final
class Signature:
    """The classes, shapes and devices of a fused call's arguments."""

    def __init__(self, inputs: tuple[object, ...], /) -> None: ...

@final
class Compiled:
    """A fused program, from the text of src/fusion/text.h. Numbers may stand for arrays."""

    def __init__(self, text: str, /) -> None: ...
    def run(
        self,
        inputs: list[Handle | complex],
        report: int,
        adapter: object,
        summed: Sequence[bool],
        /,
    ) -> _Outcome:
        """`summed` is as in src/frontend/fused.h."""

    def run_if_plain(
        self, inputs: tuple[object, ...], report: int, signature: Signature | None = None, /
    ) -> _Outcome | None:
        """A member that fails its check on a GPU also gives None."""

    def engine(self, on_gpu: bool, /) -> tuple[str, str]:
        """Give the engine's description, and the obstacle to it or an empty string."""

    def cuda_kernel(self, layouts: str, /) -> tuple[str, int, int, int]:
        """Give the source, threads to a member and to a block, and bytes of shared memory."""

def cuda_headers() -> dict[str, str]:
    """Give all that a generated kernel may include, by name."""

def xla_handlers() -> dict[str, object]:
    """Give a capsule for each of XLA's platforms."""

def stop_other_threads() -> None:
    """Wait for other threads' calls to end, and put those threads to sleep for good."""

def set_num_threads(threads: int, /) -> None: ...
def get_num_threads() -> int: ...
def describe_build() -> dict[str, Any]: ...
