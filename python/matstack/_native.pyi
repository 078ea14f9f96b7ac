from collections.abc import Callable, Mapping, Sequence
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

@final
class RaggedLayout:
    """Where a ragged batch's members lie in its flat array. All bytes here hold int64."""

    @staticmethod
    def of_shapes(shapes: bytes, members: int, rank: int, adapter: object, /) -> RaggedLayout:
        """Lay the members out as one stack for each shape."""

    def packed(self, adapter: object, /) -> RaggedLayout: ...
    @property
    def members(self) -> int: ...
    @property
    def rank(self) -> int: ...
    @property
    def elements(self) -> int: ...
    def rows(self) -> bytes:
        """Give each member's offset and then its extents."""

    def member(self, index: int, /) -> tuple[int, Shape]: ...

def run_ragged(
    function: str,
    inputs: list[Handle],
    layouts: list[RaggedLayout | None],
    options: Mapping[str, object],
    report: int,
    adapter: object,
    /,
) -> tuple[_Outcome, list[RaggedLayout]]:
    """As in src/ops/ragged/plan.h."""

def plan_ragged(
    function: str,
    inputs: list[RaggedLayout | Shape],
    options: Mapping[str, object],
    adapter: object,
    /,
) -> tuple[bytes, list[list[Shape]], list[RaggedLayout], tuple[str, str]]:
    """Give the members' order, each input's stacks, the results' layouts and a failure's words."""

def copy_ragged(
    function: str,
    source: Handle,
    source_layout: RaggedLayout,
    out: Handle,
    out_layout: RaggedLayout,
    adapter: object,
    /,
) -> None: ...
def xla_handlers() -> dict[str, object]:
    """Give a capsule for each of XLA's platforms."""

def stop_other_threads() -> None:
    """Wait for other threads' calls to end, and put those threads to sleep for good."""

def set_num_threads(threads: int, /) -> None: ...
def get_num_threads() -> int: ...
def describe_build() -> dict[str, Any]: ...

# The rest serves matstack._accelerate. A `function` is a name for the report, which starts with its
# library's. A `routine` and a verdict are those of python/src/accelerate/workload.h.

# The count of matrices, their rows and columns, and the columns of any second operand.
_Extents: TypeAlias = tuple[int, int, int, int]

built_with_cuda: bool

def take_everything(everything: bool, /) -> None: ...
def follow_torch_threads() -> None:
    """From now on, use no more threads than PyTorch does, even for ndarrays."""

def judge(function: str, routine: str, dtype: DType, on_gpu: bool, extents: _Extents, /) -> int: ...
def count_call(
    function: str, routine: str, dtype: DType, on_gpu: bool, extents: _Extents, verdict: int, /
) -> None: ...
def note_fault(function: str, message: str, /) -> None: ...
def describe_tally() -> tuple[
    dict[tuple[str, int, str, bool, int, int, int, int], tuple[int, int, int]],
    dict[tuple[str, str, int], int],
    dict[tuple[str, str], int],
]:
    """Give what matstack._accelerate.report describes: calls, then lines and faults."""

def clear_tally() -> None: ...
def replace_loops(
    gufunc: object, function: str, routine: str, options: Mapping[str, object], /
) -> None: ...
def restore_loops() -> None: ...
def make_gate(
    function: str,
    routine: str,
    original: Callable[..., Any],
    ours: Callable[[tuple[Any, ...], dict[str, Any] | None], tuple[int, Any, int]],
    accepts: Callable[[str], bool] | None,
    /,
) -> Callable[..., Any]:
    """See python/src/accelerate/gate.h."""

def run_and_doubt(
    routine: str,
    inputs: tuple[Array, ...],
    results: tuple[Array, ...],
    options: Mapping[str, object],
    /,
) -> list[int]:
    """Fill in ndarrays, and give the places in their flattened batch that the library must redo."""

def call_unaccelerated(function: Callable[[], Any], /) -> Any: ...
def load_libtorch() -> str | None:
    """Give the name of something that the imported PyTorch lacks, if there is any."""

def describe_torch_operators() -> list[tuple[str, int]]:
    """Give each operator's name and its count of results."""

def set_saved_lus(
    solve: list[bool | None], det: list[bool | None], slogdet: list[bool | None], /
) -> None: ...
def replace_torch_kernel(operator: str, on_gpu: bool, /) -> None: ...
def restore_torch_kernels() -> None: ...
