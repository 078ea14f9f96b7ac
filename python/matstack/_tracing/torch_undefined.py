"""Raises for a gradient that does not exist, which the formulas can only mark with NaN."""

import cmath
from collections.abc import Sequence
from typing import Final

import torch

from matstack._derivatives.algebra import total
from matstack._tracing.torch_operator import LIBRARY, NOT_CAPTURED

Tensor = torch.Tensor


def checked(
    gradient: Tensor, sources: Sequence[Tensor], function: str, causes: str, *, is_readable: bool
) -> Tensor:
    """A NaN or an infinity in the `sources` passes through, as a gradient scaler expects."""
    if is_readable and cmath.isfinite(gradient.sum().item()):
        return gradient
    broken = ~gradient.sum((-2, -1)).isfinite()
    broken = broken & total(*(x.sum() for x in sources)).isfinite()
    # Adding its zero keeps a compiler from dropping the operator.
    return gradient + _Refusal.call(broken, function, causes)


def _refuse(broken: Tensor, function: str, causes: str) -> Tensor:
    if not broken.any():
        return _zero(broken)
    which = "the matrix has"
    if broken.ndim:
        first = tuple(broken.nonzero()[0].tolist())
        which = f"{int(broken.sum())} of {broken.numel()} matrices, the first at {first}, have"
    raise RuntimeError(f"{function}: {which} no finite gradient. {causes}.")


def _zero(broken: Tensor, *_: str) -> Tensor:
    return broken.new_zeros(())


class _Refusal(torch.autograd.Function):
    """Holds the rule for vmap. One on the operator itself fails under jvp in PyTorch 2.5."""

    @classmethod
    def call(cls, broken: Tensor, *texts: str) -> Tensor:
        return cls.apply(broken, *texts)  # type: ignore[no-any-return, no-untyped-call]

    @staticmethod
    def forward(broken: Tensor, function: str, causes: str) -> Tensor:
        return _REFUSE(broken, function, causes)  # type: ignore[no-any-return]

    @staticmethod
    def setup_context(ctx: object, inputs: object, output: object) -> None:
        """Nothing here has a derivative."""

    @staticmethod
    def vmap(
        _: object, axes: Sequence[int | None], broken: Tensor, *texts: str
    ) -> tuple[Tensor, None]:
        return _Refusal.call(broken.movedim(axes[0] or 0, 0), *texts), None


LIBRARY.define(
    "refuse(Tensor broken, str function, str causes) -> Tensor",
    tags=(*NOT_CAPTURED, torch.Tag.pt2_compliant_tag),
)
_REFUSE: Final = torch.ops.matstack.refuse.default
LIBRARY.impl("refuse", _refuse, "CompositeExplicitAutograd")
torch.library.register_fake(_REFUSE, _zero, lib=LIBRARY)
