import os

import pytest

import matstack as ms
from support.processes import run_python

CONFIG = ms.show_config(mode="dicts")


def test_the_summary_is_printed(capsys):
    assert ms.show_config() is None
    summary = capsys.readouterr().out
    assert CONFIG["version"] in summary
    assert CONFIG["instruction_set"] in summary


def test_the_instruction_set_is_the_widest_unless_forced():
    known = ["baseline", "avx2", "avx512"]
    usable = sorted(CONFIG["instruction_sets"], key=known.index)
    assert usable[0] == "baseline"
    assert CONFIG["instruction_set"] == (os.environ.get("MATSTACK_ISA") or usable[-1])


@pytest.mark.usefixtures("restore_threads")
def test_the_thread_count():
    ms.set_num_threads(3)
    with pytest.raises(ValueError, match="set_num_threads"):
        ms.set_num_threads(-1)
    assert ms.get_num_threads() == ms.show_config(mode="dicts")["threads"] == 3


@pytest.mark.once
def test_the_environment_sets_the_defaults():
    code = "print(ms.show_config(mode='dicts')['instruction_set'], ms.get_num_threads())"
    assert run_python(code, MATSTACK_ISA="baseline", MATSTACK_NUM_THREADS="5") == "baseline 5"


@pytest.mark.once
def test_the_environment_can_prefer_a_route():
    code = """
        import sys
        try:
            ms.inv(np.eye(100))
            print("scipy" in sys.modules)
        except ValueError as error:
            print(error)
    """
    assert run_python(code, MATSTACK_CPU_ROUTE="") == "False"
    assert run_python(code, MATSTACK_CPU_ROUTE="lapack") == "True"
    assert "expected lanes, per_core or lapack" in run_python(code, MATSTACK_CPU_ROUTE="fast")


@pytest.mark.once
@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="no affinity masks here")
def test_the_default_thread_count_follows_the_affinity_mask(monkeypatch):
    monkeypatch.delenv("MATSTACK_NUM_THREADS", raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    code = """
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        import matstack
        print(matstack.get_num_threads())
    """
    assert run_python(code, imports="import os\n") == "1"


@pytest.mark.once
def test_numpy_users_do_not_pay_for_importing_torch():
    assert run_python("import sys; ms.inv(np.eye(3)); print('torch' in sys.modules)") == "False"
