"""Programs for the CPU. Each function makes its input, and returns the call to time."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.random import Generator

Results = tuple[Any, ...]
Run = Callable[[], Results]


def complex_normal(rng: Generator, *shape: int) -> Any:
    return rng.standard_normal(shape) + 1j * rng.standard_normal(shape)


def dipy_dti(rng: Generator) -> Run:
    """The default weighted tensor fit: 20,000 voxels of 65x7."""
    import nibabel
    from dipy.core.gradients import gradient_table
    from dipy.data import get_fnames
    from dipy.io import read_bvals_bvecs
    from dipy.reconst.dti import TensorModel

    # This scan comes inside the package.
    image, *gradients = map(str, get_fnames(name="small_64D"))
    bvals, bvecs = read_bvals_bvecs(*gradients)
    table = gradient_table(bvals, bvecs=bvecs)
    data = np.tile(nibabel.load(image).get_fdata(), (20, 1, 1, 1))

    def run() -> Results:
        fit = TensorModel(table).fit(data)
        return fit.fa, fit.md, fit.quadratic_form

    return run


def nara_wpe(rng: Generator) -> Run:
    """Dereverberation: 33 bins, 8 microphones, 10 taps, 600 frames."""
    from nara_wpe.wpe import wpe_v8

    y = complex_normal(rng, 33, 8, 600)
    return lambda: (wpe_v8(y, taps=10, delay=3, iterations=3),)


def two_views(rng: Generator, count: int, planar: bool) -> tuple[Any, ...]:
    points = rng.uniform(-1, 1, (count, 3)) * [1, 1, 0 if planar else 1] + [0, 0, 4]
    c, s = np.cos(0.2), np.sin(0.2)
    rotation, shift = np.array([[c, 0, s], [0, 1, 0], [-s, 0, c]]), np.array([-0.8, 0.1, 0.2])
    moved = points @ rotation.T + shift
    views = [p[:, :2] / p[:, 2:] + 3e-4 * rng.standard_normal((count, 2)) for p in (points, moved)]
    return *views, np.c_[rotation, shift]


def ransac(rng: Generator, model: str, threshold: float) -> Run:
    from kornia.geometry import RANSAC

    left, right, _ = two_views(rng, 500, planar=model == "homography")
    right[250:] = rng.uniform(-0.3, 0.3, (250, 2))
    left, right = (torch.tensor(800 * p, dtype=torch.float32) for p in (left, right))

    def run() -> Results:
        torch.manual_seed(0)
        options = {"inl_th": threshold, "batch_size": 2048, "max_iter": 4}
        matrix, _ = RANSAC(model, confidence=0.999999, seed=0, **options)(left, right)
        matrix = matrix / matrix.flatten()[matrix.abs().argmax()]
        # The outer product is blind to the sign.
        return (torch.outer(matrix.flatten(), matrix.flatten()),)

    return run


def kornia_homography(rng: Generator) -> Run:
    """RANSAC on 500 matches, half of them wrong."""
    return ransac(rng, "homography", 2.0)


def kornia_fundamental(rng: Generator) -> Run:
    return ransac(rng, "fundamental", 1.0)


def kornia_triangulate(rng: Generator) -> Run:
    """100,000 points from two views."""
    from kornia.geometry import triangulate_points

    left, right, camera = two_views(rng, 100_000, planar=False)
    arrays = (np.eye(3, 4), camera, left, right)
    arrays = [torch.tensor(a[None], dtype=torch.float32) for a in arrays]
    return lambda: (triangulate_points(*arrays),)


def roma_registration(rng: Generator) -> Run:
    """50,000 rigid fits of 16 points, and their gradient."""
    import roma

    x = torch.randn(50_000, 16, 3)
    y = x @ roma.random_rotmat(50_000).mT + 0.05 * torch.randn_like(x)

    def run() -> Results:
        source = x.clone().requires_grad_()
        rotation, shift = roma.rigid_points_registration(source, y)
        (source @ rotation.mT + shift[:, None] - y).square().sum().backward()
        return rotation.detach(), source.grad

    return run


def tracking_problem(rng: Generator) -> tuple[Any, ...]:
    transition = np.eye(6) + 0.1 * np.eye(6, k=3)
    data = rng.standard_normal((1000, 100, 3)).cumsum(1)
    data[rng.random(data.shape[:2]) < 0.05] = np.nan
    return transition, 0.1 * np.eye(6), np.eye(3, 6), np.eye(3), data


def simdkalman(rng: Generator) -> Run:
    """Smooths 1,000 tracks of 100 steps, with 6 states, 3 observations and gaps."""
    import simdkalman

    *model, data = tracking_problem(rng)

    def run() -> Results:
        start = {"initial_value": np.zeros(6), "initial_covariance": 10 * np.eye(6)}
        result = simdkalman.KalmanFilter(*model).smooth(data, observations=False, **start)
        return result.states.mean, result.states.cov

    return run


def eeg_covariances(rng: Generator) -> Any:
    mixing = np.eye(22) + 0.2 * rng.standard_normal((22, 22))
    signals = mixing @ rng.standard_normal((400, 22, 128))
    return signals @ signals.mT / 128


def pyriemann(rng: Generator) -> Run:
    """Riemannian means, distances and tangent vectors of 400 covariances of 22 channels."""
    from pyriemann.classification import MDM
    from pyriemann.tangentspace import TangentSpace

    x, labels = eeg_covariances(rng), np.arange(400) % 4
    return lambda: (MDM().fit(x, labels).transform(x), TangentSpace().fit_transform(x))


def gpytorch(rng: Generator) -> Run:
    """Five training steps of 256 independent GPs on 32 points."""
    import gpytorch

    batch = torch.Size([256])
    x = torch.rand(256, 32, 2)
    y = (6 * x).sin().sum(-1) + 0.1 * torch.randn(256, 32)

    class Model(gpytorch.models.ExactGP):
        def __init__(self) -> None:
            super().__init__(x, y, gpytorch.likelihoods.GaussianLikelihood(batch_shape=batch))
            self.mean = gpytorch.means.ConstantMean(batch_shape=batch)
            shape = gpytorch.kernels.RBFKernel(batch_shape=batch)
            self.kernel = gpytorch.kernels.ScaleKernel(shape, batch_shape=batch)

        def forward(self, x: Any) -> Any:
            return gpytorch.distributions.MultivariateNormal(self.mean(x), self.kernel(x))

    def run() -> Results:
        model = Model()
        likelihood = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
        optimiser = torch.optim.SGD(model.parameters(), lr=0.1)
        for _ in range(5):
            optimiser.zero_grad()
            loss = -likelihood(model(x), y)
            loss.sum().backward()
            optimiser.step()
        with torch.no_grad():
            prediction = model.eval()(x[:, :8] + 0.01)
            return loss.detach(), prediction.mean, prediction.variance

    return run


def mixture(rng: Generator) -> Any:
    sources = complex_normal(rng, 257, 4, 200) * rng.exponential(size=(4, 200))
    return (complex_normal(rng, 257, 4, 4) @ sources).transpose(2, 0, 1).copy()


def pra_auxiva(rng: Generator) -> Run:
    """pyroomacoustics: 4 sources, 257 bins, 200 frames, 20 iterations."""
    from pyroomacoustics.bss import auxiva

    x = mixture(rng)
    return lambda: (auxiva(x, n_iter=20),)


def sklearn_gmm(rng: Generator) -> Run:
    """64 full covariances in 8 dimensions."""
    from sklearn.mixture import GaussianMixture

    x = rng.standard_normal((3200, 8)) + 4 * rng.standard_normal((64, 8)).repeat(50, 0)

    def run() -> Results:
        options = {"max_iter": 10, "tol": 0, "init_params": "random_from_data", "random_state": 0}
        return (GaussianMixture(64, **options).fit(x).means_,)

    return run


def torch_mvn(rng: Generator) -> Run:
    """Log density and KL divergence of 20,000 Gaussians in 8 dimensions, and the gradient."""
    from torch.distributions import MultivariateNormal, kl_divergence

    first, second = (a @ a.mT / 32 for a in torch.randn(2, 20_000, 8, 32))
    mean, x = torch.randn(2, 20_000, 8)

    def run() -> Results:
        covariance = first.clone().requires_grad_()
        p, q = MultivariateNormal(mean, covariance), MultivariateNormal(x, second)
        loss = kl_divergence(p, q) - p.log_prob(x)
        loss.sum().backward()
        return loss.detach(), covariance.grad

    return run


def scipy_linalg(rng: Generator) -> Run:
    """SciPy's batched solve, cholesky, eigh and expm on 3,000 matrices of 6x6."""
    import scipy.linalg as sl

    a = rng.standard_normal((3000, 6, 6))
    s = a @ a.mT + np.eye(6)
    return lambda: (sl.solve(s, a), sl.cholesky(s), sl.eigh(s)[0], sl.expm(a))


