"""Build whole-stack kernels around NVIDIA cuSolverDx.

cuSolverDx offers device functions, not kernels. Each kernel here reads a row-major stack, calls
one, and writes the results as matstack returns them. libmathdx emits the function as LTO-IR, and
nvJitLink inlines it. Building needs no GPU, and runs as a program of its own.
"""

import ctypes
import dataclasses
import enum
import functools
import hashlib
import importlib.metadata
import json
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cuda.bindings import nvjitlink, nvrtc

SM = 90
SHARED_LIMIT = 227 << 10
OPS = ("solve", "lu_factor", "inv", "cholesky", "qr", "eigh", "svd")
# The C++ type, its real type, its size, and libmathdx's codes for its domain and precision.
TYPES = {
    "float32": ("float", "float", 4, 0, 5),
    "float64": ("double", "double", 8, 0, 6),
    "complex64": ("float2", "float", 8, 1, 5),
}

SOURCE = Path(__file__).with_suffix(".cu").read_text()


class Operator(enum.IntEnum):
    """libmathdx's cusolverdxOperatorType."""

    SIZE = 0
    TYPE = 1
    PRECISION = 2
    SM = 3
    EXECUTION = 4
    BLOCK_DIM = 5
    API = 6
    FUNCTION = 7
    ARRANGEMENT = 8
    FILL_MODE = 9
    LEADING_DIMENSION = 13
    BATCHES_PER_BLOCK = 14
    JOB = 15


Operators = Mapping[Operator, int | Sequence[int]]
SUGGESTED_BLOCK_DIM, SUGGESTED_BATCHES, WORKSPACE_SIZE = 5, 6, 12
LOWER, ALL_VECTORS, OVERWRITE_VECTORS = 1, 1, 3
FUNCTIONS: dict[str, Operators] = {
    "gesv": {Operator.FUNCTION: 13},
    "getrf": {Operator.FUNCTION: 5},
    "potrf": {Operator.FUNCTION: 2, Operator.FILL_MODE: LOWER},
    "geqrf": {Operator.FUNCTION: 7},
    "ungqr": {Operator.FUNCTION: 15},
    "heev": {Operator.FUNCTION: 19, Operator.FILL_MODE: LOWER, Operator.JOB: [OVERWRITE_VECTORS]},
    "gesvd": {Operator.FUNCTION: 22, Operator.JOB: [OVERWRITE_VECTORS, ALL_VECTORS]},
}
CALLS = {
    "solve": ["gesv"],
    "lu_factor": ["getrf"],
    "inv": ["gesv"],
    "cholesky": ["potrf"],
    "qr": ["geqrf", "ungqr"],
    "eigh": ["heev"],
    "svd": ["gesvd"],
}


@dataclasses.dataclass(frozen=True)
class Variant:
    """One way to run a cell.

    In mode "block" the threads share `batch` matrices in shared memory. In the others a thread
    has a matrix: in shared memory ("shared"), or in its own array, which is filled through
    shared memory ("staged") or straight from global memory ("direct").
    """

    op: str
    dtype: str
    n: int
    mode: str = "block"
    batch: int = 0  # matrices in a block
    threads: int = 0
    padding: int = 0  # of the leading dimension
    by_column: bool = False
    resident: int = 0  # blocks that must fit a multiprocessor, which caps the registers

    def __str__(self) -> str:
        layout = ("col" if self.by_column else "row") + "+" * self.padding
        return f"{self.mode}-b{self.batch}-t{self.threads}-{layout}-r{self.resident}"


@dataclasses.dataclass(frozen=True)
class Kernel:
    """A built variant: a file in the cache, whose entry point is `run`."""

    cubin: str
    shared_bytes: int


@functools.cache
def _library() -> ctypes.CDLL:
    nvrtc.nvrtcVersion()  # loads NVRTC, which libmathdx needs but does not look for
    wheel = importlib.metadata.distribution("nvidia-libmathdx-cu13")
    return ctypes.CDLL(str(wheel.locate_file("nvidia/cu13/lib/libmathdx.so.0")))


def _call(name: str, *args: Any) -> None:
    if getattr(_library(), name)(
        *(ctypes.c_longlong(x) if isinstance(x, int) else x for x in args)
    ):
        text = ctypes.create_string_buffer(1 << 20)
        code = ctypes.byref(ctypes.c_int())
        _library().commondxGetLastErrorStr(code, ctypes.c_size_t(len(text)), text)
        raise RuntimeError(f"{name}: {text.value.decode()[:500]}")


