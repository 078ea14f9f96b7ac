"""The interpreter exits while daemon threads are in calls."""

import pytest

from support.processes import run_python
from support.versions import require_accelerated_torch

pytestmark = pytest.mark.once


def exit_during(call, count, n, setup="", **environment):
    code = f"""
        import threading, time

        a = np.tile(np.eye({n}) + 1, ({count}, 1, 1))
        {setup}
        ms.set_num_threads(2)
        started = threading.Barrier(3)

        def keep_busy():
            {call}
            started.wait()
            while True:
                {call}

        for _ in range(2):
            threading.Thread(target=keep_busy, daemon=True).start()
        started.wait()
        time.sleep(0.03)
        print("done")
    """
    assert run_python(code, **environment) == "done"


@pytest.mark.parametrize(
    ("route", "count", "n"),
    [("lanes", 1, 2), ("lanes", 50_000, 8), ("single", 200, 64), ("lapack", 1, 900)],
)
def test_on_every_route(route, count, n):
    exit_during("ms.inv(a)", count, n, MATSTACK_CPU_ROUTE=route, OMP_NUM_THREADS="2")


def test_under_accelerate():
    exit_during("np.linalg.inv(a)", 1000, 8, "block = ms.accelerate(); block.__enter__()")


@pytest.mark.parametrize(
    ("call", "setup"),
    [
        ("ms.inv(a)", ""),
        ("ms.inv(a)", "a.requires_grad_()"),
        ("torch.linalg.inv(a)", "block = ms.accelerate(); block.__enter__()"),
    ],
    ids=["plain", "differentiable", "accelerated"],
)
@pytest.mark.usefixtures("torch")
def test_with_tensors(call, setup):
    if "accelerate" in setup:
        require_accelerated_torch()
    exit_during(call, 10, 3, f"import torch; a = torch.tensor(a); {setup}")


def test_a_stack_that_would_take_hours_is_abandoned():
    code = """
        import threading, time

        a = np.broadcast_to(np.eye(200) + 1, (10**7, 200, 200))
        out = np.zeros(len(a))
        threading.Thread(target=ms.cond, args=[a], kwargs={"out": out}, daemon=True).start()
        while out[0] == 0:
            time.sleep(0.01)
        print("done")
    """
    assert run_python(code) == "done"


def test_exit_handlers_and_finalisers_are_still_served():
    """The handler is registered before matstack's own, and so runs after it."""
    code = """
        import atexit, queue, threading

        jobs, answers = queue.Queue(), queue.Queue()
        atexit.register(lambda: jobs.put([[2.0]]) or print(answers.get(timeout=60)))
        import matstack as ms

        class Late:
            def __del__(self, det=ms.det):
                print(det([[3.0]]))

        threading.Thread(target=lambda: answers.put(ms.det(jobs.get())), daemon=True).start()
        late = Late()
    """
    assert run_python(code, imports="") == "2.0\n3.0"


def test_a_forked_child_does_not_wait_for_its_parents_calls():
    code = """
        import os, signal, sys, threading, time

        a, out = np.broadcast_to(np.eye(32), (10**8, 32, 32)), np.zeros(10**8)
        threading.Thread(target=ms.det, args=[a], kwargs={"out": out}, daemon=True).start()
        while out[0] == 0:
            time.sleep(0.01)
        if (child := os.fork()) == 0:
            signal.alarm(60)
            sys.exit()
        print(os.waitpid(child, 0)[1])
    """
    assert run_python(code) == "0"


def test_clearing_the_exit_handlers_stops_no_thread():
    code = """
        import atexit
        from concurrent.futures import ThreadPoolExecutor

        atexit._clear()
        print(ThreadPoolExecutor().submit(ms.det, [[2.0]]).result())
    """
    assert run_python(code) == "2.0"
