"""`accelerate()` itself, its report, `python -m matstack run`, and worker processes."""

import os
import pickle
import re
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.linalg import inv as imported_earlier

import matstack as ms
from support.processes import run_python
from support.versions import require_accelerated_torch

pytestmark = pytest.mark.once

STACK = np.tile(np.eye(3) + 1, (500, 1, 1))


def run_command(*arguments, **keywords):
    command = [sys.executable, "-m", "matstack", "run", *arguments]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=600, check=False, **keywords
    )


def run_script(folder, code, *arguments, options=(), **keywords):
    script = folder / "script.py"
    script.write_text(textwrap.dedent(code))
    return run_command(*options, script, *arguments, **keywords)


def counts(report):
    rows = re.findall(r"^(\w+\.[\w.]+) +(\d+) +(\d+) +[\d.]+$", report, re.MULTILINE)
    return {name: (int(taken), int(declined)) for name, taken, declined in rows}


@pytest.mark.exhaustive
def test_numpys_own_tests_pass_and_reach_matstack(tmp_path):
    (tmp_path / "pytest.ini").touch()
    code = """
        import sys, pytest, matstack

        with matstack.accelerate(everything=True):
            sys.exit(pytest.main(sys.argv[1:]))
    """
    options = ["-q", "-c", tmp_path / "pytest.ini"]
    done = run_script(tmp_path, code, "--pyargs", "numpy.linalg", *options, options=["--report"])
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(re.search(r"(\d+) passed", done.stdout).group(1)) > 450
    found = counts(done.stderr)
    for name in (
        *("cholesky", "det", "eig", "eigh", "eigvals", "eigvalsh", "inv", "pinv", "qr", "slogdet"),
        *("solve", "svd", "svdvals"),
    ):
        taken, declined = found[f"numpy.linalg.{name}"]
        assert taken > declined, done.stderr


def test_blocks_nest_reach_every_thread_and_are_undone():
    def state():
        gated = np.linalg.pinv.__wrapped__
        einsum = sys.modules["numpy._core.einsumfunc"].c_einsum
        return gated.__code__, dict(vars(gated)), einsum, list(sys.meta_path), dict(os.environ)

    before, plain = state(), np.linalg.svd(STACK).U
    with ms.accelerate() as outer:
        with pytest.raises(KeyError), ms.accelerate(everything=True) as inner:  # noqa: PT012
            imported_earlier(np.eye(2))
            raise KeyError
        imported_earlier(np.eye(2))
        assert outer.declined == {"numpy.linalg.inv": 1}
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(np.linalg.inv, [STACK] * 400))
    np.linalg.inv(STACK)
    assert (inner.taken, outer.taken) == ({"numpy.linalg.inv": 1}, {"numpy.linalg.inv": 401})
    assert counts(str(outer)) == {"numpy.linalg.inv": (401, 1)}
    assert str(pickle.loads(pickle.dumps(outer))) == str(outer)
    assert before == state()
    assert np.array_equal(np.linalg.svd(STACK).U, plain)


def test_everything_must_be_a_flag():
    with pytest.raises(TypeError, match=r"everything.*'no'"), ms.accelerate(everything="no"):
        pass


def test_the_report_gives_shapes_and_reasons():
    spoilt, large = STACK.copy(), np.tile(np.eye(200), (2, 1, 1))
    spoilt[7] = 0
    with ms.accelerate() as report:
        for a in (spoilt, 0 * STACK, STACK[0]):
            np.linalg.det(a)
        np.linalg.slogdet(STACK[:2]), np.linalg.slogdet(large)
        np.linalg.pinv(STACK, hermitian=True)
        np.linalg.solve(STACK, STACK[..., :2] + 1j)
    for shape, taken, outcome in [
        ("500 of 3x3, float64", 1, "taken, but for 1 of the matrices"),
        ("500 of 3x3, float64", 0, "declined: matrices fail, or nearly do"),
        ("1 of 3x3, float64", 0, "declined: a lone matrix"),
        ("2 of 3x3, float64", 0, "declined: too few matrices"),
        ("2 of 200x200, float64", 0, "declined: no gain at this size"),
        ("500 of 3x3, float64", 0, "declined: its types, shapes or options"),
        ("500 of 3x3 with 2 columns, complex128", 1, "taken"),
    ]:
        row = rf"^  {shape} +{taken} +{1 - taken} +\d\.\d+  {outcome}$"
        assert re.search(row, str(report), re.MULTILINE), report


def test_calls_of_very_many_shapes_are_all_counted():
    a = np.ones((3000, 1, 1))
    with ms.accelerate() as report:
        for count in range(1, len(a) + 1):
            np.linalg.inv(a[:count])
    assert (report.taken + report.declined) == {"numpy.linalg.inv": len(a)}
    assert len(str(report).splitlines()) < 12


