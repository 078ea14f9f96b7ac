"""What the fusion engine, which is built on this package, lends back to it."""

from collections.abc import Callable

from matstack._types import Array


class Passes:
    # As `_fusion.single_gradients.gradient_in_one_pass`.
    gradient: Callable[..., Array | None]