def _integer(name: str, *args: Any) -> int:
    result = (ctypes.c_longlong * 3)()
    _call(name, *args, result)
    return int(result[0])


def _blob(name: str, handle: int) -> bytes:
    data = ctypes.create_string_buffer(_integer(name + "Size", handle))
    _call(name, handle, len(data), data)
    return data.raw


def version() -> str:
    """The version of cuSolverDx inside libmathdx."""
    parts = [ctypes.c_int() for _ in range(3)]
    _call("cusolverdxGetVersion", *map(ctypes.byref, parts))
    return ".".join(str(part.value) for part in parts)


def _describe(v: Variant, function: str) -> int:
    """A descriptor. A batch or a thread count of 0 is left for the library to suggest."""
    ld, order = v.n + v.padding, int(not v.by_column)
    operators = {
        **FUNCTIONS[function],
        Operator.SIZE: [v.n, v.n, v.n if function == "ungqr" or v.op == "inv" else 1],
        Operator.TYPE: TYPES[v.dtype][3],
        Operator.PRECISION: TYPES[v.dtype][4],
        Operator.SM: SM * 10,
        Operator.EXECUTION: int(v.mode == "block"),
        Operator.API: 0,
        Operator.ARRANGEMENT: [order, 0] if v.op == "solve" else [order] * 3,
    }
    if v.padding:
        lds = {"solve": [ld, v.n], "inv": [ld, ld], "svd": [ld, ld, ld]}
        operators[Operator.LEADING_DIMENSION] = lds.get(v.op, [ld])
    if v.mode == "block" and v.batch:
        operators[Operator.BATCHES_PER_BLOCK] = v.batch
    if v.mode == "block" and v.threads:
        operators[Operator.BLOCK_DIM] = [v.threads, 1, 1]
    handle = _integer("cusolverdxCreateDescriptor")
    for key, value in operators.items():
        if isinstance(value, int):
            _call("cusolverdxSetOperatorInt64", handle, key, value)
        else:
            array = (ctypes.c_longlong * len(value))(*value)
            _call("cusolverdxSetOperatorInt64s", handle, key, len(value), array)
    _call("cusolverdxSetOptionStr", handle, 0, function.encode())
    return handle


