"""A call in which at least one array is a `Ragged`."""

from collections.abc import Mapping

import numpy as np

from matstack import _native
from matstack._adapters.base import Adapter, type_name
from matstack._arguments import read_arguments
from matstack._native import RaggedLayout
from matstack._ragged import flat, watched
from matstack._ragged.batch import Ragged, assemble, parts_of
from matstack._specs import SPECS
from matstack._types import Array


def run_if_ragged(
    function: str,
    arrays: tuple[Array, ...],
    options: Mapping[str, object],
    report: int,
    out: Array,
    run_stacks: watched.RunStacks,
) -> tuple[list[Array], Array, str | None] | None:
    """Return None if no array is a `Ragged`. `run_stacks` serves calls that PyTorch must see."""
    members = next((len(x) for x in arrays if isinstance(x, Ragged)), None)
    if members is None:
        return None
    adapter = flat.adapter_of([parts_of(x)[0] if isinstance(x, Ragged) else x for x in arrays])
    spec = SPECS[function]
    operands = [
        _operand(f"{function}: {name}", x, axes, members, adapter)
        for x, name, axes in zip(arrays, spec.inputs, spec.core_axes, strict=False)
    ]
    data, layouts = [x for x, _ in operands], [layout for _, layout in operands]

    if any(map(flat.is_watched, data)) and members > 0:
        if out is not None:
            raise RuntimeError(f"{function}: derivatives cannot pass through out=. Use the result")
        outcome, made = watched.run(function, data, layouts, options, report, adapter, run_stacks)
    else:
        inputs, _ = read_arguments(function, adapter, data, None)
        outcome, made = _native.run_ragged(function, inputs, layouts, options, report, adapter)

    flat_results, status, failures = outcome
    results = [
        assemble(result, layout) if layout.rank else result
        for result, layout in zip(map(adapter.export, flat_results), made, strict=True)
    ]
    if out is not None:
        _store(function, results[0], out, adapter)
        results = [out]
    return results, None if status is None else adapter.export(status), failures


def _operand(
    name: str, value: Array, core_axes: int, members: int, adapter: Adapter
) -> tuple[Array, RaggedLayout | None]:
    """Give flat data and its layout, or an array that all members share and None."""
    if isinstance(value, Ragged):
        return parts_of(value)
    array = flat.adopt(adapter, value, name)
    if array.ndim <= core_axes:
        return array, None
    batch, core = (
        tuple(array.shape[: array.ndim - core_axes]),
        array.shape[array.ndim - core_axes :],
    )
    if batch == (1,):
        return array.reshape(core), None
    if batch != (members,):
        raise ValueError(
            f"{name} has shape {tuple(array.shape)}, "
            f"expected no batch axis, or one of {members} like the Ragged"
        )
    return array.reshape(-1), _uniform(members, tuple(core), adapter)


def _uniform(members: int, shape: tuple[int, ...], adapter: Adapter) -> RaggedLayout:
    shapes = np.array(shape, np.int64).tobytes() * members
    return RaggedLayout.of_shapes(shapes, members, len(shape), adapter)


def _store(function: str, result: Array, out: Array, adapter: Adapter) -> None:
    if isinstance(out, Ragged) != isinstance(result, Ragged):
        wanted = "a Ragged" if isinstance(result, Ragged) else "an array"
        raise TypeError(f"{function}: out: expected {wanted} like the result, got {type_name(out)}")
    if isinstance(result, Ragged):
        (data, layout), (target, target_layout) = parts_of(result), parts_of(out)
    else:
        # The numbers are in order already, and so move as one member.
        data, target = result, out
        layout = target_layout = _uniform(1, tuple(result.shape), adapter)
    if flat.is_watched(target):
        raise RuntimeError(f"{function}: derivatives cannot pass through out=. Use the result")
    try:
        destination = adapter.write(target)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{function}: out: {error}") from None
    source = adapter.read(*adapter.adopt(data))
    _native.copy_ragged(function, source, layout, destination, target_layout, adapter)