def test_the_report_points_to_loops_over_single_matrices():
    with ms.accelerate() as report:
        line = sys._getframe().f_lineno
        for a in STACK:
            np.linalg.det(a)
            np.linalg.pinv(a)
            np.linalg.det(STACK)
    found = re.findall(r"^  (.*):(\d+): about (\d+) calls of (.*)$", str(report), re.MULTILINE)
    calls = {(int(number) - line, name): int(count) for _, number, count, name in found}
    assert {file for file, *_ in found} == {__file__}
    assert {offset for offset, _ in calls} == {2, 3}
    assert 400 < calls[2, "numpy.linalg.det"] <= 500
    assert 400 < calls[3, "numpy.linalg.pinv"] <= 500


def test_a_fault_of_ours_falls_back_and_is_reported():
    code = """
        import sys

        sys.modules["scipy.linalg.cython_blas"] = None
        a = np.tile(np.eye(40) + 1, (50, 1, 1))
        with ms.accelerate() as report:
            results = np.linalg.inv(a), np.linalg.pinv(a)
        print(all(np.allclose(x @ a, np.eye(40)) for x in results), report, sep="\\n")
    """
    printed = run_python(code, MATSTACK_CPU_ROUTE="lapack")
    assert printed.startswith("True")
    for name in ("inv", "pinv"):
        assert counts(printed)[f"numpy.linalg.{name}"] == (0, 1)
        assert re.search(rf"numpy.linalg.{name}, 1 of its calls: .*cython_blas", printed)


WORKERS = """
    import multiprocessing, subprocess, sys

    def is_accelerated(_=None):
        import numpy as np

        a = np.random.default_rng(0).standard_normal((500, 5, 5))
        found = np.linalg.svd(a).U
        import matstack

        return np.array_equal(found, matstack.svd(a).U)

    if __name__ == "__main__":
        for method in multiprocessing.get_all_start_methods():
            with multiprocessing.get_context(method).Pool(1) as pool:
                print(pool.apply(is_accelerated), flush=True)
        code = "import sys, {}, script; print(script.is_accelerated())"
        for first in sys.argv[1:]:
            subprocess.run([sys.executable, "-c", code.format(first)], cwd=sys.path[0], check=True)
"""


def test_workers_are_covered_however_they_start(tmp_path):
    done = run_script(tmp_path, WORKERS, "os", "matstack", "scipy.linalg")
    assert (done.stdout.split(), done.stderr) == (["True"] * 6, "")
    plain = subprocess.run([sys.executable, tmp_path / "script.py", "os"], capture_output=True)
    assert plain.stdout.split() == [b"False"] * 4


def test_a_worker_that_imports_torch_first():
    require_accelerated_torch()
    code = """
        import torch

        a = torch.randn(500, 5, 5)
        found = torch.linalg.svd(a).U
        import matstack

        print(found.equal(matstack.svd(a).U))
    """
    with ms.accelerate():
        assert subprocess.check_output([sys.executable, "-c", textwrap.dedent(code)]) == b"True\n"


def test_a_worker_keeps_its_sitecustomize_and_imports_nothing_early(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("MARK = 7")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    code = "import sys, sitecustomize; print(sitecustomize.MARK, 'numpy' in sys.modules, sys.path)"
    plain = subprocess.check_output([sys.executable, "-c", code])
    assert plain.startswith(b"7 False")
    with ms.accelerate():
        assert subprocess.check_output([sys.executable, "-c", code]) == plain


def test_a_module_and_a_string_run_as_under_python(tmp_path):
    code = "import sys, numpy; numpy.linalg.det([[1.0]]); print(__name__, sys.argv, sys.path[0])"
    (tmp_path / "package").mkdir()
    (tmp_path / "package/__main__.py").write_text(code)
    for arguments in (["-m", "package", "-q", "-m", "x"], ["-c", code, "--report"]):
        done = run_command("--report", *arguments, cwd=tmp_path)
        plain = subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, text=True)
        assert done.stdout == plain, done.stderr
        assert counts(done.stderr) == {"numpy.linalg.det": (0, 1)}
    done = run_command("-m", "absent")
    assert done.returncode == 1
    assert done.stderr.endswith("No module named absent\n")


@pytest.mark.parametrize("call", ["np.linalg.pinv(a)", "np.linalg.pinv(a[0])", "a[0] @ a[0]"])
def test_a_script_that_leaves_a_daemon_thread_in_numpy(tmp_path, call):
    code = f"""
        import threading, numpy as np

        def keep_busy():
            while ({call}) is not None:
                started.set()

        a, started = np.tile(np.eye(30) + 1, (50, 1, 1)), threading.Event()
        a[5, 0, 0] = 1e14
        threading.Thread(target=keep_busy, daemon=True).start()
        started.wait()
    """
    done = run_script(tmp_path, code)
    assert (done.returncode, done.stderr) == (0, "")


def test_no_framework_is_imported():
    code = """
        import sys
        with ms.accelerate():
            ms.inv([[np.linalg.det(np.eye(2))]])
        print(sorted({"cupy", "dask", "jax", "scipy", "torch"} & set(sys.modules)))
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
    assert counts(done.stderr) == {"numpy.linalg.det": (0, 1)}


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
    assert counts(done.stderr) == {"torch.linalg.inv": (0, 1)}
    assert "Warning" not in done.stderr
