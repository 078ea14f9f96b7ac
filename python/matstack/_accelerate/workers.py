"""Carries `accelerate()` into the Python processes that start while it is in force.

A forked one inherits it. Any other finds startup/sitecustomize.py through its environment.
"""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Final

from matstack import _config, _native

_STARTUP: Final = str(Path(__file__).with_name("startup"))
# Names the installation of Python whose processes are covered, as others may lack matstack.
_PREFIX_VARIABLE: Final = "_MATSTACK_ACCELERATED_PREFIX"

os.register_at_fork(after_in_child=_native.follow_torch_threads)
if _config.may_be_loader_worker:
    _native.follow_torch_threads()


@contextlib.contextmanager
def covered() -> Iterator[None]:
    if os.environ.get(_PREFIX_VARIABLE) == sys.prefix and _STARTUP in _search_path():
        yield
        return
    os.environ[_PREFIX_VARIABLE] = sys.prefix
    os.environ["PYTHONPATH"] = os.pathsep.join([_STARTUP, *_search_path()])
    try:
        yield
    finally:
        os.environ.pop(_PREFIX_VARIABLE, None)
        # The program may have changed the path meanwhile.
        if rest := [folder for folder in _search_path() if folder != _STARTUP]:
            os.environ["PYTHONPATH"] = os.pathsep.join(rest)
        else:
            os.environ.pop("PYTHONPATH", None)


def _search_path() -> list[str]:
    path = os.environ.get("PYTHONPATH")
    return path.split(os.pathsep) if path else []
