"""matstack and its peers, each behind the same few calls."""

import functools
import importlib.util
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import matstack
from matstack._bench.problems import OPS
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


def find_libraries(device: str) -> list[Library]:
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
    ours = replace(
        peers[0], name="matstack", version=matstack.__version__, functions=_functions(matstack)
    )
    return [ours, *peers]


def _functions(linalg: Any, **replacements: Callable[..., Any]) -> dict[str, Callable[..., Any]]:
    replacements["svd"] = functools.partial(linalg.svd, full_matrices=False)
    return {op: replacements.get(op) or getattr(linalg, op) for op in OPS}


def _numpy(device: str) -> Library | None:
    return Library("NumPy", np.__version__, _functions(np.linalg)) if device == "cpu" else None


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
        functions,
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
    return Library(
        "JAX",
        jax.__version__,
        {op: jax.jit(function) for op, function in _functions(jax.numpy.linalg).items()},
        from_dlpack=jax.numpy.from_dlpack,
        wait_for=jax.block_until_ready,
    )
