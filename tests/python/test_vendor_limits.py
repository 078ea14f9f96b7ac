"""LAPACK's iterations can fail, and its integers can be too short."""

import numpy as np
import pytest

import matstack as ms
from operations import BY_NAME, OPERATIONS
from support.processes import run_python

pytestmark = [pytest.mark.exhaustive, pytest.mark.once]

ON_SVD = ("svd", "svdvals", "pinv", "polar", "lstsq", "matrix_rank", "cond")


def glued_wilkinson():
    """gesdd fails on it in many releases of LAPACK, such as SciPy 1.17's."""
    i = np.arange(429)
    glue = np.where((i % 21 == 0) & (i > 0), 1e-4, 1)
    return np.diag(abs(i % 21 - 10) + 1.0) + np.diag(glue[:-1], 1)


# The usual judges of pinv and lstsq take NumPy's SVD, which fails here too.
@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_a_matrix_that_defeats_divide_and_conquer(device, dtype):
    a = glued_wilkinson().astype(dtype)
    for name in ("svd", "svdvals", "polar"):
        BY_NAME[name].exercise(device, (a,))
    s = device.call(ms.svd, a).S
    np.testing.assert_allclose(s[[0, -1]], [11.6046, 0.749225], rtol=1e-5)
    np.testing.assert_allclose(device.call(ms.pinv, a) @ a, np.eye(429), atol=1e-11)
    solution, rank = device.call(ms.lstsq, a, a.sum(axis=1))
    np.testing.assert_allclose(solution, 1, rtol=1e-10)
    assert rank == 429


def test_a_matrix_on_which_dqds_never_returns(device):
    run_python(
        f"""
        from support.devices import NumpyDevice, TorchDevice

        device = TorchDevice("cuda") if {device.is_cuda} else NumpyDevice()
        i, unit = np.arange(210), float.fromhex("0x1.1e000173368ddp-4")
        glue = np.where(i[1:] % 21 == 0, float.fromhex("0x1.08187a3ba3048p-22"), unit)
        a = np.diag((abs(i % 21 - 10) + 1) * unit) + np.diag(glue, 1)
        s = device.call(ms.svdvals, a)
        np.testing.assert_allclose(s, np.linalg.eigvalsh(a.T @ a)[::-1] ** 0.5, rtol=1e-12)
        assert device.call(ms.matrix_rank, a) == 210
        """,
        MATSTACK_CPU_ROUTE="lapack",
    )


@pytest.mark.parametrize("fault", ["reported", "silent_nan"])
def test_the_second_method_follows_a_failure(fault):
    names = [
        str(op)
        for op in OPERATIONS
        if op.function in (*ON_SVD, "eigh", "eigvalsh") and op.variant != "full-rank"
    ]
    run_python(
        f"""
        import itertools

        from operations import BY_NAME, with_dtypes
        from support.devices import NumpyDevice
        from support.mock_lapack import FIRST_METHODS, spoil

        failures = spoil(FIRST_METHODS, {fault!r})
        rng = np.random.default_rng(0)
        for op, dtype in with_dtypes([BY_NAME[name] for name in {names}]):
            shapes = [(40, 40)] + [(45, 34), (34, 45), (90, 34)] * op.rectangular
            for shape, exponent in itertools.product(shapes, (0, 20)):
                failures.clear()
                # Least squares of full rank needs no SVD.
                kind = "half-rank" if op.function == "lstsq" else "plain"
                operands = op.operands(rng, dtype, (2,), *shape, kind, exponent=exponent)
                op.exercise(NumpyDevice(), operands)
                assert failures, (op, shape)
        """,
        MATSTACK_CPU_ROUTE="lapack",
    )


def test_two_failures_are_no_convergence():
    run_python(
        """
        from support.mock_lapack import FIRST_METHODS, SECOND_METHODS, spoil

        spoil(FIRST_METHODS, "reported")
        spoil(SECOND_METHODS, "silent_nan")
        a = np.stack([np.eye(40), np.full((40, 40), np.inf)])
        for name in ("svdvals", "pinv", "eigvalsh"):
            result, status = getattr(ms.with_status, name)(a)
            assert status.tolist() == [-1, -2], (name, status)
            assert np.isnan(result).all()
        """,
        MATSTACK_CPU_ROUTE="lapack",
    )


@pytest.mark.parametrize(
    ("name", "dtype", "n"),
    [("svd", "f", 26754), ("pinv", "f", 26754), ("svd", "F", 20724), ("eigh", "f", 32767)],
)
def test_a_workspace_beyond_32_bits_is_refused_at_once(name, dtype, n):
    from scipy.linalg import cython_blas

    if getattr(cython_blas, "_blas_int_size", lambda: 4)() == 8:
        pytest.skip("SciPy has 64-bit integers")
    # The outputs are reserved but never touched, so the peak shows whether the input was copied.
    run_python(
        f"""
        import pytest

        with pytest.raises(ValueError, match="{n} x {n} matrix is too large.*32-bit"):
            ms.{name}(np.broadcast_to(np.ones((), "{dtype}"), ({n}, {n})))
        with open("/proc/self/status") as status:
            peak = next(line for line in status if line.startswith("VmHWM"))
        assert int(peak.split()[1]) < 2**20, peak
        """
    )


@pytest.mark.cuda
def test_cusolver_takes_matrices_whose_workspace_is_checked(torch):
    n = 8300
    d = torch.linspace(1, 2, n, device="cuda")
    a = torch.diag(d)
    torch.testing.assert_close(ms.solve(a, d), torch.ones_like(d))
    torch.testing.assert_close(ms.qr(a).Q.diagonal().abs(), torch.ones_like(d))
    torch.testing.assert_close(ms.eigvalsh(a), d, rtol=1e-3, atol=0)
    torch.testing.assert_close(ms.svdvals(a), d.flip(0), rtol=1e-3, atol=0)
