"""`accelerate()` itself, NumPy under it, and `python -m matstack run`."""

import re
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.linalg import inv as imported_earlier

import matstack as ms
from support.checks import assert_same_bits
from support.matrices import gaussian
from support.processes import run_python
from support.versions import require_accelerated_torch

pytestmark = pytest.mark.once

TAKEN = [
    *("cholesky", "det", "eig", "eigh", "eigvals", "eigvalsh", "inv", "matmul", "qr", "slogdet"),
    *("solve", "svd", "svdvals"),
]


def run_script(folder, code, *arguments, options=()):
    script = folder / "script.py"
    script.write_text(textwrap.dedent(code))
    command = [sys.executable, "-m", "matstack", "run", *options, script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)


def counts(report):
    rows = re.findall(r"^(\w+\.[\w.]+) +(\d+) +(\d+)$", report, re.MULTILINE)
    return {name: (int(taken), int(declined)) for name, taken, declined in rows}


def test_numpys_own_tests_pass_and_reach_matstack(tmp_path):
    (tmp_path / "pytest.ini").touch()
    code = "import sys, pytest; sys.exit(pytest.main(sys.argv[1:]))"
    options = ["-q", "-c", tmp_path / "pytest.ini"]
    done = run_script(tmp_path, code, "--pyargs", "numpy.linalg", *options, options=["--report"])
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(re.search(r"(\d+) passed", done.stdout).group(1)) > 450
    found = counts(done.stderr)
    for name in TAKEN:
        taken, declined = found[f"numpy.linalg.{name}"]
        # Only stacks of floating matrices are multiplied here.
        assert taken > (0 if name == "matmul" else 10 * declined), done.stderr


@pytest.mark.parametrize("name", TAKEN)
def test_results_are_matstacks_own(rng, name):
    a = gaussian(rng, (9, 5, 5), np.complex128)
    operands = (a @ a.mT.conj(), a)[: 1 + (name in ("solve", "matmul"))]
    with ms.accelerate() as report:
        result = getattr(np.linalg, name)(*operands)
    assert (report.taken, report.declined) == ({f"numpy.linalg.{name}": 1}, {})
    assert type(result) is type(getattr(np.linalg, name)(*operands))
    assert_same_bits(result, getattr(ms, name)(*operands))


def test_single_precision_is_still_computed_in_double(rng):
    a = gaussian(rng, (9, 5, 5), np.float32)
    with ms.accelerate():
        assert_same_bits(np.linalg.inv(a), ms.inv(a.astype(float)).astype(np.float32))


SINGULAR = np.array([np.eye(2), np.zeros((2, 2))])
DECLINED = {
    "singular": lambda: np.linalg.inv(SINGULAR),
    "indefinite": lambda: np.linalg.cholesky(-np.eye(2)),
    "infinite_condition": lambda: np.linalg.cond(SINGULAR, 1),
    "nan": lambda: np.linalg.svd(np.full((2, 2), np.nan)),
    "nan_passes": lambda: np.linalg.eigvalsh(np.full((1, 1), np.nan)),
    "mismatch": lambda: np.linalg.solve(np.eye(2), np.ones(3)),
    "objects": lambda: np.linalg.inv(np.eye(2, dtype=object)),
    "overflow": lambda: np.linalg.det(1e200 * np.eye(2)),
    "product_overflow": lambda: np.linalg.matrix_power(1e200 * SINGULAR, 2),
    "integer_power": lambda: np.linalg.matrix_power(np.full((1, 1, 1), 3), 39),
    "raw_qr": lambda: np.linalg.qr(np.arange(6.0).reshape(3, 2), mode="raw"),
    "lstsq": lambda: np.linalg.lstsq(np.arange(6.0).reshape(3, 2), np.ones(3)),
    "one_large": lambda: np.linalg.det(np.eye(200)),
}


@pytest.mark.parametrize("case", DECLINED)
def test_numpy_answers_what_is_declined(case):
    def outcome():
        try:
            with np.errstate(all="raise"):
                return repr(DECLINED[case]())
        except (ArithmeticError, TypeError, ValueError) as error:
            return type(error), str(error), error.__context__

    with ms.accelerate() as report:
        accelerated = outcome()
    assert report.declined
    assert not report.taken
    assert accelerated == outcome()


def test_blocks_nest_reach_every_thread_and_are_undone():
    before = dict(vars(sys.modules["numpy.linalg._linalg"])), list(sys.meta_path)
    with ms.accelerate() as outer:
        with pytest.raises(KeyError), ms.accelerate() as inner:  # noqa: PT012
            imported_earlier(np.eye(2))
            raise KeyError
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(np.linalg.inv, np.ones((400, 1, 1))))
    np.linalg.inv(np.eye(2))
    assert (inner.taken, outer.taken) == ({"numpy.linalg.inv": 1}, {"numpy.linalg.inv": 401})
    assert counts(str(outer)) == {"numpy.linalg.inv": (401, 0)}
    assert before == (vars(sys.modules["numpy.linalg._linalg"]), sys.meta_path)


def test_no_framework_is_imported():
    code = """
        import sys
        with ms.accelerate():
            ms.inv([[np.linalg.det(np.eye(2))]])
        print(sorted({"cupy", "dask", "jax", "torch"} & set(sys.modules)))
    """
    assert run_python(code) == "[]"


def test_a_script_runs_as_under_python(tmp_path):
    (tmp_path / "neighbour.py").write_text("SIZE = 2")
    code = """
        import atexit, pickle, sys
        import numpy as np
        from neighbour import SIZE

        def late():
            print(pickle.loads(pickle.dumps(late)) is late, np.linalg.det(np.eye(SIZE)))

        atexit.register(late)
        print(__name__, __file__ == sys.argv[0], *sys.argv[1:])
        sys.exit(7)
    """
    done = run_script(tmp_path, code, "--", "-h", "--report", options=["--report"])
    assert done.stdout == "__main__ True -- -h --report\nTrue 1.0\n"
    assert done.returncode == 7
    assert counts(done.stderr) == {"numpy.linalg.det": (1, 0)}


def test_a_script_that_fails_or_is_missing(tmp_path):
    done = run_script(tmp_path, "import numpy; numpy.linalg.inv([[0]])")
    assert done.returncode == 1
    assert done.stderr.endswith("numpy.linalg.LinAlgError: Singular matrix\n")
    done = run_script(tmp_path, "", options=[tmp_path / "missing.py"])
    assert done.returncode == 1
    assert re.fullmatch(r"error: cannot read .*missing.py: No such file.*\n", done.stderr)


def test_a_script_that_leaves_a_daemon_thread_in_torch(tmp_path):
    require_accelerated_torch()
    code = """
        import threading, torch

        def keep_busy():
            while torch.linalg.inv(torch.eye(3)) is not None:
                started.set()

        started = threading.Event()
        threading.Thread(target=keep_busy, daemon=True).start()
        started.wait()
    """
    done = run_script(tmp_path, code)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_script_that_imports_torch(tmp_path):
    require_accelerated_torch()
    code = """
        import importlib.util, sys
        assert importlib.util.find_spec("torch") and "torch" not in sys.modules
        from torch.linalg import inv
        import torch
        print(inv(torch.full((1, 1), 4.0)).item(), type(torch.__loader__).__name__)
    """
    done = run_script(tmp_path, code, options=["--report"])
    assert done.stdout == "0.25 SourceFileLoader\n", done.stderr
    assert counts(done.stderr) == {"torch.linalg.inv": (1, 0)}
    assert "Warning" not in done.stderr
