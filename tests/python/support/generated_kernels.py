"""The CUDA kernels of fused functions, without a GPU: compiled by NVRTC, or run on the host."""

import contextlib
import ctypes
import functools
import math
import struct
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np

from matstack import _native
from matstack._fusion import function, runner, shortcuts
from matstack._fusion.lowering import lower
from support.nvrtc import compile_to_cubin

GRID_AXES = 4


@functools.cache
def _folder():
    """It holds the headers that the library gives NVRTC, with the standard ones apart."""
    folder = tempfile.TemporaryDirectory()
    for name, text in _native.cuda_headers().items():
        path = Path(folder.name, name if "/" in name else f"std/{name}")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return folder


def compile_for_gpu(source, architecture="sm_90"):
    folder = _folder().name
    options = ["-std=c++20", "-default-device", f"-arch={architecture}"]
    return compile_to_cubin(source, [*options, f"-I{folder}", f"-I{folder}/std"])


@functools.cache
def _compile_for_host(source):
    folder = Path(tempfile.mkdtemp(dir=_folder().name))
    (folder / "kernel.h").write_text(source)
    flags = ["-std=c++20", "-w", "-shared", "-fPIC", "-fno-gnu-unique", "-D__noinline__="]
    paths = [f"-I{folder.parent}", f'-DKERNEL="{folder}/kernel.h"', "-o", folder / "kernel.so"]
    subprocess.run(
        ["c++", *flags, *paths, Path(__file__).with_name("emulated_gpu.cpp")], check=True
    )
    launch = ctypes.CDLL(folder / "kernel.so").launch
    launch.restype = ctypes.c_bool
    return launch


def _place(x, batch, rank, has_rounds, backwards):
    """Gives an array's layout, and its Place as in src/fusion/device/arguments.h."""
    if not isinstance(x, np.ndarray):
        return "n", struct.pack("q2d6q", 0, x.real, x.imag, *[0] * 6)
    scalar, address, round_stride = x.real.itemsize, x.ctypes.data, 0
    if has_rounds:
        x = x[::-1] if backwards else x
        address, round_stride = x.ctypes.data, x.strides[0] // scalar
        x = x[0, ...] if len(x) else np.empty(x.shape[1:], x.dtype)
    x = x[(..., *[None] * (2 - rank))]
    x = np.broadcast_to(x, (*batch, *x.shape[-2:]))
    *steps, row_stride, col_stride = (stride // scalar for stride in x.strides)
    steps = [step * (extent > 1) for step, extent in zip(steps, batch, strict=True)]
    unit = math.gcd(16, x.itemsize * math.prod(x.shape[-2:]))
    layout = "d" if x.flags.c_contiguous and not (address | round_stride * scalar) % unit else "x"
    steps += [0] * (GRID_AXES - len(steps))
    place = struct.pack("9q", address, *steps, row_stride, col_stride, 1, round_stride)
    return layout if any(steps) or has_rounds else "s", place


def _run_on_host(program, inputs, kernels):
    batch, shapes = program.shapes([np.shape(x) for x in inputs])
    types = map(program.native_dtype, program.results)
    outputs = [np.full(shape, 7, dtype) for shape, dtype in zip(shapes, types, strict=True)]
    status, steps = (np.full(batch, 7, np.int32) for _ in range(2))
    grid, backwards = batch or (1,), program.scan.backwards
    ports = [
        _place(x, grid, len(entry.shape), program.is_item(i), backwards)
        for i, (x, entry) in enumerate(zip(inputs, program.inputs, strict=True))
    ]
    for i, (x, entry) in enumerate(zip(outputs, program.results, strict=True)):
        layout, place = _place(x, grid, len(entry.shape), program.is_stacked(i), backwards)
        ports.append((layout.replace("s", "x"), place))
    layouts, places = zip(*ports, strict=True)
    source, team_size, threads, shared_bytes = lower(program).compiled.cuda_kernel("".join(layouts))
    kernels.append((source, team_size))

    rounds = len(inputs[program.scan.carries]) if program.scan.items else 1
    extents = (*grid, *[1] * (GRID_AXES - len(grid)))
    head = struct.pack("qi6q", math.prod(grid), len(grid), *extents, rounds, 0)
    reports = [_place(x, grid, 0, False, False)[1] for x in (status, steps)]
    arguments = b"".join([head, *reports, *places])
    blocks = -(-math.prod(grid) * team_size // threads)
    assert _compile_for_host(source)(arguments, blocks, threads, shared_bytes)
    return outputs, status, steps


@contextlib.contextmanager
def emulated_gpu():
    """Passes on the CPU run their CUDA kernels instead. Gives each one's source and team size."""
    kernels, interpret = [], runner.EagerRunner.run_pass

    def run_pass(self, program, inputs, report, summed=()):
        if runner.engine_for(program, True)[1]:
            return interpret(self, program, inputs, report)
        arrays = [
            np.asarray(
                x.numpy(force=True) if hasattr(x, "numpy") else x, program.native_dtype(entry)
            )
            if hasattr(x, "shape")
            else x
            for x, entry in zip(inputs, program.inputs, strict=True)
        ]
        outputs, status, steps = _run_on_host(program, arrays, kernels)
        if report == runner.REPORT_FAILURES and status.any():
            runner.raise_failure(program, status, steps, self.library.constant(status))
        return [self.library.constant(x) for x in outputs], self.library.constant(status)

    with (
        mock.patch.object(runner.EagerRunner, "run_pass", run_pass),
        mock.patch.object(function, "shortcut_for", return_value=None),
        mock.patch.object(shortcuts._OnePass, "take", return_value=None),
    ):
        yield kernels
