"""scripts/check_layers.py finds each kind of fault. scripts/lint.sh runs it on the sources."""

import subprocess
import sys

import pytest

from support.manual import ROOT

pytestmark = pytest.mark.once

HEADERS = [
    *("include/matstack/view.h", "include/matstack/toolkit.h", "src/ops/steps.h"),
    *("src/core/array.h", "src/frontend/dispatch.h", "src/cpu/backend.h", "src/cpu/plan.h"),
    *("src/cuda/backend.h", "src/toolkit/layout.h", "src/toolkit/sparse/cuda/rows.h"),
    "include/matstack/detail/tile.h",
]
ALLOWED = {
    "include/matstack/device.h": '#include "matstack/detail/tile.h"',
    "src/frontend/a.cpp": '#include "cpu/backend.h"',
    "src/cuda/a.cu": "#include <cuda_runtime.h>",
    "src/kernels/a.h": "// Never throw.",
    "src/toolkit/a.cpp": '#include "cuda/backend.h"',
    "src/toolkit/cpu/a.cpp": '#include "cpu/plan.h"',
}
FORBIDDEN = {
    "include/matstack/b.h": '#include "core/array.h"',
    "include/matstack/c.h": "#include <unistd.h>",
    "include/matstack/d.h": '#include "matstack/toolkit.h"',
    "src/kernels/b.h": '#include "core/array.h"',
    "src/kernels/c.h": "throw 1;",
    "src/kernels/d.h": "std::vector<int> x;",
    "src/cpu/b.cpp": '#include "cuda/backend.h"',
    "src/cpu/c.cpp": '#include "../ops/steps.h"',
    "src/cuda/b.cu": "#include <cpu/backend.h>",
    "src/cuda/c.cu": '#include "frontend/dispatch.h"',
    "src/core/b.cpp": '#include "cpu/backend.h"',
    "src/frontend/b.cpp": '#include "cpu/plan.h"',
    "include/matstack/e.h": '#include "matstack/detail/tile.h"',
    "include/matstack/detail/b.h": '#include "matstack/view.h"',
    "include/matstack/detail/c.h": "#include <cmath>",
    "src/core/c.cpp": "#include <cuda_runtime.h>",
    "src/ops/b.cpp": '#include "cpu/backend.h"',
    "src/ops/c.cpp": '#include "toolkit/layout.h"',
    "src/toolkit/b.cpp": '#include "ops/steps.h"',
    "src/toolkit/sparse/cpu/b.cpp": '#include "toolkit/sparse/cuda/rows.h"',
    "src/elsewhere/b.cpp": "",
    "python/src/b.cpp": '#include "toolkit/layout.h"',
    "examples/b.cpp": '#include "core/array.h"',
}


def faults_in(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    command = [sys.executable, ROOT / "scripts/check_layers.py", folder]
    check = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert check.returncode == 1
    return check.stderr.splitlines()


def test_it_names_the_faulty_files_and_no_others(tmp_path):
    faults = faults_in(tmp_path, dict.fromkeys(HEADERS, "") | ALLOWED | FORBIDDEN)
    assert [line.split(":1: ")[0] for line in faults] == sorted(FORBIDDEN)


def test_it_names_the_faulty_modules_and_no_others(tmp_path):
    allowed = {
        "__init__.py": "from matstack._lu import solve",
        "_lu.py": "from matstack import _dispatch",
        "_dispatch.py": "import numpy",
        "_commands/a.py": "from matstack import solve",
    }
    forbidden = {
        "_accelerate/b.py": "import matstack",
        "_adapters/b.py": "from .. import _dispatch",
        "_elsewhere/b.py": "",
        "_types.py": "def f(): from matstack._lu import solve",
    }
    files = {f"python/matstack/{name}": text for name, text in (allowed | forbidden).items()}
    names = [line.split(":1: ")[0] for line in faults_in(tmp_path, files)]
    assert names == [f"python/matstack/{name}" for name in forbidden]


def test_it_finds_a_cycle_within_a_layer(tmp_path):
    a, b = (f"python/matstack/_tracing/{name}.py" for name in "ab")
    files = {a: "from matstack._tracing import b", b: "if TYPE_CHECKING: from .a import A"}
    assert faults_in(tmp_path, files) == [f"{a}:1: these import each other: {a} -> {b} -> {a}"]
