"""Signal handlers, which Python may run between any two lines of a call."""

import pytest

from support.processes import run_python
from support.versions import require_accelerated_torch

pytestmark = pytest.mark.once


@pytest.fixture(params=["numpy", "torch"])
def library(request):
    if request.param == "torch":
        require_accelerated_torch()
    return request.param


def test_a_handler_may_make_calls_under_accelerate(library):
    code = f"""
        import faulthandler, signal
        import {library} as xp

        def handler(*_):
            with ms.accelerate():
                handled.append(float(xp.linalg.inv(a)[0, 0]))
            signal.setitimer(signal.ITIMER_REAL, 1e-4 * (len(handled) < 2000))

        a, handled, calls = 2 * xp.eye(2), [], 1
        faulthandler.dump_traceback_later(120, exit=True)
        signal.signal(signal.SIGALRM, handler)
        with ms.accelerate(everything=True) as report:
            xp.linalg.inv(a)
            signal.setitimer(signal.ITIMER_REAL, 1e-4)
            while len(handled) < 2000:
                with ms.accelerate():
                    xp.linalg.inv(a)
                calls += 1
        print(set(handled), report.taken.total() - calls)
    """
    assert run_python(code) == "{0.5} 2000"


HANDLERS = """
import signal
import numpy as np
import matstack as ms

def one_shot(*arguments):
    signal.signal(signal.SIGALRM, signal.SIG_IGN)
    raised.append(kind())
    raise raised[-1]

def forgetful(number, frame):
    del number, frame
    raised.append(kind())
    raise raised[-1]

def count_lost(call):
    global kind, raised
    call()
    lost = 0
    for kind in (ValueError, TypeError, RuntimeError, ms.LinAlgError):
        for handler in (one_shot, forgetful) * 50:
            raised = []
            signal.signal(signal.SIGALRM, handler)
            try:
                signal.setitimer(signal.ITIMER_REAL, 3e-4)
                while not raised:
                    call()
                lost += 1
            except Exception as error:
                lost += error is not raised[0]
    return lost
"""


def test_a_handlers_exception_arrives_as_it_was_raised(library):
    code = f"""
        import {library} as xp

        a, integers = 2 * xp.eye(2), xp.eye(2, dtype=int)
        with ms.accelerate(everything=True):
            print(count_lost(lambda: xp.linalg.inv(a)), count_lost(lambda: ms.inv(integers)))
    """
    assert run_python(code, imports=HANDLERS) == "0 0"
