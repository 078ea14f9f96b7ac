"""PyTorch programs for a GPU. Each function makes its input, and returns the call to time."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

Run = Callable[[], Tensor]


def torchaudio_mvdr() -> Run:
    from torchaudio import functional as f

    spectra = torch.randn(32, 6, 257, 200, dtype=torch.complex128)
    mask = torch.rand(32, 257, 200, dtype=torch.float64)

    def run() -> Tensor:
        weights = f.mvdr_weights_rtf(f.rtf_evd(f.psd(spectra, mask)), f.psd(spectra, 1 - mask), 0)
        return f.apply_beamforming(weights, spectra).abs()

    return run


def gpytorch_gradient() -> Run:
    import gpytorch

    batch, x = {"batch_shape": torch.Size([2000])}, torch.rand(2000, 48, 2)
    y = x.sum(-1).sin()

    class Model(gpytorch.models.ExactGP):
        def __init__(self) -> None:
            super().__init__(x, y, gpytorch.likelihoods.GaussianLikelihood(**batch))
            self.mean = gpytorch.means.ConstantMean(**batch)
            self.kernel = gpytorch.kernels.RBFKernel(**batch)

        def forward(self, x: Tensor) -> Any:
            return gpytorch.distributions.MultivariateNormal(self.mean(x), self.kernel(x))

    model = Model()
    evidence = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
    return lambda: torch.autograd.grad(evidence(model(x), y).sum(), model.kernel.raw_lengthscale)[0]


def botorch_acquisition() -> Run:
    from botorch.acquisition import qLogExpectedImprovement
    from botorch.models import SingleTaskGP

    x = torch.rand(40, 4, dtype=torch.float64)
    improvement = qLogExpectedImprovement(SingleTaskGP(x, x.sum(-1, True).sin()).eval(), 0.5)
    candidates = torch.rand(4096, 6, 4, requires_grad=True, dtype=torch.float64)
    return lambda: torch.autograd.grad(improvement(candidates).sum(), candidates)[0]


def normal_density() -> Run:
    root, y = torch.randn(500_000, 6, 6), torch.randn(500_000, 6)
    covariance = (root @ root.mT + torch.eye(6)).requires_grad_()
    normal = torch.distributions.MultivariateNormal
    return lambda: torch.autograd.grad(normal(0 * y, covariance).log_prob(y).sum(), covariance)[0]


def roma_registration() -> Run:
    import roma

    x, y = torch.randn(2, 200_000, 12, 3, dtype=torch.float64)
    return lambda: roma.rigid_points_registration(x, y)[0]


def kornia_fundamental() -> Run:
    from kornia.geometry import find_fundamental

    points = torch.rand(8192, 12, 2, dtype=torch.float64)
    return partial(find_fundamental, points, points + 0.1 * torch.randn_like(points))


def kornia_homography() -> Run:
    from kornia.geometry import find_homography_dlt

    points = torch.rand(8192, 12, 2, dtype=torch.float64)
    return partial(find_homography_dlt, points, points + 0.01 * torch.randn_like(points))


def geoopt_midpoint() -> Run:
    import geoopt

    manifold = geoopt.SymmetricPositiveDefinite()
    a, b = (x @ x.mT + torch.eye(16) for x in torch.randn(2, 10_000, 16, 16, dtype=torch.float64))
    return lambda: manifold.expmap(a, 0.5 * manifold.logmap(a, b))


PROGRAMS = {
    "TorchAudio: MVDR beamforming": torchaudio_mvdr,
    "GPyTorch: a gradient": gpytorch_gradient,
    "BoTorch: an acquisition function": botorch_acquisition,
    "torch.distributions: Gaussians": normal_density,
    "RoMa: rigid fits": roma_registration,
    "kornia: fundamental matrices": kornia_fundamental,
    "kornia: homographies": kornia_homography,
    "Geoopt: midpoints": geoopt_midpoint,
}
