import contextlib
import os
import zlib
from pathlib import Path

import numpy as np
import pytest

import matstack as ms

pytest.register_assert_rewrite("operations", "support")

from support.autodiff import JaxAutodiff, TorchAutodiff  # noqa: E402
from support.devices import NumpyDevice, TorchDevice, why_no_cuda  # noqa: E402
from support.matrices import DTYPES  # noqa: E402
from support.versions import enable_x64  # noqa: E402

# JAX would otherwise take most of the GPU's memory from PyTorch and from the other workers.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

CPU_AND_CUDA = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]


def pytest_configure(config):
    config.pluginmanager.import_plugin("support.skips")
    config.addinivalue_line("markers", "cuda: needs a GPU, torch and a CUDA build")
    config.addinivalue_line("markers", "once: slow, and the same for every instruction set")
    config.addinivalue_line("markers", "exhaustive: left to `make test-all`")


def pytest_collection_modifyitems(items):
    # A failed graph capture can leave torch's CUDA state unusable for the tests after it.
    items.sort(key=lambda item: "graph_capture" in item.name)


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and (reason := why_no_cuda()):
        if os.environ.get("MATSTACK_REQUIRE_CUDA") == "1":
            pytest.fail(f"MATSTACK_REQUIRE_CUDA is set, but {reason}", pytrace=False)
        pytest.skip(reason)


@pytest.fixture(scope="session")
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(params=CPU_AND_CUDA)
def device(request):
    """NumPy arrays, and torch tensors on the GPU."""
    return NumpyDevice() if request.param == "cpu" else TorchDevice("cuda")


@pytest.fixture(params=CPU_AND_CUDA)
def torch_device(request, torch):
    """Torch tensors, on the CPU and on the GPU."""
    return TorchDevice(request.param)


@contextlib.contextmanager
def jax_on(platform):
    jax = pytest.importorskip("jax")
    with enable_x64(jax), jax.default_device(jax.devices(platform)[0]):
        yield jax


@pytest.fixture(params=CPU_AND_CUDA)
def jax(request):
    """JAX in double precision, with the CPU and then the GPU as its default device."""
    with jax_on(request.param) as module:
        yield module


@pytest.fixture(
    params=[
        *("torch-cpu", "jax-cpu"),
        *(pytest.param(name, marks=pytest.mark.cuda) for name in ("torch-cuda", "jax-cuda")),
    ]
)
def autodiff(request):
    """Each framework's derivatives, on each device."""
    framework, platform = request.param.split("-")
    if framework == "torch":
        pytest.importorskip("torch")
        yield TorchAutodiff(TorchDevice(platform))
    else:
        with jax_on(platform) as module:
            yield JaxAutodiff(module)


@pytest.fixture
def gpu():
    """For tests marked `cuda`."""
    return TorchDevice("cuda")


@pytest.fixture(params=DTYPES, ids=str)
def dtype(request):
    return request.param


@pytest.fixture
def rng(request):
    """Seeded by the test's name, so that a test has the same input however it is selected."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


@pytest.fixture
def restore_threads():
    threads = ms.get_num_threads()
    yield
    ms.set_num_threads(threads)


@pytest.fixture(scope="session")
def data():
    """The folder of public test matrices, which is not part of the repository."""
    beside_repository = Path(__file__).resolve().parents[3] / "shared" / "data"
    folder = Path(os.environ.get("MATSTACK_DATA", beside_repository))
    if not folder.is_dir():
        pytest.skip("no test data: set MATSTACK_DATA")
    return folder
