"""Time whole chains: fused, by single calls, and on NumPy or PyTorch.

A figure is nanoseconds for a member, the least of several calls, with the outputs allocated. The
peer is NumPy for the CPU's forward pass, and else PyTorch. The floor is the time to read the inputs
and write the outputs once.
"""

import argparse
import functools
import time
from types import SimpleNamespace

import numpy as np
import torch

import matstack as ms

from .markdown import print_header, print_row

SAMPLE = 10_000
ROUNDS = 40
MATSTACK = SimpleNamespace(
    mm=ms.matmul,
    solve=functools.partial(ms.solve, positive_definite=True),
    det=ms.det,
    eigvalsh=ms.eigvalsh,
    rotation=lambda a: ms.polar(a, rotation=True).U,
)


def plainly(xp):
    def rotation(a):
        u, _, vh = xp.linalg.svd(a)
        last = u[..., -1:] * xp.sign(xp.linalg.det(a))[..., None, None]
        return xp.concatenate([u[..., :-1], last], -1) @ vh

    def eigvalsh(a):
        """On a GPU, PyTorch fails for much longer stacks than these."""
        parts = [xp.linalg.eigvalsh(a[i : i + 25_000]) for i in range(0, len(a), 25_000)]
        return xp.concatenate(parts)

    return SimpleNamespace(
        mm=xp.matmul, solve=xp.linalg.solve, det=xp.linalg.det, eigvalsh=eigvalsh, rotation=rotation
    )


def kalman(la, x, p, z, f, h, q, r):
    x, p = la.mm(f, x), la.mm(la.mm(f, p), f.mT) + q
    hp = la.mm(h, p)
    gain = la.solve(la.mm(hp, h.mT) + r, hp).mT
    return x + la.mm(gain, z - la.mm(h, x)), p - la.mm(gain, hp)


def tracks(n, draw):
    m, root = n // 2, draw(SAMPLE, n, n)
    own = [draw(SAMPLE, n, 1), root @ root.mT / n + np.eye(n), draw(SAMPLE, m, 1)]
    transition = 0.9 * np.eye(n) + draw(n, n) / (3 * n**0.5)
    return own, [transition, draw(m, n), 0.1 * np.eye(n), np.eye(m) + 0.1]


def mmse(la, h, y, noise):
    adjoint = h.conj().mT
    return (la.solve(la.mm(adjoint, h) + noise, la.mm(adjoint, y)),)


def channels(draw):
    return [draw(SAMPLE, 8, k) + 1j * draw(SAMPLE, 8, k) for k in (4, 1)], [0.2 * np.eye(4)]


def tensor_fit(la, weights, logs, design):
    fit = la.solve(la.mm(design.mT * weights.mT, design), la.mm(design.mT, weights * logs))
    values = la.eigvalsh(fit[..., 0][..., np.array([[0, 3, 4], [3, 1, 5], [4, 5, 2]])])
    spread = values - values.sum(-1, keepdims=True) / 3
    return ((1.5 * (spread * spread).sum(-1) / (values * values).sum(-1)) ** 0.5,)


def voxels(draw):
    directions = draw(3, 65)
    x, y, z = directions / np.linalg.norm(directions, axis=0) * (np.arange(65) > 0)
    design = np.stack([-x * x, -y * y, -z * z, -2 * x * y, -2 * x * z, -2 * y * z, np.ones(65)], 1)
    tensors = np.array([1.2, 0.7, 0.5, 0, 0, 0, 0]) + 0.1 * draw(SAMPLE, 7)
    logs = design @ tensors[..., None] + 0.02 * draw(SAMPLE, 65, 1)
    return [np.exp(2 * logs), logs], [design]


def stress(la, f, identity):
    volume = la.det(f)[..., None, None]
    return (6 * la.mm(f - la.rotation(f), f.mT) + 5 * (volume - 1) * volume * identity,)


def deformations(draw):
    return [np.eye(3) + 0.2 * draw(SAMPLE, 3, 3)], [np.eye(3)]


