"""Callers' threads, fork, the GIL and Ctrl-C."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import matstack as ms
from operations import FUNCTIONS
from operations.operation import select
from support.devices import NumpyDevice
from support.layouts import sliding
from support.matrices import rep
from support.processes import run_python

pytestmark = [pytest.mark.once, pytest.mark.usefixtures("restore_threads")]


@pytest.mark.parametrize(("count", "n"), [(2000, 4), (6, 48)])
def test_calls_from_many_threads(rng, count, n):
    ms.set_num_threads(3)
    index = np.arange(count) % 29
    jobs = [(op, select(op.operands(rng, "float32", (29,), n), index)) for op in FUNCTIONS] * 2
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda job: NumpyDevice().call(job[0], *job[1]), jobs))
    for (op, operands), result in zip(jobs, results, strict=True):
        op.verify(result, operands)


def test_each_thread_gets_its_own_failure():
    def failing_index(index):
        a = rep(np.eye(2), 20_000)
        a[index] = 0
        with pytest.raises(ms.LinAlgError) as caught:
            ms.inv(a)
        return np.flatnonzero(caught.value.status).tolist()

    ms.set_num_threads(3)
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(failing_index, range(24))) == [[index] for index in range(24)]


def test_the_thread_count_can_change_during_calls():
    a = rep(2 * np.eye(4), 20_000)

    def work(threads):
        ms.set_num_threads(threads)
        return np.all(ms.inv(a) == np.eye(4) / 2)

    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(work, [1, 4, 2, 5, 3] * 4))


def test_other_threads_run_during_a_call(rng):
    ms.set_num_threads(1)
    a, out = sliding(rng.standard_normal(2000), (300, 300), 32), np.zeros((300, 300))
    seen_halfway = False
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(ms.det, a, out=out)
        while not call.done():
            seen_halfway |= bool(out[0, 0] != 0 and out[-1, -1] == 0)
            time.sleep(0.001)
    assert call.result() is out
    assert seen_halfway


@pytest.mark.parametrize(("threads", "n"), [(1, 32), (2, 32), (2, 64)])
def test_ctrl_c_stops_a_long_call(threads, n):
    code = f"""
        import os, signal, threading, time
        from support.layouts import sliding

        def interrupt_once_started():
            while out[0, 0] == 0:
                time.sleep(0.01)
            os.kill(os.getpid(), signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        ms.set_num_threads({threads})
        a = sliding(np.random.default_rng(0).standard_normal(20_000), (4000, 4000), {n})
        out = np.zeros((4000, 4000))
        threading.Thread(target=interrupt_once_started, daemon=True).start()
        try:
            ms.det(a, out=out)
        except KeyboardInterrupt:
            print("stopped early:", np.count_nonzero(out) < out.size / 2)
        print("next call:", np.all(ms.det(np.tile(2 * np.eye(2), (50_000, 1, 1))) == 4))
    """
    assert run_python(code).splitlines() == ["stopped early: True", "next call: True"]


@pytest.mark.parametrize("busy", [False, True], ids=["idle", "during-a-call"])
def test_both_processes_work_after_fork(busy):
    # OpenBLAS's own fork handler can deadlock while it is in use, so only our pool is kept busy.
    code = f"""
        import os, signal, threading

        def works(shapes=((50_000, 4), (8, 64), (1, 300))):
            return all(
                np.all(ms.inv(np.tile(2 * np.eye(n), (count, 1, 1))) == np.eye(n) / 2)
                for count, n in shapes
            )

        def keep_busy():
            a = np.tile(np.eye(16), (5000, 1, 1))
            while {busy} and not finished.is_set():
                ms.det(a)

        ms.set_num_threads(3)
        assert works()
        finished = threading.Event()
        background = threading.Thread(target=keep_busy, daemon=True)
        background.start()
        for _ in range(3):
            child = os.fork()
            if child == 0:
                signal.alarm(45)  # A hung child must not outlive the test.
                os._exit(0 if works() else 1)
            print(works(), os.waitpid(child, 0)[1])
        finished.set()
        background.join()
    """
    assert run_python(code).splitlines() == ["True 0"] * 3


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="cannot count threads here")
def test_workers_do_not_start_threads_of_their_own():
    code = """
        import os

        ms.set_num_threads(4)
        ms.eigh(np.eye(260) + 1)  # LAPACK starts its own pool when it is loaded.
        before = len(os.listdir("/proc/self/task"))
        for _ in range(2):
            ms.eigh(np.tile(np.eye(260) + 1, (16, 1, 1)))
        print(len(os.listdir("/proc/self/task")) - before)
    """
    assert int(run_python(code)) <= 4
