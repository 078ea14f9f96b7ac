"""Tridiagonal and banded systems. Each test runs on both, through the same stored bands."""

import numpy as np
import pytest

import matstack as ms
from support import layouts
from support.checks import assert_array, assert_at_most, assert_same_bits, widen
from support.matrices import OUTER_DTYPES, gaussian


class Tridiagonal:
    below = above = 1

    def __call__(self, bands, b, namespace=ms, **options):
        parts = bands[..., 2, :-1], bands[..., 1, :], bands[..., 0, 1:]
        return namespace.solve_tridiagonal(*parts, b, **options)

    def __repr__(self):
        return "tridiagonal"


class Banded:
    def __init__(self, below, above):
        self.below, self.above = below, above

    def __call__(self, bands, b, namespace=ms, **options):
        return namespace.solve_banded(bands, b, below=self.below, above=self.above, **options)

    def __repr__(self):
        return f"banded-{self.below}-{self.above}"


each_solver = pytest.mark.parametrize("solver", [Tridiagonal(), Banded(2, 3)], ids=repr)


def system(rng, solver, dtype, batch, n, sides=1):
    """The corners that stand for no element hold NaN."""
    bands = gaussian(rng, (*batch, solver.below + solver.above + 1, n), dtype)
    rows = np.arange(n) + np.arange(-solver.above, solver.below + 1)[:, None]
    # Elimination must pivot, yet a long solution must stay in range.
    if solver.below and solver.above:
        bands[..., solver.above + 1, : n // 2 * 2 : 2] += 12
        bands[..., solver.above - 1, 1::2] += 12
        bands[..., solver.above, n // 2 * 2 :] += 12
    else:
        bands[..., solver.above, :] += 12
    return np.where((rows >= 0) & (rows < n), bands, np.nan), gaussian(
        rng, (*batch, n, sides), dtype
    )


def judge(solver, x, bands, b):
    n = bands.shape[-1]
    assert_array(x, (*np.broadcast_shapes(bands.shape[:-2], b.shape[:-2]), *b.shape[-2:]), b.dtype)
    residual = widen(x) * 0 - b
    for row, depth in enumerate(range(-solver.above, solver.below + 1)):
        first, end = max(0, -depth), min(n, n - depth)
        if first < end:
            terms = bands[..., row, first:end, None] * widen(x[..., first:end, :])
            residual[..., first + depth : end + depth, :] += terms
    size = abs(widen(np.nan_to_num(bands))).max((-2, -1), initial=0)[..., None]
    bound = 30 * bands.shape[-2] * np.finfo(b.dtype).eps * size * abs(x).max(-2, initial=0)
    assert_at_most(abs(residual).max(-2, initial=0), bound, "the residual")


@pytest.mark.parametrize("n", [0, 1, 2, 3, 7, 16, 31, 32, 33, 128, 1024, 2049, 20_001])
@each_solver
def test_sizes(device, rng, dtype, solver, n):
    for batch, sides in [((), 1), ((19,), 1), ((2,), 3), ((0,), 1), ((2,), 0)]:
        bands, b = system(rng, solver, dtype, batch if n < 5000 else batch[:0], n, sides)
        judge(solver, device.call(solver, bands, b), bands, b)


@pytest.mark.parametrize("n", [1, 4, 40, 300])
@pytest.mark.parametrize("counts", [(0, 0), (0, 2), (3, 0), (1, 1), (1, 9), (20, 17)], ids=str)
def test_counts_of_diagonals(device, rng, dtype, counts, n):
    solver = Banded(*counts)
    bands, b = system(rng, solver, dtype, (3,), n, 2)
    judge(solver, device.call(solver, bands, b), bands, b)


@pytest.mark.parametrize("n", [5, 64, 200])
@each_solver
def test_random_bands_and_a_diagonal_of_zeros(device, rng, dtype, solver, n):
    _, b = system(rng, solver, dtype, (40,), n - n % 2)
    bands = gaussian(rng, (40, solver.below + solver.above + 1, n - n % 2), dtype)
    bands[::2, solver.above] = 0
    judge(solver, device.call(solver, bands, b), bands, b)


@pytest.mark.once
@pytest.mark.parametrize(("count", "n"), [(1_000_000, 3), (2, 1_000_000)])
@pytest.mark.parametrize("solver", [Tridiagonal(), Banded(1, 2)], ids=repr)
def test_a_million(device, rng, solver, count, n):
    bands, b = system(rng, solver, np.float32, (count,), n)
    judge(solver, device.call(solver, bands, b), bands, b)


@pytest.mark.parametrize("n", [4, 100])
@each_solver
def test_layouts_broadcasting_and_out(device, rng, solver, n):
    bands, _ = system(rng, solver, np.complex64, (3, 1), n)
    _, b = system(rng, solver, np.complex64, (4,), n, 37)
    for layout in layouts.FORWARD_LAYOUTS:
        judge(solver, device.call(solver, layout(bands), layout(b)), bands, b)
    out = device.put(b.copy())
    assert solver(device.put(bands[0]), out, out=out) is out
    judge(solver, device.get(out), bands[0], b)
    x = device.call(solver, bands, b[..., 0], vectors=True)
    judge(solver, x[..., None], bands, b[..., :1])
    judge(solver, device.call(solver, bands, b[0, :, 0])[..., None], bands, b[0, :, :1])


@pytest.mark.parametrize("n", [4, 40, 300, 9000])
@pytest.mark.parametrize("dtype", OUTER_DTYPES, ids=str)
@each_solver
def test_bad_and_extreme_neighbours(device, rng, dtype, solver, n):
    bands, b = system(rng, solver, dtype, (19 if n < 1000 else 9,), n)
    before, info = device.call(solver, bands, b), np.finfo(dtype)
    for index, scale in [(1, info.max / 64), (3, info.tiny)]:
        bands[index] *= scale
        b[index] *= scale
    bands[5, :, 2] = 0
    bands[7, solver.above, 1] = np.nan
    x, status = device.call(solver, bands, b, namespace=ms.with_status)
    assert status.tolist() == [3 * (k == 5) for k in range(len(b))]
    assert np.isnan(x[5]).all()
    assert np.isnan(x[7]).any()
    assert_same_bits(x[::2], before[::2])
    judge(solver, x[:5], bands[:5], b[:5])
    with pytest.raises(
        ms.LinAlgError, match=r"1 of .* \(5,\), is singular, with a zero at pivot 3"
    ):
        device.call(solver, bands, b)


@pytest.mark.parametrize("n", [6, 64, 4096])
def test_a_laplacian_with_free_ends_is_singular(device, dtype, n):
    diagonal, beside = np.full(n, 2, dtype), np.full(n - 1, -1, dtype)
    diagonal[[0, -1]] = 1
    _, status = device.call(ms.with_status.solve_tridiagonal, beside, diagonal, beside, diagonal)
    assert status == n


def test_misuse():
    with pytest.raises(ValueError, match=r"^solve_tridiagonal: above has shape \(4,\), .* 3\)"):
        ms.solve_tridiagonal(np.ones(3), np.ones(4), np.ones(4), np.ones(4))
    with pytest.raises(ValueError, match=r"^solve_banded: bands has shape \(3, 4\), .* below is 2"):
        ms.solve_banded(np.ones((3, 4)), np.ones(4), below=2, above=1)
    with pytest.raises(ValueError, match=r"^solve_banded: below is -1 and above 3, expected 0 or"):
        ms.solve_banded(np.ones((3, 4)), np.ones(4), below=-1, above=3)


@pytest.mark.once
@pytest.mark.parametrize("n", [1, 2, 6])
@each_solver
def test_derivatives_in_pytorch(torch, torch_device, rng, solver, n):
    bands, _ = system(rng, solver, complex, (2, 1), n)
    _, b = system(rng, solver, complex, (3,), n, 2)
    point = [torch_device.put(np.nan_to_num(x)).requires_grad_() for x in (bands, b)]
    torch.autograd.gradcheck(solver, point, check_forward_ad=True, fast_mode=True)
    torch.autograd.gradgradcheck(solver, point, check_fwd_over_rev=True, fast_mode=True)


@pytest.mark.once
@each_solver
def test_a_failed_system_spoils_only_its_own_gradient(autodiff, rng, solver):
    bands, b = system(rng, solver, float, (3,), 6)
    bands[1] = 0

    def loss(bands, b):
        return (solver(bands, b, check=False)[::2] ** 2).sum()

    found = autodiff.gradients(loss, bands, b[0])
    assert not found[0][1].any()
    for which, gradient in enumerate(found):
        direction = rng.standard_normal(gradient.shape)
        ahead, behind = (
            loss(*(x + step * direction if i == which else x for i, x in enumerate((bands, b[0]))))
            for step in (1e-6, -1e-6)
        )
        assert np.vdot(gradient, direction) == pytest.approx((ahead - behind) / 2e-6, abs=1e-8)


@pytest.mark.once
@each_solver
def test_dask(rng, solver):
    da = pytest.importorskip("dask.array")
    bands, b = system(rng, solver, float, (7,), 9, 2)
    judge(solver, solver(da.from_array(bands, 3), da.from_array(b, 4)).compute(), bands, b)


@pytest.mark.parametrize("n", [2, 9, 40])
@each_solver
def test_as_a_step_of_a_fused_function(device, rng, solver, n):
    bands, b = system(rng, solver, np.float32, (19,), n)
    fused = ms.fuse(lambda bands, b: solver(bands, b))
    assert "passes: 1" in fused.explain(*device.put((bands, b)))
    judge(solver, device.call(fused, bands, b), bands, b)
