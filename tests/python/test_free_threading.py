"""Python without the GIL. test_threads.py holds what applies to every build."""

import sysconfig

import pytest

from support.processes import run_python

pytestmark = [
    pytest.mark.once,
    pytest.mark.skipif(
        not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs a free-threaded Python"
    ),
]


def test_racing_first_calls_are_right_and_leave_the_gil_off():
    """They race to import SciPy's LAPACK, to start the pool and to count under accelerate()."""
    code = """
        import sys, threading
        from concurrent.futures import ThreadPoolExecutor

        THREADS, CALLS = 24, 200
        start, shared = threading.Barrier(THREADS), 2 * np.eye(3)

        def works(thread):
            count, n = [(5000, 3), (2, 70), (1, 300)][thread % 3]
            a = np.tile(2 * np.eye(n), (count, 1, 1))
            start.wait()
            right = (ms.inv(a) == a / 4).all()
            with ms.accelerate():
                for _ in range(CALLS):
                    right &= (np.linalg.inv(shared) == shared / 4).all()
                    right &= ms.det([[thread]]) == thread
                    right &= ms.with_status.cholesky(-shared)[1] == 1
            return right

        ms.set_num_threads(3)
        with ms.accelerate(everything=True) as report, ThreadPoolExecutor(THREADS) as pool:
            print(all(pool.map(works, range(THREADS))))
        print(report.taken.total() == THREADS * CALLS, "GIL:", sys._is_gil_enabled())
    """
    assert run_python(code) == "True\nTrue GIL: False"
