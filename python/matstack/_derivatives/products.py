"""Products and powers."""

from matstack._derivatives.algebra import Algebra, adjoint
from matstack._derivatives.rule import MatrixFunction, Rule, Wanted
from matstack._types import Array


class Matmul(Rule, of="matmul"):
    reads_inputs = (0, 1)
    reads_results = False
    linear_in = (0, 1)

    def tangents(self, da: Array, db: Array) -> tuple[Array]:
        a, b = self.inputs
        return (self.xp.product(da, b) + self.xp.product(a, db),)

    def gradients(self, wanted: Wanted, g: Array) -> tuple[Array, Array]:
        (a, b), (a_shape, b_shape) = self.inputs, wanted
        return (
            None if a_shape is None else self.xp.summed_product(g, adjoint(b), a_shape[:-2]),
            None if b_shape is None else self.xp.summed_product(adjoint(a), g, b_shape[:-2]),
        )


class MatrixPower(MatrixFunction, of="matrix_power"):
    def _derivative(self, a: Array, da: Array) -> Array:
        return power_derivative(self.xp, a, da, self.options["n"])


def power_derivative(xp: Algebra, a: Array, da: Array, exponent: int) -> Array:
    """Carry the tangent through the repeated squaring."""
    product = xp.product
    if exponent == 0:
        return da * 0
    if exponent < 0:
        a = xp.call("inv", a)
        da = -product(a, da, a)
    # Each step says whether it squares the power, or else multiplies it by a.
    steps = [step for bit in bin(abs(exponent))[3:] for step in (True, False)[: 1 + int(bit)]]
    power, tangent = a, da
    for done, squares in enumerate(steps, 1):
        factor, d_factor = (power, tangent) if squares else (a, da)
        tangent = product(tangent, factor) + product(power, d_factor)
        if done < len(steps):
            power = product(power, factor)
    return tangent
