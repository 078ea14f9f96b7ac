"""Derivatives of a loss at NumPy arrays, by either framework, with PyTorch's sign for complex."""

import numpy as np


class Autodiff:
    def gradient(self, loss, a):
        return self.gradients(loss, a)[0]


class TorchAutodiff(Autodiff):
    def __init__(self, device):
        self.device = device
        self.grad = device.torch.autograd.grad

    def gradients(self, loss, *arrays):
        point = [self.device.put(x).requires_grad_() for x in arrays]
        return self.device.get(self.grad(loss(*point), point))

    def tangent(self, function, a, direction):
        a, direction = self.device.put((a, direction))
        return self.device.get(self.device.torch.func.jvp(function, (a,), (direction,))[1])

    def hessian_times(self, loss, a, direction):
        a = self.device.put(a).requires_grad_()
        gradient = self.grad(loss(a), a, create_graph=True)
        return self.device.get(self.grad(gradient, a, self.device.put(direction))[0])


class JaxAutodiff(Autodiff):
    def __init__(self, jax):
        self.jax = jax

    def gradients(self, loss, *arrays):
        found = self.jax.jit(self.jax.grad(loss, range(len(arrays))))(*arrays)
        return [np.conj(x) for x in found]

    def hessian_times(self, loss, a, direction):
        jax = self.jax
        return np.conj(jax.jit(lambda a, d: jax.jvp(jax.grad(loss), [a], [d])[1])(a, direction))

    def tangent(self, function, a, direction):
        return np.asarray(
            self.jax.jit(lambda a, d: self.jax.jvp(function, [a], [d])[1])(a, direction)
        )
