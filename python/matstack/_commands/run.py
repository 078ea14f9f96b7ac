"""Run a Python script with numpy.linalg and torch.linalg on matstack."""

import argparse
import atexit
import sys
from pathlib import Path
from types import ModuleType

from matstack import accelerate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--report", action="store_true", help="at exit, list the calls on standard error"
    )
    # One positional, since argparse would drop a "--" that follows the script's name.
    parser.add_argument(
        "script", nargs=argparse.PARSER, metavar="script.py", help="the script and its arguments"
    )


def execute(arguments: argparse.Namespace) -> None:
    script = Path(arguments.script[0])
    try:
        source = script.read_bytes()
    except OSError as error:
        sys.exit(f"error: cannot read {script}: {error.strerror}")
    sys.argv = arguments.script
    if not sys.flags.safe_path:
        sys.path[0] = str(script.resolve().parent)

    # The script's threads and exit handlers outlive its last line. They still need its module,
    # which runpy would take away, and the acceleration.
    main = sys.modules["__main__"] = ModuleType("__main__")
    main.__file__ = str(script.absolute())
    block = accelerate()
    report = block.__enter__()
    # The block ends when atexit drops it, which is after matstack has stopped the daemon threads.
    atexit.register(lambda _: arguments.report and print(report, file=sys.stderr), block)
    exec(compile(source, main.__file__, "exec"), vars(main))
