"""Run a Python program with the linear algebra of NumPy, SciPy, PyTorch and JAX on matstack."""

import argparse
import atexit
import runpy
import sys
from pathlib import Path
from types import ModuleType

from matstack import accelerate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--report", action="store_true", help="at exit, describe the calls on standard error"
    )
    kinds = parser.add_mutually_exclusive_group()
    kinds.add_argument(
        "-m", dest="is_module", action="store_true", help="run a module, as python -m does"
    )
    kinds.add_argument(
        "-c", dest="is_code", action="store_true", help="run a string of code, as python -c does"
    )
    # One positional, since argparse would drop a "--" that follows the script's name.
    parser.add_argument(
        "script",
        nargs=argparse.PARSER,
        metavar="script.py",
        help="the script, module or code, and its arguments",
    )


def execute(arguments: argparse.Namespace) -> None:
    program, *rest = arguments.script
    # The program's threads and exit handlers outlive its last line. They still need its module,
    # which runpy's public functions would take away, and the acceleration.
    main = sys.modules["__main__"] = ModuleType("__main__")
    if arguments.is_module:
        sys.argv = ["-m", *rest]
        _accelerate_for_good(arguments.report)
        runpy._run_module_as_main(program)  # type: ignore[attr-defined]
        return

    if arguments.is_code:
        sys.argv, folder, source, name = ["-c", *rest], "", program, "<string>"
    else:
        script = Path(program)
        try:
            source = script.read_bytes()
        except OSError as error:
            sys.exit(f"error: cannot read {script}: {error.strerror}")
        sys.argv, folder = arguments.script, str(script.resolve().parent)
        name = main.__file__ = str(script.absolute())
    if not sys.flags.safe_path:
        sys.path[0] = folder
    _accelerate_for_good(arguments.report)
    exec(compile(source, name, "exec"), vars(main))


def _accelerate_for_good(prints_report: bool) -> None:
    block = accelerate()
    report = block.__enter__()
    # The block ends when atexit drops it, which is after matstack has stopped the daemon threads.
    atexit.register(lambda _: prints_report and print(report, file=sys.stderr), block)
