"""Under MATSTACK_STRICT_SKIPS, a skip that tests/allowed_skips.toml does not list is a failure.

This is a pytest plugin, and also a program that checks the report of `ctest --output-junit`.
"""

import os
import re
import sys
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path
from xml.etree import ElementTree

import pytest

LIST = Path(__file__).resolve().parents[2] / "allowed_skips.toml"


def complaint(test, reason):
    """None if the test may be skipped for that reason."""
    names = os.environ.get("MATSTACK_STRICT_SKIPS", "").split()
    if not names:
        return None
    tables = tomllib.loads(LIST.read_text())
    for name in ["always", *names]:
        for words, patterns in tables.get(name, {}).items():
            if words in reason and any(fnmatchcase(test, pattern) for pattern in patterns):
                return None
    return f"{test} was skipped, which {LIST.name} does not allow: {reason}"


def judged(report):
    if report.skipped and not hasattr(report, "wasxfail"):
        _, _, reason = report.longrepr
        if message := complaint(report.nodeid, reason):
            report.outcome, report.longrepr = "failed", message
    return report


# These wrap pytest's own hooks, and run in the worker that makes the report.
@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return judged((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return judged((yield))


def ctest_skips(report):
    """The name and reason of each skip, whether CTest's own or GoogleTest's within a test."""
    for test in ElementTree.parse(report).iter("testcase"):
        output = test.findtext("system-out", "")
        if test.get("status") in ("notrun", "disabled"):
            reasons = [output.strip()]
        else:
            reasons = re.findall(r"^\S+: Skipped\n(.*)", output, re.MULTILINE)
            total = sum(map(int, re.findall(r"\[  SKIPPED \] (\d+) test", output)))
            if total > len(reasons):
                reasons.append("GoogleTest gave no reason")
        for reason in reasons:
            yield test.get("name"), reason


if __name__ == "__main__":
    complaints = [complaint(*skip) for skip in ctest_skips(sys.argv[1])]
    sys.exit("\n".join(filter(None, complaints)) or None)
