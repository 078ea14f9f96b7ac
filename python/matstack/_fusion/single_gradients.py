"""The gradient of a single call on small matrices, as one pass.

A rule makes a dozen calls or more, each with its own arrays and, on a GPU, its own launch.
"""

import contextlib
import functools
import math
from collections.abc import Sequence
from typing import Final, TypeAlias

from matstack import _derivatives, _native
from matstack._arguments import REPORT_NOTHING
from matstack._fusion.derivatives import TracedAlgebra
from matstack._fusion.lowering import lower
from matstack._fusion.program import Scan, program_of
from matstack._fusion.tape import Tape
from matstack._fusion.transforms import RULES_DIALECT
from matstack._fusion.values import new_input
from matstack._specs import BoundOperation
from matstack._tracing.passes import Passes
from matstack._types import Array, DType, Shape

_LARGEST_ORDER: Final = 12
# A GPU compiles a kernel for each function, type and size, which takes seconds beyond this.
_LARGEST_ORDER_ON_GPU: Final = 4
# A member's shape and type, or None for an array that is absent.
_Member: TypeAlias = tuple[Shape, DType] | None


class _CautiousAlgebra(TracedAlgebra):
    """A member cannot see the rest of its stack, so it gives NaN wherever that might decide."""

    def total_over_stack(self, x: Array) -> Array:
        return x + math.inf


def gradient_in_one_pass(
    operation: BoundOperation,
    shape: Shape,
    arrays: Sequence[Array],
    dtypes: Sequence[DType],
    on_gpu: bool,
) -> Array | None:
    """`arrays` are the input, which has this shape, the results and then their gradients.

    None stands for one that is absent. The result is None if there is no such pass. If it is not
    finite, the rule itself may still find one.
    """
    if max(shape[-2:]) > (_LARGEST_ORDER_ON_GPU if on_gpu else _LARGEST_ORDER) or 0 in shape:
        return None
    given, types = [x for x in arrays if x is not None], iter(dtypes)
    members = [None if x is None else (x.shape[len(shape) - 2 :], next(types)) for x in arrays]
    try:
        compiled = _compile(operation, shape[-2:], tuple(members), on_gpu)
        outcome = compiled and compiled.run_if_plain(tuple(given), REPORT_NOTHING)
    except _native.Unavailable:
        return None
    return outcome[0][0] if outcome else None


@functools.lru_cache(maxsize=256)
def _compile(
    operation: BoundOperation, core: Shape, members: tuple[_Member, ...], on_gpu: bool
) -> _native.Compiled | None:
    count = len(members) // 2
    with Tape(RULES_DIALECT).recording() as tape:
        a, *rest = (each and new_input(tuple(each[0]), each[1]) for each in members)
        rule = _derivatives.RULES[operation.function]
        point = rule(_CautiousAlgebra(), operation.options, [a], rest[:count])
        gradient: Array = _derivatives.gradients(point, rest[count:], [tuple(core)], None)[0]
    program = program_of(operation.function, tape.entries, [gradient.position], Scan(), ())
    # Nobody asked for a fused function, so a GPU with no NVRTC gets no warning.
    compiled = lower(program).compiled
    with contextlib.suppress(_native.Unavailable):
        if compiled is not None and not compiled.engine(on_gpu)[1]:
            return compiled
    return None


Passes.gradient = gradient_in_one_pass
