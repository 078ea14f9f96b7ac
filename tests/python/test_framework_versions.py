"""Versions of PyTorch and JAX that are too old, or that lack a private name."""

import pytest

from support.processes import run_python

pytestmark = [pytest.mark.exhaustive, pytest.mark.once]


@pytest.mark.parametrize(
    ("library", "array", "version", "message"),
    [
        ("torch", "torch.eye(2)", "2.4.1+cu121", "PyTorch 2.5 or newer, found 2.4.1+cu121"),
        ("jax", "jax.numpy.eye(2)", "0.6.1", "JAX 0.6.2 or newer, found 0.6.1"),
    ],
)
def test_an_old_version_is_named(library, array, version, message):
    pytest.importorskip(library)
    code = f"""
        import {library}

        a, {library}.__version__ = {array}, "{version}"
        for function in (ms.inv, ms.qr):
            try:
                function(a)
            except ImportError as error:
                print(error)
        print(ms.det(np.eye(2)))
    """
    assert run_python(code).splitlines() == [f"matstack needs {message}"] * 2 + ["1.0"]


PRIVATE_NAMES = [
    *("_C._dynamo.guards._empty_strided_cpu", "_C._are_functorch_transforms_active"),
    *("_C._len_torch_dispatch_stack", "_C._is_tracing", "_C._is_fwd_grad_enabled"),
    *("_C._AutoDispatchBelowAutograd", "_C._functorch.is_functorch_wrapped_tensor"),
    *("_C._functorch.is_legacy_batchedtensor", "_C._functorch.get_interpreter_stack"),
    *("_C._functorch.is_batchedtensor", "_C._functorch.get_unwrapped"),
    *("_C._functorch.CInterpreter", "autograd.forward_ad._current_level"),
    *("autograd.forward_ad._set_fwd_grad_enabled", "Tensor._is_zerotensor"),
    *("_disable_dynamo", "library.Library._destroy", "_C._SafeKernelFunction"),
]

# Each group is dropped in a child of its own, which spares importing PyTorch again.
WITHOUT = """
import functools, os, traceback, warnings
import torch
import torch.fx.experimental.proxy_tensor

class Absent:
    def __get__(self, *_):
        raise AttributeError

def drop(name):
    *path, last = name.split(".")
    owner = functools.reduce(getattr, path, torch)
    if last in vars(owner):
        original = vars(owner)[last]
        delattr(owner, last)
        return lambda: setattr(owner, last, original)
    if isinstance(owner, type):
        setattr(owner, last, Absent())
        return lambda: delattr(owner, last)
    return lambda: None

def failing(groups, check):
    failures = []
    for names in groups:
        if (child := os.fork()) == 0:
            try:
                check([drop(name) for name in names])
                os._exit(0)
            except BaseException:
                print(traceback.format_exc(), flush=True)
                os._exit(1)
        failures += [names] * (os.waitpid(child, 0)[1] != 0)
    return failures
"""


@pytest.mark.usefixtures("torch")
def test_plain_calls_need_no_private_name():
    code = f"""
        def check(_):
            import matstack as ms

            a, out = 2 * torch.eye(2), torch.empty(2, 2)
            assert ms.inv(a, out=out) is out and out.equal(a / 4)
            assert ms.svdvals(a.int()).tolist() == [2, 2]
            assert ms.with_status.inv(0 * a)[1] == 1
            warnings.filterwarnings("ignore", "matstack cannot accelerate")
            with ms.accelerate():
                assert torch.linalg.inv(a).equal(a / 4)

        print(failing([[name] for name in {PRIVATE_NAMES}], check))
    """
    assert run_python(code, imports=WITHOUT) == "[]"


@pytest.mark.usefixtures("torch")
def test_no_transform_is_missed_for_want_of_a_private_name():
    """PyTorch itself still needs the names, so they come back once matstack has looked for them."""
    code = f"""
        def check(restorers):
            import matstack as ms
            import matstack._tracing.torch

            for restore in restorers:
                restore()
            a, forward_ad = 2 * torch.eye(2), torch.autograd.forward_ad
            assert ms.inv(a).equal(a / 4)
            assert torch.func.grad(ms.det)(a).equal(a)
            assert torch.autograd.functional.jacobian(ms.det, a).equal(a)
            assert torch.vmap(ms.det)(torch.stack([a, 2 * a])).tolist() == [4, 16]
            assert torch.fx.experimental.proxy_tensor.make_fx(lambda a: ms.det(a))(a)(2 * a) == 16
            with forward_ad.dual_level():
                assert forward_ad.unpack_dual(ms.det(forward_ad.make_dual(a, a))).tangent == 8

        # These load more of PyTorch on their first use.
        torch.func.grad(torch.sum)(torch.eye(2))
        torch.func.jvp(torch.sum, (torch.eye(2),), (torch.eye(2),))
        names = {PRIVATE_NAMES}
        print(failing([names, *([name] for name in names)], check))
    """
    assert run_python(code, imports=WITHOUT) == "[]"


@pytest.mark.usefixtures("torch")
def test_accelerate_says_what_it_leaves_out_and_still_serves_numpy():
    code = """
        import torch, warnings

        vars(torch.library).pop("get_kernel", None)
        with warnings.catch_warnings(record=True) as caught, ms.accelerate() as report:
            np.linalg.inv(np.eye(2)), torch.linalg.inv(torch.eye(2))
        print(*report.declined, *(str(each.message).partition(": ")[2] for each in caught))
    """
    assert run_python(code) == "numpy.linalg.inv it needs 2.9 or newer"
