"""What a call must tell JAX about sharded arrays, in each version's spelling."""

import importlib
from collections.abc import Sequence
from typing import Any

import jax

from matstack._types import Array


def unsharded(array_type: Any) -> Any:
    """Give the sharding that leaves a whole array on every device of the same mesh."""
    return array_type.sharding.update(spec=jax.sharding.PartitionSpec())


def gathered(x: Array) -> Array:
    """XLA gathers an FFI call's operands anyway, but explicit sharding needs to be told."""
    array_type = jax.typeof(x)
    if not any(array_type.sharding.spec):
        return x
    is_stable = hasattr(jax.sharding, "reshard")
    home = importlib.import_module("jax.sharding" if is_stable else "jax.experimental.shard")
    return home.reshard(x, unsharded(array_type))


def varying_alike(arrays: Sequence[Array]) -> list[Array]:
    """Inside shard_map, a primitive's operands must all vary over the same axes of the mesh."""
    axes = [_varying_axes(jax.typeof(x)) for x in arrays]
    every = frozenset().union(*axes)
    return [_vary(x, tuple(every - own)) for x, own in zip(arrays, axes, strict=True)]


def _varying_axes(array_type: Any) -> Any:
    if hasattr(array_type, "manual_axis_type"):
        return array_type.manual_axis_type.varying
    return array_type.vma


def _vary(x: Array, axes: tuple[str, ...]) -> Array:
    lax: Any = jax.lax
    return lax.pcast(x, axes, to="varying") if hasattr(lax, "pcast") else lax.pvary(x, axes)
