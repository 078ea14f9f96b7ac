from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field

import matstack as ms
from support.devices import map_arrays
from support.matrices import INVERTIBLE, OUTER_DTYPES, Source


@dataclass(frozen=True, eq=False)
class Operation:
    function: str
    make: Callable  # (source) -> operands
    judge: Callable  # (result, *arguments, **options), which asserts
    _: KW_ONLY
    variant: str = ""
    options: dict = field(default_factory=dict)
    constants: tuple = ()  # positional arguments after the arrays
    kinds: tuple = INVERTIBLE  # of Source: the input on which it must succeed
    fields: tuple = ()  # of the result, if that is a named tuple
    rectangular: bool = False
    triangles: int = 0  # how many leading operands are read in one triangle only
    real_only: bool = False
    minor: bool = False  # another entry runs the same kernel, so fewer types will do
    can_fail: bool = True
    rejects_non_finite: bool = False
    pivots_on: int | None = None  # the operand whose zero k-th row and column give status k

    def __str__(self):
        return f"{self.function}-{self.variant}" if self.variant else self.function

    @property
    def takes_out(self):
        return not self.fields and self.function != "qr"

    def takes(self, dtype):
        if self.minor and dtype not in OUTER_DTYPES:
            return False
        return not (self.real_only and dtype.kind == "c")

    def operands(self, *arguments, **options):
        """Takes the arguments of Source."""
        return self.make(Source(*arguments, **options))

    def __call__(self, *operands, **options):
        return getattr(ms, self.function)(*operands, *self.constants, **self.options, **options)

    def unchecked(self, *operands, **options):
        return self(*operands, **options, **({"check": False} if self.can_fail else {}))

    def with_status(self, *operands):
        return getattr(ms.with_status, self.function)(*operands, *self.constants, **self.options)

    def verify(self, result, operands):
        assert getattr(result, "_fields", ()) == self.fields
        self.judge(result, *operands, *self.constants, **self.options)

    def exercise(self, device, operands):
        self.verify(device.call(self, *operands), operands)


def select(value, index):
    """Some matrices of each array in a result, or in a tuple of operands."""
    return map_arrays(lambda array: array[index], value)


def is_floating(array):
    """False for pivots and ranks."""
    return array.dtype.kind in "fc"
