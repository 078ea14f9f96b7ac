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
    with ThreadPoolExecutor(16) as pool:
        results = list(pool.map(lambda job: NumpyDevice().call(job[0], *job[1]), jobs))
    for (op, operands), result in zip(jobs, results, strict=True):
        op.verify(result, operands)


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_the_first_calls_of_a_process_come_from_many_threads(library):
    """They race to start the pool, to import SciPy's LAPACK and to set its thread count."""
    pytest.importorskip(library)
    code = f"""
        import threading
        from concurrent.futures import ThreadPoolExecutor
        import {library} as xp

        start = threading.Barrier(16)

        def works(thread):
            count, n = [(20_000, 3), (2, 70), (1, 300), (3, 260)][thread % 4]
            a = xp.tile(2 * xp.eye(n), (count, 1, 1))
            start.wait()
            return all(bool((ms.inv(a) == a / 4).all()) for _ in range(3))

        ms.set_num_threads(3)
        with ThreadPoolExecutor(16) as pool:
            print(sum(pool.map(works, range(16))))
    """
    assert run_python(code) == "16"


@pytest.mark.cuda
def test_calls_from_many_threads_on_their_own_streams(torch, gpu, rng):
    def call(job):
        with torch.cuda.stream(torch.cuda.Stream()):
            return gpu.call(job[0], *job[1])

    jobs = [(op, op.operands(rng, "float32", (5,), n)) for op in FUNCTIONS for n in (4, 48)]
    with ThreadPoolExecutor(16) as pool:
        for (op, operands), result in zip(jobs, pool.map(call, jobs), strict=True):
            op.verify(result, operands)


def test_each_thread_gets_its_own_failure():
    def failing_index(index):
        a = rep(np.eye(2), 20_000)
        a[index] = 0
        with pytest.raises(ms.LinAlgError) as caught:
            ms.inv(a)
        return np.flatnonzero(caught.value.status).tolist()

    ms.set_num_threads(3)
    with ThreadPoolExecutor(16) as pool:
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


@pytest.mark.parametrize(
    ("route", "threads", "n", "side"),
    [
        ("lanes", 1, 32, 4000),
        ("lanes", 2, 32, 4000),
        ("single", 2, 64, 4000),
        ("lapack", 1, 300, 200),
        ("lapack", 2, 64, 4000),
    ],
)
def test_ctrl_c_stops_a_long_call(route, threads, n, side):
    code = f"""
        import os, signal, threading, time
        from support.layouts import sliding

        def interrupt_once_started():
            while out[0, 0] == 0:
                time.sleep(0.01)
            os.kill(os.getpid(), signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        ms.set_num_threads({threads})
        a = sliding(np.random.default_rng(0).standard_normal(100_000), ({side}, {side}), {n})
        out = np.zeros(({side}, {side}))
        threading.Thread(target=interrupt_once_started, daemon=True).start()
        try:
            ms.det(a, out=out)
        except KeyboardInterrupt:
            print("stopped early:", np.count_nonzero(out) < out.size / 2)
        a = np.tile(np.eye({n}), (50, 1, 1))
        print("next call:", np.all(ms.inv(2 * a) == a / 2))
    """
    printed = run_python(code, MATSTACK_CPU_ROUTE=route)
    assert printed.splitlines() == ["stopped early: True", "next call: True"]


def test_ctrl_c_stops_a_call_of_many_short_launches():
    """Batch axes that cannot be merged are looped over, with a few matrices in each launch."""
    code = """
        import signal
        from support.layouts import sliding

        def interrupt_once_started(*_):
            if out.flat[0] != 0:
                signal.setitimer(signal.ITIMER_REAL, 0)
                raise KeyboardInterrupt

        a = sliding(np.random.default_rng(0).standard_normal(2000), (2,) * 22, 32)
        out = np.zeros(a.shape[:-2])
        signal.signal(signal.SIGALRM, interrupt_once_started)
        signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
        try:
            ms.det(a, out=out)
        except KeyboardInterrupt:
            print("stopped early:", np.count_nonzero(out) < out.size / 2)
    """
    assert run_python(code) == "stopped early: True"


@pytest.mark.parametrize(
    "busy",
    [None, (5000, 16), (6, 300), (1, 600)],
    ids=["idle", "in-our-pool", "in-lapack", "in-threaded-lapack"],
)
def test_both_processes_work_after_fork(busy):
    code = f"""
        import os, signal, threading, time

        def works(shapes=((50_000, 4), (8, 64), (1, 300))):
            return all(
                np.all(ms.inv(np.tile(2 * np.eye(n), (count, 1, 1))) == np.eye(n) / 2)
                for count, n in shapes
            )

        def keep_busy():
            while {busy} and not finished.is_set():
                outcomes.add(works([{busy}]))

        signal.alarm(100)
        ms.set_num_threads(3)
        outcomes, finished = {{works()}}, threading.Event()
        background = threading.Thread(target=keep_busy, daemon=True)
        background.start()
        for _ in range(6):
            time.sleep(0.01)
            child = os.fork()
            if child == 0:
                signal.alarm(45)  # A hung child must not outlive the test.
                os._exit(0 if works() else 1)
            outcomes.add(os.waitpid(child, 0)[1] == 0)
        finished.set()
        background.join()
        print(outcomes | {{works()}})
    """
    assert run_python(code) == "{True}"


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_multiprocessing_after_use(method):
    """Functions, named results and errors also have to survive pickling."""
    code = f"""
        import multiprocessing

        ms.set_num_threads(3)
        shapes = (20_000, 4), (8, 64), (1, 300)
        stacks = [np.tile(4 * np.eye(n), (count, 1, 1)) for count, n in shapes]
        here = [ms.eigh(a) for a in stacks]
        with multiprocessing.get_context("{method}").Pool(2) as pool:
            there = pool.map_async(ms.eigh, stacks).get(100)
            print(all(np.array_equal(x.eigenvalues, y.eigenvalues) for x, y in zip(here, there)))
            try:
                pool.apply_async(ms.inv, [[[[1.0]], [[0.0]]]]).get(100)
            except ms.LinAlgError as error:
                print(error.status)
    """
    assert run_python(code).splitlines() == ["True", "[0 1]"]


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
