"""Takes nested arguments and results apart, and puts them together again."""

from collections.abc import Iterator
from typing import Any, Final, NamedTuple

import numpy as np

from matstack._adapters import is_from

# Stands for an array or a number.
LEAF: Final = ()
NUMBERS: Final = (int, float, complex)


class Nest(NamedTuple):
    kind: type
    keys: tuple[Any, ...] | None
    parts: tuple[Any, ...]


class Fixed(NamedTuple):
    """Anything else, such as None, a flag or a string. A trace is for one value of it."""

    value: Any


def is_number(value: object) -> bool:
    """Under torch.compile a number may be a symbol."""
    return type(value) in NUMBERS or type(value).__name__ in ("SymFloat", "SymInt")


def flatten(value: Any, leaves: list[Any]) -> Any:
    """Add the leaves to the list, and return what is left. A list of numbers is an array."""
    if is_number(value) or (hasattr(value, "shape") and not isinstance(value, type)):
        leaves.append(value)
        return LEAF
    if isinstance(value, list) and _holds_only_numbers(value):
        leaves.append(value)
        return LEAF
    if isinstance(value, (tuple, list)):
        return Nest(type(value), None, tuple(flatten(part, leaves) for part in value))
    if isinstance(value, dict):
        return Nest(dict, tuple(value), tuple(flatten(part, leaves) for part in value.values()))
    if hasattr(value, "__dlpack__"):
        leaves.append(value)
        return LEAF
    if is_from(type(value), "matstack", "Ragged"):
        # As a fixed value it would be read only once, when the function is traced.
        raise TypeError("a Ragged cannot be fused. Call the plain function")
    return Fixed(value)


def _holds_only_numbers(nested: list[Any]) -> bool:
    return bool(nested) and all(
        _holds_only_numbers(x) if isinstance(x, list) else isinstance(x, (*NUMBERS, np.generic))
        for x in nested
    )


def unflatten(structure: Any, leaves: Iterator[Any]) -> Any:
    if structure is LEAF:
        return next(leaves)
    if isinstance(structure, Fixed):
        return structure.value
    parts = [unflatten(part, leaves) for part in structure.parts]
    if structure.keys is not None:
        return dict(zip(structure.keys, parts, strict=True))
    return structure.kind(*parts) if hasattr(structure.kind, "_fields") else structure.kind(parts)


def count_leaves(structure: Any) -> int:
    if isinstance(structure, Nest):
        return sum(map(count_leaves, structure.parts))
    return int(structure is LEAF)


def rank_of_each(structure: Any, ranks: Any) -> list[int]:
    """One rank serves all the leaves below it."""
    if isinstance(ranks, int):
        return [ranks] * count_leaves(structure)
    if not isinstance(structure, Nest) or len(structure.parts) != len(ranks):
        count = len(structure.parts) if isinstance(structure, Nest) else 1
        raise ValueError(f"ranks is {ranks}, expected one for each argument, of which {count} came")
    pairs = zip(structure.parts, ranks, strict=True)
    return [rank for part, own in pairs for rank in rank_of_each(part, own)]
