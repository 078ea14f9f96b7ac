"""Checks of an operation on one shape of stack, for the tests of routes that shapes choose."""

import numpy as np

from support import layouts
from support.checks import assert_same_bits
from support.devices import arrays_in, map_arrays

LAYOUTS = [layouts.transposed, layouts.padded, layouts.stepped, layouts.backwards]


def _select(value, index):
    return map_arrays(lambda array: array[index], value)


def check_every_kind(device, op, rng, dtype, *shape, **options):
    """One stack holds all of the operation's kinds of input."""
    stacks = [op.operands(rng, dtype, (1,), *shape, kind=kind, **options) for kind in op.kinds]
    result = device.call(op.unchecked, *map(np.concatenate, zip(*stacks, strict=True)))
    for position, (kind, stack) in enumerate(zip(op.kinds, stacks, strict=True)):
        print("kind:", kind)
        op.verify(_select(result, slice(position, position + 1)), stack)


def check_every_layout(device, op, operands):
    for layout in LAYOUTS:
        print("layout:", layout.__name__)
        if not (device.is_cuda and layout is layouts.backwards):
            op.verify(device.call(op, *map_arrays(layout, operands)), operands)


def check_bad_neighbours(device, op, operands):
    """Spoils every other matrix. The rest keep their bits, and a NaN stays in sight."""
    first = device.call(op, *operands)
    moved = _select(operands, np.arange(len(operands[0]))[::-1])
    a, info = moved[0], np.finfo(moved[0].dtype)
    a[1::10, -1, -1] = np.nan
    a[3::10] *= info.max / 4096
    a[5::10] *= info.tiny
    a[7::10] = 0
    a[9::10, :, 0] = np.inf
    second = device.call(op.unchecked, *moved)
    assert_same_bits(_select(second, slice(None, None, 2)), _select(first, slice(None, None, -2)))
    floating = [x[1] for x in arrays_in(second) if x.dtype.kind in "fc"]
    if floating and not op.options.get("unit_diagonal"):
        assert any(np.isnan(x).any() for x in floating)
