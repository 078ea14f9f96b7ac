"""The limits that a program sets for its other libraries bind matstack too."""

import os

import pytest

from support.processes import run_python

pytestmark = [
    pytest.mark.once,
    pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="cannot count threads here"),
]

COUNT = "print(ms.get_num_threads())"
# Defines a function that makes a large call, and gives the threads that it started.
NEW_THREADS = """
import os
import numpy as np

def new_threads(convert=np.asarray):
    import matstack as ms

    a = convert(np.tile(np.eye(4), (50_000, 1, 1)))
    before = set(os.listdir("/proc/self/task"))
    ms.det(a)
    return [int(thread) for thread in set(os.listdir("/proc/self/task")) - before]
"""


@pytest.fixture(autouse=True)
def _no_limits(monkeypatch):
    for library in ("MATSTACK", "OMP", "MKL"):
        monkeypatch.delenv(f"{library}_NUM_THREADS", raising=False)


@pytest.mark.parametrize(("value", "count"), [("1", 1), ("5", 5), ("7,2", 7), (" 7 , 2 ", 7)])
def test_omp_num_threads_is_the_default(value, count):
    code = f"import matstack as ms; {COUNT}; print(len(new_threads()))"
    printed = run_python(code, imports=NEW_THREADS, OMP_NUM_THREADS=value)
    assert printed.split() == [str(count), str(count - 1)]


def test_our_own_variable_comes_first():
    assert run_python(COUNT, OMP_NUM_THREADS="1", MATSTACK_NUM_THREADS="3") == "3"


def test_a_malformed_omp_num_threads_is_ignored():
    values = ["", "0", "-3", "many", "77x", "77.5", ",77", "9" * 30]
    assert {run_python(COUNT, OMP_NUM_THREADS=value) for value in values} == {run_python(COUNT)}


@pytest.mark.parametrize("order", ["matstack, threadpoolctl", "threadpoolctl, matstack"])
@pytest.mark.parametrize("user_api", [None, "blas"])
def test_threadpoolctl_lists_limits_and_restores(order, user_api):
    pytest.importorskip("threadpoolctl")
    code = f"""
        import {order}

        def listed():
            pools = threadpoolctl.threadpool_info()
            return [pool["num_threads"] for pool in pools if pool["internal_api"] == "matstack"]

        with threadpoolctl.threadpool_limits(1, {user_api!r}):
            with threadpoolctl.threadpool_limits(2):
                print(listed())
            print(listed(), len(new_threads()))
        print(listed(), len(new_threads()))
    """
    printed = run_python(code, imports=NEW_THREADS, OMP_NUM_THREADS="3")
    assert printed.splitlines() == ["[2]", "[1] 0", "[3] 2"]


def test_matstack_does_not_import_threadpoolctl():
    assert run_python("import sys; print('threadpoolctl' in sys.modules)") == "False"


@pytest.mark.usefixtures("torch")
def test_tensors_follow_threadpoolctl_and_then_pytorch_again():
    pytest.importorskip("threadpoolctl")
    code = """
        import matstack, threadpoolctl, torch

        torch.set_num_threads(2)
        with threadpoolctl.ThreadpoolController().select(internal_api="matstack").limit(limits=1):
            print(len(new_threads(torch.from_numpy)))
        print(len(new_threads(torch.from_numpy)))
    """
    assert run_python(code, imports=NEW_THREADS, OMP_NUM_THREADS="5").split() == ["0", "1"]


def test_joblib_s_workers_share_the_processors():
    pytest.importorskip("joblib")
    code = """
        from joblib import Parallel, delayed, parallel_config

        with parallel_config("loky", inner_max_num_threads=1):
            print(Parallel(2)(delayed(new_threads)() for _ in range(2)))
    """
    assert run_python(code, imports=NEW_THREADS) == "[[], []]"


@pytest.mark.usefixtures("torch")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_ndarrays_in_a_data_loader_s_workers_start_no_threads(tmp_path, method):
    code = f"""
import matstack as ms
from torch.utils.data import DataLoader

def collate(_):
    return len(new_threads())

ms.det(np.eye(2))
if __name__ == "__main__":
    loader = DataLoader([0], num_workers=1, collate_fn=collate, multiprocessing_context={method!r})
    print(len(new_threads()), *loader, ms.get_num_threads())
"""
    (script := tmp_path / "script.py").write_text(NEW_THREADS + code)
    run = f"import runpy; runpy.run_path({str(script)!r}, run_name='__main__')"
    assert run_python(run, imports="", OMP_NUM_THREADS="3") == "2 0 3"


@pytest.mark.usefixtures("torch")
@pytest.mark.parametrize("first", ["matstack", "torch"])
def test_openmp_s_pin_on_the_main_thread_is_not_the_process_s_mask(first):
    code = f"""
        import {first}, matstack, torch

        torch.ones(1000, 1000).sum()
        print(len(os.sched_getaffinity(0)), matstack.get_num_threads())
        matstack.set_num_threads(2)
        print(*(sorted(os.sched_getaffinity(thread)) for thread in new_threads()))
        print(len(os.sched_getaffinity(0)))
    """
    printed = run_python(code, imports=NEW_THREADS, OMP_PROC_BIND="true", OMP_PLACES="threads")
    expected = [f"1 {run_python(COUNT)}", str(sorted(os.sched_getaffinity(0))), "1"]
    assert printed.splitlines() == expected


@pytest.mark.usefixtures("torch")
@pytest.mark.parametrize("before_openmp", [True, False])
def test_a_mask_of_the_program_s_own_binds_under_openmp_too(before_openmp):
    last = max(os.sched_getaffinity(0))
    steps = [f"os.sched_setaffinity(0, [{last}])", "import torch; torch.ones(1000, 1000).sum()"]
    code = f"""
        {"; ".join(steps if before_openmp else reversed(steps))}
        import matstack
        print(matstack.get_num_threads())
        matstack.set_num_threads(2)
        print(*(os.sched_getaffinity(thread) for thread in new_threads()))
    """
    printed = run_python(code, imports=NEW_THREADS, OMP_PROC_BIND="true", OMP_PLACES="threads")
    assert printed.splitlines() == ["1", str({last})]
