"""The derivatives of every operation, written once for PyTorch and JAX.

A gradient g of x is defined by dloss = Re(sum(conj(g) * dx)), as in PyTorch. The formulas call
only differentiable operations, so higher orders follow from them.
"""

import importlib
import pkgutil
from collections.abc import Sequence

from matstack._derivatives.algebra import is_empty, sum_to_shape
from matstack._derivatives.rule import COMPOSITES, RULES, Rule
from matstack._specs import BoundOperation
from matstack._types import Array, Shape

__all__ = ["COMPOSITES", "RULES", "gradients", "stand_in", "tangents"]

# A rule makes itself known when it is defined.
for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")


def stand_in(operation: BoundOperation) -> tuple[BoundOperation, tuple[int, ...]] | None:
    """For an operation that omits what its derivative needs, give one that does not.

    The indices pick the first one's results, and its status, from the second one's.
    """
    match operation:
        case ("svdvals", _):
            return BoundOperation("svd", {"full_matrices": False}), (1, -1)
        case ("eigvalsh", options):
            return BoundOperation("eigh", options), (0, -1)
        case ("eigvals", options):
            return BoundOperation("eig", options), (0, -1)
        case ("qr", {"mode": "r"}):
            return BoundOperation("qr", {"mode": "reduced"}), (0, 1, -1)
        case ("qr_pivoted", {"mode": "r"}):
            return BoundOperation("qr_pivoted", {"mode": "reduced"}), (0, 1, 2, -1)
    return None


def tangents(rule: Rule, of_inputs: Sequence[Array | None]) -> tuple[Array, ...]:
    """Map the inputs' tangents, where None is zeros, to those of the leading, floating results."""
    zeros_like = rule.xp.lib.zeros_like
    if is_empty(rule.inputs[rule.leading_input].shape):
        return tuple(zeros_like(x) for x in rule.results if rule.xp.is_inexact(x))
    given = zip(of_inputs, rule.inputs, strict=True)
    return rule.tangents(*(zeros_like(x) if d is None else d for d, x in given))


def gradients(
    rule: Rule, of_results: Sequence[Array | None], wanted: Sequence[Shape | None], status: Array
) -> list[Array | None]:
    """Map the results' gradients to those of the inputs that have a shape in `wanted`.

    None stands for zeros, both ways. `status` is None if no matrix can have failed.
    """
    xp, given = rule.xp, [g for g in of_results if g is not None]
    if not given:
        return [None] * len(wanted)
    if all(is_empty(g.shape) for g in given) or is_empty(wanted[rule.leading_input] or ()):
        like = given[0] if rule.inputs[0] is None else rule.inputs[0]
        return [None if shape is None else xp.zeros(shape, like) for shape in wanted]

    found = rule.gradients(wanted, *of_results)
    failed = rule.failed(status)
    counted = None
    if failed is not None and xp.may_hold(lambda: failed, failed):
        # A failed matrix that the loss leaves out adds 0, not 0 * NaN, to what it shares.
        counted = ~failed
        for g in given:
            counted = counted | xp.any_beyond(g != 0, failed.ndim)

    results: list[Array | None] = [None] * len(wanted)
    for position, (g, shape) in enumerate(zip(found, wanted, strict=False)):
        if g is not None and shape is not None:
            if counted is not None:
                core = (None,) * (1 if position in rule.vector_inputs else 2)
                used = sum_to_shape(counted, g.shape[: -len(core)])
                g = xp.lib.where(used[..., *core] != 0, g, 0)
            results[position] = sum_to_shape(g, shape)
    return results
