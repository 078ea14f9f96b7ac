"""Python runs this at the start of a process that an accelerated one has started.

It waits for an array library, so that a process which uses none pays nothing, and so that one which
does may first set variables such as OMP_NUM_THREADS.
"""

import contextlib
import functools
import importlib
import os
import runpy
import sys

_HERE = os.path.dirname(__file__)
_LIBRARIES = ("numpy", "torch", "jax", "matstack")
_for_good = contextlib.ExitStack()
_has_started = False


def _start_after(library: str) -> contextlib.AbstractContextManager[object]:
    global _has_started
    # A library that is halfway through its import cannot be accelerated. Its own turn will come.
    specs = (getattr(sys.modules.get(name), "__spec__", None) for name in {*_LIBRARIES} - {library})
    if _has_started or any(getattr(spec, "_initializing", False) for spec in specs):
        return contextlib.nullcontext()
    _has_started = True
    try:
        matstack = importlib.import_module("matstack")
    except ImportError:
        # The parent found it by a path that this process lacks.
        return contextlib.nullcontext()
    block: contextlib.AbstractContextManager[object] = matstack.accelerate()
    return block


def _watch() -> None:
    # To import this from the package would import NumPy.
    watching = runpy.run_path(os.path.join(_HERE, os.pardir, os.pardir, "_imports.py"))
    for name in _LIBRARIES:
        start = functools.partial(_start_after, name)
        _for_good.enter_context(watching["once_imported"](name, start))


def _run_the_one_that_this_hides() -> None:
    sys.path[:] = [folder for folder in sys.path if folder != _HERE]
    sys.modules["_matstack_startup"] = this = sys.modules.pop(__name__)
    try:
        importlib.import_module(__name__)
    except ModuleNotFoundError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


if __name__ == "sitecustomize":
    if os.environ.get("_MATSTACK_ACCELERATED_PREFIX") == sys.prefix:
        _watch()
    _run_the_one_that_this_hides()