def pythtb_bands(rng: Generator) -> Run:
    """The bands of the Haldane model at 3,600 wave vectors."""
    from pythtb import tb_model

    model = tb_model(2, 2, [[1, 0], [0.5, 0.75**0.5]], [[1 / 3, 1 / 3], [2 / 3, 2 / 3]])
    model.set_onsite([-0.2, 0.2])
    for i, j, cell in ((0, 1, [0, 0]), (1, 0, [1, 0]), (1, 0, [0, 1])):
        model.set_hop(-1.0, i, j, cell)
    for i, cell in ((0, [1, 0]), (1, [1, -1]), (1, [0, 1])):
        model.set_hop(0.15j, i, i, cell)
    mesh = model.k_uniform_mesh([60, 60])
    return lambda: (model.solve_all(mesh),)


# Each has the relative difference that its accelerated results may show.
PROGRAMS = {
    "DIPY: tensor fits": (dipy_dti, 1e-7),
    "nara_wpe: dereverberation": (nara_wpe, 1e-6),
    "kornia: RANSAC, homography": (kornia_homography, 2e-2),
    "kornia: RANSAC, fundamental matrix": (kornia_fundamental, 2e-2),
    "kornia: triangulation": (kornia_triangulate, 1e-3),
    "RoMa: rigid fits": (roma_registration, 1e-3),
    "simdkalman: smoothing": (simdkalman, 1e-9),
    "pyRiemann: means and distances": (pyriemann, 1e-7),
    "GPyTorch: training": (gpytorch, 1e-3),
    "pyroomacoustics: AuxIVA": (pra_auxiva, 1e-6),
    "scikit-learn: Gaussian mixture": (sklearn_gmm, 1e-7),
    "torch.distributions: Gaussians": (torch_mvn, 1e-3),
    "scipy.linalg: four functions": (scipy_linalg, 1e-9),
    "PythTB: bands": (pythtb_bands, 1e-9),
}
