"""What torch.compile records in place of a call. Apart, as its imports take seconds."""

from collections.abc import Mapping

import torch

from matstack._tracing.torch import Torch
from matstack._types import Array


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def serve(
    leader: torch.Tensor,
    function: str,
    arrays: tuple[Array, ...],
    options: Mapping[str, object],
    report: int,
    out: Array,
    storage: str | None,
) -> tuple[list[Array], Array]:
    """Dynamo cannot read a Function with a `jvp`, but the stages after it can."""
    return Torch(leader.device).serve(function, arrays, options, report, out, storage)
