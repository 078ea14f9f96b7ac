"""Learn which landmarks to trust, by differentiating through the rigid alignment of point sets.

Each pair of sets is aligned by the rotation nearest to its weighted covariance (Kabsch's method).
The weights, one for each landmark, descend the mean distance that the alignment leaves.
"""

import functools
import sys

import numpy as np
from side_by_side import compare, import_torch, load, parse_arguments

import matstack as ms

torch = import_torch()

LANDMARKS, LOOSE_LANDMARKS = 8, 2
NOISE, LOOSE_NOISE = 0.01, 0.5
STEPS, LEARNING_RATE = 30, 0.3
# Keeps the gradient of a distance finite where two points coincide.
LEAST_SQUARED_DISTANCE = 1e-20
AXES = ["pairs", "2", "landmarks", "3"]


def nearest_rotation(a):
    """Unlike the SVD's, its gradient is finite for a symmetric shape, such as a cube's corners."""
    return ms.polar(a, rotation=True).U


def nearest_rotation_plainly(xp, a):
    u, _, vh = xp.linalg.svd(a, full_matrices=False)
    last = xp.where(xp.linalg.det(u @ vh)[..., None, None] < 0, -u[..., 2:], u[..., 2:])
    return xp.concatenate([u[..., :2], last], -1) @ vh


def mean_distances(rotation_of, weights, source, target):
    """What the alignment leaves of each pair."""
    source, target = source - weights.mT @ source, target - weights.mT @ target
    gaps = source @ rotation_of(source.mT @ (weights * target)) - target
    return (((gaps * gaps).sum(-1) + LEAST_SQUARED_DISTANCE) ** 0.5).mean(-1)


# Its backward pass is fused too.
fused_distances = ms.fuse(functools.partial(mean_distances, nearest_rotation))


def misfit(logits, pairs, xp=torch, distances=fused_distances):
    weights = xp.exp(logits)[:, None]
    return distances(weights / weights.sum(), pairs[:, 0], pairs[:, 1]).mean()


def gradient(logits, *rest):
    logits = logits.detach().requires_grad_()
    return torch.autograd.grad(misfit(logits, *rest), logits)[0]


def gradient_plainly(xp, logits, pairs):
    distances = functools.partial(mean_distances, functools.partial(nearest_rotation_plainly, xp))
    differentiate = gradient if xp is torch else sys.modules["jax"].grad(misfit)
    return differentiate(logits, pairs, xp, distances)


def generate(count):
    rng = np.random.default_rng(0)
    source = rng.standard_normal((count, LANDMARKS, 3))
    rotation = nearest_rotation(rng.standard_normal((count, 3, 3)))
    noise = np.where(np.arange(LANDMARKS) < LOOSE_LANDMARKS, LOOSE_NOISE, NOISE)[:, None]
    target = source @ rotation + rng.standard_normal((count, 1, 3))
    return np.stack([source, target + noise * rng.standard_normal(target.shape)], 1, dtype="f4")


def main():
    arguments = parse_arguments(
        __doc__, count=50_000, counted="pairs", file_holds=f"shape ({', '.join(AXES)})"
    )
    pairs = load(arguments.file, np.float32, AXES) if arguments.file else generate(arguments.count)
    if pairs.shape[1::2] != (2, 3) or pairs.shape[2] < 3:
        sys.exit(f"error: got shape {pairs.shape}, expected pairs of 3 or more points in 3D")
    logits = np.zeros(pairs.shape[2], np.float32)
    compare(gradient, gradient_plainly, [logits, pairs], arguments, tolerance=1e-2, in_torch=True)

    logits, pairs = (torch.as_tensor(x, device=arguments.device) for x in (logits, pairs))
    print(f"misfit before: {misfit(logits, pairs):.4f}")
    optimiser = torch.optim.Adam([logits.requires_grad_()], LEARNING_RATE)
    for _ in range(STEPS):
        optimiser.zero_grad()
        misfit(logits, pairs).backward()
        optimiser.step()
    print(f"misfit after: {misfit(logits.detach(), pairs):.4f}")
    print("weights:", *(f"{weight:.3f}" for weight in logits.softmax(0).tolist()))


if __name__ == "__main__":
    main()
