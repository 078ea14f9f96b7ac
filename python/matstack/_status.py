"""Makes the functions of `matstack.with_status`."""

import functools
import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any

from matstack._dispatch import WITH_STATUS
from matstack._specs import SPECS
from matstack._types import Array


def those_that_can_fail(*modules: ModuleType) -> dict[str, Callable[..., Any]]:
    """Wrap each of the modules' functions whose description says that it can fail."""
    return {
        name: returning_status(function)
        for module in modules
        for name, function in vars(module).items()
        if name in SPECS and SPECS[name].can_fail
    }


def returning_status(function: Callable[..., Any]) -> Callable[..., Any]:
    """Turn a function that takes `check` into one that returns (result, status)."""
    name = function.__name__
    signature = inspect.signature(function)

    def wrapper(*arrays: Any, **options: Any) -> Any:
        if "check" in options:
            raise TypeError(f"with_status.{name} takes no check, since it returns the status")
        return function(*arrays, check=WITH_STATUS, **options)

    functools.update_wrapper(wrapper, function, assigned=("__name__", "__qualname__"))
    wrapper.__module__ = "matstack.with_status"
    wrapper.__doc__ = f"Return `(matstack.{name}(..., check=False), status)`."
    vars(wrapper)["__signature__"] = signature.replace(
        parameters=[each for each in signature.parameters.values() if each.name != "check"],
        return_annotation=tuple[Any, Array],
    )
    return wrapper
