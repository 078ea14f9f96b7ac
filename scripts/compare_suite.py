"""Run another library's tests with and without accelerate(everything=True), and compare them.

usage: compare_suite.py PYTEST_ARGUMENT...

It lists the tests that fail only under matstack, and then the exit status is 1. For example:

    compare_suite.py --pyargs numpy.linalg numpy._core.tests.test_einsum
    compare_suite.py --pyargs numpy._core.tests.test_multiarray -k 'atmul or atvec'
    compare_suite.py --pyargs scipy.linalg
    compare_suite.py pyRiemann/tests
"""

import contextlib
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor

import pytest

import matstack as ms


class Outcomes:
    """A plugin for pytest."""

    def __init__(self) -> None:
        self.passed: set[str] = set()
        self.failed: dict[str, str] = {}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            crash = getattr(report.longrepr, "reprcrash", None)
            self.failed[report.nodeid] = " ".join(str(crash or report.longrepr).split())[:400]
        elif report.passed and report.when == "call":
            self.passed.add(report.nodeid)


def run(arguments: list[str], accelerated: bool) -> tuple[set[str], dict[str, str], int]:
    """Give the tests that pass, those that fail, and the count of calls that matstack took."""
    outcomes = Outcomes()
    with ms.accelerate(everything=True) if accelerated else contextlib.nullcontext() as report:
        pytest.main(["-qq", "--tb=line", "--no-summary", *arguments], plugins=[outcomes])
    return outcomes.passed, outcomes.failed, report.taken.total() if report else 0


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        plain, ours = pool.map(run, [sys.argv[1:]] * 2, (False, True))
    (_, failed_anyway, _), (passed, failed, taken) = plain, ours
    new = sorted(failed.keys() - failed_anyway.keys())
    for test in new:
        print(f"{test}\n    {failed[test]}")
    print(
        f"With {taken} calls taken, {len(passed)} tests pass, {len(new)} fail only under matstack, "
        f"and {len(failed) - len(new)} fail without it too."
    )
    sys.exit(bool(new) or not passed)


if __name__ == "__main__":
    main()
