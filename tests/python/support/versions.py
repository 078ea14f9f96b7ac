"""What the tests need from the older versions of PyTorch and JAX."""

import importlib

import pytest


def require_accelerated_torch():
    torch = pytest.importorskip("torch")
    if not hasattr(torch.library, "get_kernel"):
        pytest.skip("accelerate() needs PyTorch 2.9", allow_module_level=True)
    return torch


def enable_x64(jax, enabled=True):
    home = jax if hasattr(jax, "enable_x64") else importlib.import_module("jax.experimental")
    return home.enable_x64(enabled)
