"""For tests that need a fresh process, or could hang or end this one."""

import os
import subprocess
import sys
import textwrap

import pytest

IMPORTS = "import numpy as np\nimport matstack as ms\n"


def run_python(code, *, imports=IMPORTS, **environment):
    """Runs `code`, which must succeed, and returns what it printed."""
    __tracebackhide__ = True
    # The child finds the same matstack and helpers as this process.
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **environment}
    child = subprocess.run(
        [sys.executable, "-c", imports + textwrap.dedent(code)],
        env=environment,
        capture_output=True,
        text=True,
        timeout=180,
        check=False,
    )
    if child.returncode != 0:
        pytest.fail(f"exit status {child.returncode}\n{child.stderr}", pytrace=False)
    return child.stdout.strip()
