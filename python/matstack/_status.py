"""Makes the functions of `matstack.with_status`."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

from matstack._dispatch import WITH_STATUS
from matstack._types import Array

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


def returning_status(
    function: Callable[_Parameters, _Result],
) -> Callable[_Parameters, tuple[_Result, Array]]:
    """Turn a function that takes `check` into one that returns (result, status)."""
    name = function.__name__
    signature = inspect.signature(function)

    def wrapper(*arrays: Any, **options: Any) -> Any:
        return cast("Any", function)(*arrays, check=WITH_STATUS, **options)

    functools.update_wrapper(wrapper, function, assigned=("__name__", "__qualname__"))
    wrapper.__module__ = "matstack.with_status"
    wrapper.__doc__ = f"Return `(matstack.{name}(..., check=False), status)`."
    vars(wrapper)["__signature__"] = signature.replace(
        parameters=[each for each in signature.parameters.values() if each.name != "check"],
        return_annotation=tuple[Any, Array],
    )
    return wrapper
