"""What torch.compile records in place of a fused call. Apart, as its imports take seconds."""

from collections.abc import Callable
from typing import Any

import torch

from matstack._fusion.registry import BY_TOKEN


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def serve(
    token: str, arguments: tuple[Any, ...], keywords: dict[str, Any], report: int, scans: bool
) -> Any:
    """Dynamo cannot read a trace, but the stages after it can run one."""
    return BY_TOKEN[token]._call(arguments, keywords, report, scans)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def token_of(fuse_step: Callable[..., Any], step: Callable[..., Any]) -> str:
    return str(fuse_step(step)._token)
