"""<matstack/device.h>, held to the judges of the batched functions."""

import re
import subprocess
from collections import namedtuple
from functools import partial

import numpy as np
import pytest

import matstack as ms
from operations import BY_NAME, products, qr, svd
from support import device_calls
from support.checks import adjoint
from support.matrices import CLEAR_RANK, CLEAR_RTOL, gaussian
from support.nvrtc import compile_to_cubin, find_nvcc

pytestmark = pytest.mark.once

# The operands' maker, the judge and the kinds of input.
FUNCTIONS = {
    name: (BY_NAME[name], BY_NAME[name].judge, BY_NAME[name].kinds)
    for name in ("solve", "inv", "det", "cholesky", "cholesky_solve", "eigh", "qr", "polar")
} | {
    "svd": (BY_NAME["svd"], partial(svd.judge_svd, full_matrices=False), BY_NAME["svd"].kinds),
    "lstsq": (BY_NAME["lstsq"], partial(qr.judge_lstsq, rtol=CLEAR_RTOL), CLEAR_RANK),
}

# Unrolled and not, square, tall and wide. Each is compiled once, so one test takes all functions.
ON_HOST = [
    ("float32", 3, 3),
    ("complex128", 3, 3),
    ("float64", 6, 6),
    ("complex64", 2, 5),
    ("float64", 9, 3),
    ("float32", 1, 1),
]
IN_THREADS = [*ON_HOST, ("float64", 3, 3), ("complex64", 4, 4), ("float32", 2, 2)]
IN_GROUPS = [
    *((2, "float32", 3, 3), (4, "complex128", 6, 6), (8, "float64", 5, 5), (8, "complex64", 3, 10)),
    *((16, "float32", 20, 6), (32, "float32", 32, 32), (32, "complex128", 12, 12)),
]
CASES = [
    *((None, *case) for case in ON_HOST),
    *(pytest.param(1, *case, marks=pytest.mark.cuda) for case in IN_THREADS),
    *(pytest.param(*case, marks=pytest.mark.cuda) for case in IN_GROUPS),
]


def check_results(call, rng, dtype, shape, name):
    op, judge, kinds = FUNCTIONS[name]
    for kind in kinds:
        print(name, kind)
        operands = op.operands(rng, dtype, (23,), *shape, kind=kind)
        results, statuses = call(name, *operands)
        assert not statuses.any()
        judge(namedtuple("Result", op.fields)(*results) if op.fields else results[0], *operands)


def check_failures(call, rng, dtype, shape, name):
    op = FUNCTIONS[name][0]
    operands = op.operands(rng, dtype, (5,), *shape)
    if op.pivots_on is None:
        operands[0][2, 0, 0], expected = np.nan, -2
    else:
        operands[0][2, -1, :] = operands[0][2, :, -1] = 0
        expected = shape[0]
    results, statuses = call(name, *operands)
    assert statuses.tolist() == [0, 0, expected, 0, 0]
    for array in results:
        blank = array == -1 if array.dtype.kind == "i" else np.isnan(array)
        assert blank[2].all()
        assert not np.delete(blank, 2, axis=0).any()


@pytest.mark.parametrize(("threads", "dtype", "rows", "cols"), CASES)
def test_every_function(rng, threads, dtype, rows, cols):
    call, shape = partial(device_calls.call, threads), (rows, cols)
    for name, (op, _, _) in FUNCTIONS.items():
        if op.rectangular or rows == cols:
            check_results(call, rng, dtype, shape, name)
            if op.can_fail:
                check_failures(call, rng, dtype, shape, name)
    a, b = gaussian(rng, (9, *shape), dtype), gaussian(rng, (9, rows, device_calls.SIDES), dtype)
    products.judge_matmul(call("matmul", a, b)[0][0], adjoint(a), b)


@pytest.mark.parametrize("threads", [1, 8])
@pytest.mark.exhaustive
def test_nvrtc_compiles_it_with_no_other_headers(threads):
    options = [*device_calls.options_for("complex64", (3, 3), threads), "-arch=sm_75"]
    assert b"run_svd" in compile_to_cubin(device_calls.SOURCE.read_text("utf-8"), options)


USERS_KERNELS = """
#include <matstack/device.h>
using namespace matstack::device;

template <class T>
__global__ void solves(const T* a, const T* b, Result<T, 3, 1>* x) {
  x[threadIdx.x] = solve(Matrix<T, 3>::load(a + 9 * threadIdx.x), Vector<T, 3>::load(b));
}
template <class T>
__global__ void eigenproblems(const T* a, Eigh<T, 3>* result) {
  result[threadIdx.x] = eigh(Matrix<T, 3>::load(a + 9 * threadIdx.x));
}
template <class T>
__global__ void decompositions(const T* a, Svd<T, 3>* result) {
  result[threadIdx.x] = svd(Matrix<T, 3>::load(a + 9 * threadIdx.x));
}
template <class... T>
void* kernels[] = {(void*)solves<T>..., (void*)eigenproblems<T>..., (void*)decompositions<T>...};
void** wanted = kernels<float, double, Complex<float>, Complex<double>>;
"""


def test_one_thread_keeps_a_3_by_3_matrix_in_registers(tmp_path):
    (tmp_path / "user.cu").write_text(USERS_KERNELS)
    flags = ["-std=c++20", "-arch=sm_90", "-Werror=all-warnings", "-Xptxas=-v", "-c"]
    command = [find_nvcc(), *flags, f"-I{ms.get_include()}", "user.cu"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert re.findall(r"(\d+) bytes stack frame", report.stderr) == ["0"] * 12, report.stderr


@pytest.mark.parametrize(
    ("code", "flags", "message"),
    [
        ("", ["-std=c++17"], "needs C++20"),
        ("", ["-ffast-math"], "-ffast-math removes"),
        ("Matrix<int, 2> a;", [], "must be float, double"),
        ("int rank = Group<3>::rank();", [], "1, 2, 4, 8, 16 or 32"),
        ("auto p = polar<Nearest::rotation>(Matrix<float, 3, 2>{});", [], "real square matrix"),
    ],
)
def test_misuse_is_named(code, flags, message):
    source = f"#include <matstack/device.h>\nusing namespace matstack::device;\n{code}"
    command = ["c++", "-std=c++20", *flags, f"-I{ms.get_include()}", "-fsyntax-only", "-xc++", "-"]
    report = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    assert message in report.stderr