CHAINS = {
    "Kalman, 6, float64": (kalman, np.float64, functools.partial(tracks, 6)),
    "Kalman, 6, float32": (kalman, np.float32, functools.partial(tracks, 6)),
    "Kalman, 12, float64": (kalman, np.float64, functools.partial(tracks, 12)),
    "MMSE, 8x4, complex64": (mmse, np.complex64, channels),
    "Tensor fit, 65x7, float64": (tensor_fit, np.float64, voxels),
    "Stress, 3x3, float32": (stress, np.float32, deformations),
}


class Bench:
    def __init__(self, device):
        self.device = device
        self.copies = 200 if device == "cuda" else 1
        self.wait = torch.cuda.synchronize if device == "cuda" else lambda: None

    def seconds(self, call):
        start = time.perf_counter()
        call()
        self.wait()
        return time.perf_counter() - start

    def nanoseconds(self, call, count=None):
        samples = []
        while len(samples) < 3 or (len(samples) < 200 and sum(samples[1:]) < 0.1):
            samples.append(self.seconds(call))
        return min(samples) / (count or SAMPLE * self.copies) * 1e9

    def inputs(self, name):
        _, dtype, make = CHAINS[name]
        rng = np.random.default_rng(0)
        own, shared = make(lambda *shape: rng.standard_normal(shape))
        arrays = [np.ascontiguousarray(x, dtype) for x in own + shared]
        tensors = [torch.tensor(x, device=self.device) for x in arrays]
        return [x.repeat(self.copies, 1, 1) if x.ndim > 2 else x for x in tensors]

    def chain(self, name):
        function, arrays, peer = CHAINS[name][0], self.inputs(name), torch
        if self.device == "cpu":
            arrays, peer = [x.numpy() for x in arrays], np
        unfused = functools.partial(function, MATSTACK)
        fused, plain = ms.fuse(unfused), functools.partial(function, plainly(peer))
        first = self.seconds(lambda: fused(*arrays))
        for got, wanted in zip(fused(*arrays), unfused(*arrays), strict=True):
            if (
                not abs(got - wanted).max()
                < 2000 * np.finfo(CHAINS[name][1]).eps * abs(wanted).max()
            ):
                raise SystemExit(f"{name}: the fused answer is wrong")
        times = [self.nanoseconds(functools.partial(f, *arrays)) for f in (fused, unfused, plain)]
        block = torch.empty(
            sum(x.nbytes for x in (*arrays, *fused(*arrays))) // 2,
            dtype=torch.uint8,
            device=self.device,
        )
        floor = self.nanoseconds(block.zero_().clone)
        print_row(name, *times, floor, 1e3 * first)

    def gradients(self, name):
        arrays = [x.requires_grad_() for x in self.inputs(name)]
        unfused = functools.partial(CHAINS[name][0], MATSTACK)
        ones = [torch.ones_like(x) for x in unfused(*arrays)]
        times = [
            self.nanoseconds(lambda f=f: torch.autograd.grad(f(*arrays), arrays, ones))
            for f in (ms.fuse(unfused), unfused, functools.partial(CHAINS[name][0], plainly(torch)))
        ]
        print_row(name, *times)

    def scan(self):
        x, p, z, *model = self.inputs("Kalman, 6, float64")
        items, fused = z.repeat(ROUNDS, 1, 1, 1), ms.fuse(functools.partial(kalman, MATSTACK))

        def step(state, z, *model):
            return kalman(MATSTACK, *state, z, *model), None

        def by_calls():
            return functools.reduce(lambda s, z: fused(*s, z, *model, check=False), items, (x, p))

        calls = (lambda: ms.scan(step, (x, p), items, *model), by_calls)
        print_row(ROUNDS, *(self.nanoseconds(call, ROUNDS * len(x)) for call in calls))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--gradients", action="store_true", help="also time both passes")
    arguments = parser.parse_args()
    bench = Bench(arguments.device)
    ways = ("Fused, ns", "Single calls, ns", "Peer, ns")
    print_header("Chain", *ways, "Floor, ns", "First call, ms")
    for name in CHAINS:
        bench.chain(name)
    print()
    print_header("Kalman steps", "Each by scan, ns", "By fused calls, ns")
    bench.scan()
    if arguments.gradients:
        print()
        print_header("Both passes", *ways)
        for name in CHAINS:
            bench.gradients(name)


if __name__ == "__main__":
    main()
