"""matstack and its peers, each behind the same few calls."""

import functools
import importlib.util
import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import matstack
from matstack._bench.problems import HERMITIAN_OPS, OPS
from matstack._types import Array


@dataclass(frozen=True)
class Library:
    name: str
    version: str
    functions: dict[str, Callable[..., Any]]
    from_dlpack: Callable[[Array], Array] = np.from_dlpack
    # These two are for the library that holds matstack's arrays.
    from_numpy: Callable[[Array], Array] = np.asarray
    to_numpy: Callable[[Array], Array] = np.asarray
    wait_for: Callable[[Any], object] = lambda result: None
    # What one library caches on the GPU, the next may need.
    free_cache: Callable[[], object] = lambda: None


def find_libraries(device: str, with_scipy: bool = False) -> list[Library]:
    """matstack and then its peers, or nothing if no library can hold its arrays on the device."""
    # Read at import. Intel's OpenMP threads would spin through the next library's turn, and JAX
    # would take most of the GPU's memory.
    os.environ.setdefault("KMP_BLOCKTIME", "20")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    loaders = {"numpy": _numpy, "torch": _torch, "cupy": _cupy, "jax": _jax}
    installed = [load for module, load in loaders.items() if importlib.util.find_spec(module)]
    peers = [peer for load in installed if (peer := load(device))]
    if not peers or peers[0].name == "JAX":
        return []
    ours = replace(peers[0], name="matstack", version=matstack.__version__, functions=our_own())
    return [ours, *peers, *([_scipy()] if with_scipy and device == "cpu" else [])]


def our_own() -> dict[str, Callable[..., Any]]:
    functions = _functions(matstack)
    for op in ("schur", "expm", "logm", "sqrtm", "qr_pivoted"):
        functions[op] = getattr(matstack, op)
    for op in HERMITIAN_OPS:
        functions[op] = functools.partial(functions[op.partition("_")[0]], hermitian=True)
    functions["solve_tridiagonal"] = functools.partial(matstack.solve_tridiagonal, vectors=True)
    return functions


def _functions(linalg: Any, **replacements: Callable[..., Any]) -> dict[str, Callable[..., Any]]:
    replacements["svd"] = functools.partial(linalg.svd, full_matrices=False)
    return {
        op: replacements.get(op) or getattr(linalg, op)
        for op in (*OPS, "eig")
        if hasattr(linalg, op) or op in replacements
    }


def _numpy(device: str) -> Library | None:
    return Library("NumPy", np.__version__, _functions(np.linalg)) if device == "cpu" else None


def _scipy() -> Library:
    import scipy.linalg

    def on_stacks(function: Callable[..., Any]) -> Callable[..., Any]:
        if np.lib.NumpyVersion(scipy.__version__) >= "1.16.0":
            return function
        return lambda stack: [function(a) for a in stack]

    def logm(a: Array) -> Array:
        # It holds single precision to the accuracy of double.
        with warnings.catch_warnings(action="ignore"):
            return scipy.linalg.logm(a)

    functions = {
        "schur": scipy.linalg.schur,
        "logm": logm,
        "sqrtm": scipy.linalg.sqrtm,
        "qr_pivoted": functools.partial(scipy.linalg.qr, pivoting=True),
    }
    stacked = {op: on_stacks(function) for op, function in functions.items()}
    return Library("SciPy", scipy.__version__, stacked | {"expm": scipy.linalg.expm})


def _torch(device: str) -> Library | None:
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        return None
    linalg = torch.linalg
    # Its quickest forms, which do not look for failures.
    functions = _functions(
        linalg, solve=linalg.solve_ex, inv=linalg.inv_ex, cholesky=linalg.cholesky_ex
    )
    return Library(
        "PyTorch",
        str(torch.__version__),
        functions | {"expm": linalg.matrix_exp},
        from_dlpack=torch.utils.dlpack.from_dlpack,
        from_numpy=lambda array: torch.from_numpy(array).to(device),
        to_numpy=lambda tensor: tensor.numpy(force=True),
        wait_for=lambda result: getattr(torch, device).synchronize(),
        free_cache=torch.cuda.empty_cache,
    )


def _cupy(device: str) -> Library | None:
    if device != "cuda":
        return None
    import cupy

    return Library(
        "CuPy",
        cupy.__version__,
        _functions(cupy.linalg, matmul=cupy.matmul),
        from_dlpack=cupy.from_dlpack,
        from_numpy=cupy.asarray,
        to_numpy=cupy.asnumpy,
        wait_for=lambda result: cupy.cuda.runtime.deviceSynchronize(),
        free_cache=cupy.get_default_memory_pool().free_all_blocks,
    )


def _jax(device: str) -> Library | None:
    import jax

    try:
        jax.devices(device)
    except RuntimeError:
        return None
    # Otherwise it would compute in less precision than the others.
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_default_matmul_precision", "highest")

    def solve_tridiagonal(below: Array, diagonal: Array, above: Array, b: Array) -> Array:
        below, above = (
            jax.numpy.pad(below, ((0, 0), (1, 0))),
            jax.numpy.pad(above, ((0, 0), (0, 1))),
        )
        return jax.lax.linalg.tridiagonal_solve(below, diagonal, above, b[..., None])

    functions = _functions(jax.numpy.linalg)
    functions["expm"] = jax.scipy.linalg.expm
    functions["solve_tridiagonal"] = solve_tridiagonal
    if device == "cpu":
        functions["schur"] = jax.vmap(jax.scipy.linalg.schur)
        functions["sqrtm"] = jax.vmap(jax.scipy.linalg.sqrtm)
        functions["qr_pivoted"] = functools.partial(jax.scipy.linalg.qr, pivoting=True)
    else:
        del functions["eig"]
    return Library(
        "JAX",
        jax.__version__,
        {op: jax.jit(function) for op, function in functions.items()},
        from_dlpack=jax.numpy.from_dlpack,
        wait_for=jax.block_until_ready,
    )