def _layout(v: Variant, work: int) -> tuple[dict[str, int], int]:
    """The macros that place the operands in shared memory, and its size."""
    size, block = TYPES[v.dtype][2], v.mode == "block"
    stride = v.n * (v.n + v.padding) + {"shared": 1, "staged": 16 // size}.get(v.mode, 0)
    tile = 0 if v.mode == "direct" else v.batch * stride * size
    parts = {
        "FIRST": tile,
        "SECOND": tile * (v.op in ("inv", "svd") and v.mode != "staged"),
        "VECTOR": v.batch * v.n * size * (block and v.op in ("solve", "qr", "eigh", "svd")),
        "PIVOTS": v.batch * v.n * 4 * (block and v.op in ("solve", "lu_factor", "inv")),
        "WORK": work * size * block,
        "INFO": v.batch * 4 * block,
    }
    macros, end = {"STRIDE": stride, "WORK": work}, 0
    for name, length in parts.items():
        macros["AT_" + name] = end if length else 0
        end += -(-length // 16) * 16
    return macros, end


def _function_ir(handle: int) -> bytes:
    code = _integer("commondxCreateCode")
    _call("commondxSetCodeOptionInt64", code, 1, SM * 10)
    _call("cusolverdxFinalizeCode", code, handle)
    return _blob("commondxGetCodeLTOIR", code)


def _kernel_ir(source: str) -> bytes:
    _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"run.cu", 0, [], [])
    options = [b"-std=c++17", b"-dlto", b"-rdc=true", b"-default-device", b"-arch=compute_%d" % SM]
    if nvrtc.nvrtcCompileProgram(program, len(options), options)[0]:
        log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
        nvrtc.nvrtcGetProgramLog(program, log)
        raise RuntimeError(log.decode())
    ir = bytearray(nvrtc.nvrtcGetLTOIRSize(program)[1])
    nvrtc.nvrtcGetLTOIR(program, ir)
    return bytes(ir)


def _link(modules: Sequence[bytes], library: bytes) -> bytes:
    linker = nvjitlink.create(3, ["-lto", f"-arch=sm_{SM}", "-O3"])
    try:
        for ir in modules:
            nvjitlink.add_data(linker, nvjitlink.InputType.LTOIR, ir, len(ir), "module")
        nvjitlink.add_data(linker, nvjitlink.InputType.FATBIN, library, len(library), "library")
        nvjitlink.complete(linker)
        cubin = bytearray(nvjitlink.get_linked_cubin_size(linker))
        nvjitlink.get_linked_cubin(linker, cubin)
        return bytes(cubin)
    finally:
        nvjitlink.destroy(linker)


def build(v: Variant, cache: Path) -> Kernel | None:
    """Build a variant unless it is cached. Returns None if it does not fit shared memory."""
    handles = [_describe(v, function) for function in CALLS[v.op]]
    places, shared_bytes = _layout(
        v, _integer("cusolverdxGetTraitInt64", handles[0], WORKSPACE_SIZE)
    )
    if shared_bytes * max(v.resident, 1) > SHARED_LIMIT:
        return None
    macros = {
        "OP": OPS.index(v.op),
        "T": TYPES[v.dtype][0],
        "Real": TYPES[v.dtype][1],
        "N": v.n,
        "LD": v.n + v.padding,
        "MODE": v.mode,
        "BATCH": v.batch,
        "THREADS": v.threads,
        "COPIERS": 1 << (v.threads.bit_length() - 1),
        "BY_COLUMN": int(v.by_column),
        "RESIDENT": v.resident,
        **places,
    }
    source = "".join(f"#define {name} {value}\n" for name, value in macros.items()) + SOURCE
    digest = hashlib.sha256((version() + "".join(source.split())).encode()).hexdigest()[:8]
    cubin = cache / f"{v.op}-{v.dtype}-{v.n}-{v}-{digest}.cubin"
    if not cubin.exists():
        modules = [_kernel_ir(source), *map(_function_ir, handles)]
        image = _link(modules, _blob("cusolverdxGetUniversalFATBIN", handles[0]))
        cache.mkdir(parents=True, exist_ok=True)
        partial = cubin.with_suffix(f".{os.getpid()}")
        partial.write_bytes(image)
        partial.replace(cubin)
    return Kernel(cubin.name, shared_bytes)


def suggested(op: str, dtype: str, n: int) -> Variant:
    """The block mode with the batch and the threads that the library suggests."""
    v, function = Variant(op, dtype, n), CALLS[op][0]
    batch = _integer("cusolverdxGetTraitInt64", _describe(v, function), SUGGESTED_BATCHES)
    v = dataclasses.replace(v, batch=batch)
    threads = _integer("cusolverdxGetTraitInt64s", _describe(v, function), SUGGESTED_BLOCK_DIM, 3)
    return dataclasses.replace(v, threads=threads)


def layouts(op: str, dtype: str, n: int) -> list[Variant]:
    """The first candidates: the suggested block in several layouts, and the thread modes."""
    v = suggested(op, dtype, n)
    found = [dataclasses.replace(v, padding=1, by_column=order) for order in (False, True)]
    if n <= 16:
        found += [v, Variant(op, dtype, n, "shared", 32, 32)]
    if n <= 8:
        found += [Variant(op, dtype, n, mode, 64, 64) for mode in ("staged", "direct")]
    return found


def shapes(v: Variant) -> list[Variant]:
    """The neighbours of a variant: other batches and thread counts, in the same layout."""
    b, t = v.batch, v.threads
    if v.mode != "block":
        pairs = [(b // 2, t // 2), (b * 2, t * 2)]
    elif v.n <= 32:
        pairs = [(b * 2, t * 2), (b * 2, t), (b // 2, t), (b, t * 2)]
    else:
        pairs = [(b, t * 2), (b, t // 64 * 32)]
    return [dataclasses.replace(v, batch=b, threads=t) for b, t in pairs if b and 32 <= t <= 1024]


def capped(v: Variant, registers: int) -> list[Variant]:
    """A variant that took so many registers, held to about two thirds of them."""
    resident = round(1.5 * 65536 / (registers * v.threads))
    useful = registers > 48 and 1 < resident <= 32 and not v.resident
    return [dataclasses.replace(v, resident=resident)] if useful else []


if __name__ == "__main__":
    built = build(Variant(**json.loads(sys.argv[2])), Path(sys.argv[1]))
    print(json.dumps(built and dataclasses.asdict(built)))
