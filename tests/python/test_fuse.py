"""What a fused function promises, beside its values."""

import concurrent.futures
import functools
import inspect
import pickle
import signal
import time
import types

import numpy as np
import pytest

import matstack as ms
from operations.operation import select
from support import chains, layouts
from support.chains import assert_agree, assert_fuses
from support.checks import assert_same_bits
from support.devices import NumpyDevice
from support.matrices import gaussian

CPU = NumpyDevice()
F8 = np.dtype("f8")


def line_of(function, text):
    lines, first = inspect.getsourcelines(function)
    return f"test_fuse.py:{first + next(i for i, line in enumerate(lines) if text in line)}"


@pytest.mark.parametrize("count", [1, 7, 100])
@pytest.mark.parametrize("n", [2, 6, 12, 18])
def test_a_chain_gives_the_functions_results(rng, dtype, n, count):
    assert_fuses(CPU, chains.kalman, *chains.tracks(rng, count, dtype, n))


@pytest.mark.parametrize("layout", layouts.FORWARD_LAYOUTS + layouts.NUMPY_LAYOUTS)
def test_any_layout_gives_the_same_bits(rng, layout):
    fused, arguments = ms.fuse(chains.kalman), chains.tracks(rng, 37, np.dtype("c8"))
    assert_same_bits(CPU.call(fused, *map(layout, arguments)), fused(*arguments))


def affine(a, b, c):
    return a @ b + c


@pytest.mark.parametrize(
    "batches",
    [
        ((), (), ()),
        ((5, 1), (7,), (1,)),
        ((2, 1, 3, 1, 2, 1), (3, 1, 2, 1, 2), ()),
        ((0,), (), (1,)),
    ],
)
def test_batches_broadcast(device, rng, batches):
    a, b, c = (gaussian(rng, (*batch, 2, 2), F8) for batch in batches)
    assert_fuses(device, affine, a, layouts.transposed(b), layouts.offset(c))


def test_lazily_conjugated_and_negated_tensors(torch_device, rng):
    a, b = torch_device.put((gaussian(rng, (40, 2, 2), "c8"), gaussian(rng, (2, 2), "c8")))
    arguments = a.conj(), b.mH, a.conj().imag
    assert_agree(*torch_device.get((ms.fuse(affine)(*arguments), affine(*arguments))))


def test_a_result_has_only_the_batch_that_it_depends_on(device, rng):
    x, p, *rest = chains.tracks(rng, 9, F8)
    _, covariance = assert_fuses(device, chains.kalman, x, p[0], *rest)
    assert covariance.shape == (4, 4)


def test_types_promote_as_numpys_do(rng):
    def function(single, double, whole, truth):
        return (
            single * 2.5,
            single @ double,
            single * whole,
            truth * single,
            ms.inv(whole),
            whole + 1,
        )

    whole = rng.integers(9, size=(5, 2, 2)) + 20 * np.eye(2, dtype=int)
    assert_fuses(
        CPU,
        function,
        gaussian(rng, (5, 2, 2), "f4"),
        gaussian(rng, (2, 2), "c16"),
        whole,
        whole > 4,
    )
    assert_agree(ms.fuse(ms.inv)([[2, 0], [0, 4]]), np.diag([0.5, 0.25]))


def test_ranks_declare_vectors_and_scalars(device, rng):
    def function(v, a, weight):
        return (a @ v[..., None])[..., 0] * weight[..., None], v @ np.ones((3, 2))

    arguments = gaussian(rng, (3, 3), F8), gaussian(rng, (3, 3, 3), F8), rng.random(3)
    assert_fuses(device, function, *arguments, ranks=(1, 2, 0))


def test_arguments_and_results_may_be_nested(rng):
    def function(pair, *, scale, flip=False):
        return {
            "factors": ms.slogdet(pair[0] * scale),
            "rest": [None, pair[1].mT if flip else pair[1]],
        }

    a = gaussian(rng, (4, 3, 3), F8)
    for flip in (False, True):
        found = ms.fuse(function)((a, a), scale=2.0, flip=flip)
        expected = function((a, a), scale=2.0, flip=flip)
        assert_agree(found["factors"], expected["factors"])
        assert found["rest"][0] is None
        assert_same_bits(found["rest"][1], expected["rest"][1])
        assert not np.shares_memory(found["rest"][1], a)


def test_a_new_number_or_batch_traces_nothing(device):
    traces = []

    @ms.fuse
    def function(a, step):
        traces.append(a.shape[-1])
        return a * (step**2 / 2) + step

    for count, step in [(3, 0.5), (3, 2), (50, -1.5)]:
        a = np.ones((count, 2, 2), "f4")
        assert_agree(device.get(function(device.put(a), step)), a * (step**2 / 2) + step)
    assert traces == [2]


def test_what_the_function_reaches_by_itself_never_goes_stale():
    matrix, scale, settings = (
        np.eye(2),
        2.0,
        types.SimpleNamespace(shift=np.zeros((3, 1, 1)), on=True),
    )

    def function(a):
        return (scale * matrix) @ a + (settings.shift if settings.on else 0)

    fused, a = ms.fuse(function), np.ones((3, 2, 2))
    settings.on = False
    assert_agree(fused(a), function(a))
    matrix[0, 1] = 5
    assert_agree(fused(a), function(a))
    scale = 3.0
    assert_agree(fused(a), function(a))
    settings.on = True
    assert_agree(fused(a), function(a))
    settings.shift[1] = 7
    assert_agree(fused(a), function(a))


def test_methods_nested_calls_and_pickles(rng):
    class Model:
        def __init__(self, gain):
            self.gain = gain

        @ms.fuse
        def apply(self, a):
            return ms.fuse(affine)(a, a, self.gain)

    a = gaussian(rng, (3, 2, 2), F8)
    for gain in (1.0, 2.0):
        assert_agree(Model(gain).apply(a), a @ a + gain)
    assert_agree(pickle.loads(pickle.dumps(ms.fuse(affine)))(a, a, a), a @ a + a)


def two_steps(a, b):
    factor = ms.cholesky(a)
    return 2 * a, ms.solve(b, factor), ms.matrix_rank(a)


@pytest.mark.parametrize("n", [3, 70])
def test_a_member_fails_at_its_first_failing_step(device, n):
    a, b = np.tile(np.eye(n), (2, 20, 1, 1))
    a[[4, 9], 1, 1], b[[2, 9], 2, 2], a[13, 0, 0] = -1, 0, np.nan
    fused, expected = ms.fuse(two_steps), np.zeros(20, np.int32)
    expected[[2, 4, 9, 13]] = 3, 2, 2, -2

    results, status = device.call(fused.with_status, a, b)
    np.testing.assert_array_equal(status, expected, strict=True)
    assert all(np.isnan(x[expected != 0]).all() for x in results[:2])
    assert (results[2][expected != 0] == -1).all()
    assert_agree(select(results, expected == 0), two_steps(a[expected == 0], b[expected == 0]))
    assert_same_bits(device.call(fused, a, b, check=False), results)

    for first, text, cause in [
        (0, "ms.solve", "4 of 20.*singular"),
        (3, "cholesky", "not positive"),
    ]:
        with pytest.raises(
            ms.LinAlgError, match=f"two_steps, {line_of(two_steps, text)}: .*{cause}"
        ) as error:
            fused(*device.put((a[first:], b[first:])))
        np.testing.assert_array_equal(device.get(error.value.status), expected[first:])


def test_an_unchecked_step_does_not_fail_the_member(device):
    def function(a):
        inverse, status = ms.with_status.inv(a)
        return np.where(status[..., None, None] == 0, inverse, 0), ms.cholesky(a, check=False)

    assert_fuses(device, function, np.array([np.eye(2), np.zeros((2, 2)), -np.eye(2)]))


@pytest.mark.parametrize("scale", [2.0**-1000, 2.0**-300, 2.0**300, 2.0**1000])
def test_a_solve_keeps_its_range(device, rng, scale):
    def function(a, b):
        return ms.solve(a, b, positive_definite=True)

    a, b = chains.tracks(rng, 20, F8)[1], gaussian(rng, (20, 4, 2), F8)
    scales = np.where(np.arange(20) % 3 == 0, scale, 1)[:, None, None]
    assert_agree(device.call(ms.fuse(function), a * scales, b * scales), np.linalg.solve(a, b))


def test_large_and_empty_matrices_run_a_step_at_a_time(device, rng):
    assert_fuses(device, chains.kalman, *chains.tracks(rng, 2, F8, 80), passes="14, since")
    empty = np.ones((3, 0, 0))
    assert_fuses(device, lambda a: ms.det(a) + a.sum((-2, -1)), empty, passes="3, since")


def test_what_a_single_call_shares_is_not_repeated_for_each_member(device, rng):
    a, b = gaussian(rng, (40, 40), F8) + 20 * np.eye(40), gaussian(rng, (9, 40, 1), F8)
    assert_fuses(device, lambda a, b: 2 * (a @ b), a, b, passes="2, since")
    arguments = a[:20, :20], b[:, :20]
    assert_fuses(device, lambda a, b: 2 * ms.solve(a, b), *arguments, passes="2, since a single")


def test_explain_counts_the_bytes(rng):
    text = ms.fuse(affine).explain(np.ones((1000, 2, 3), "f4"), np.ones((3, 2), "f4"), 1.5)
    assert "1,000 members" in text
    assert "interpreter" in text
    assert "24,028 bytes read and 16,000 written" in text


def test_threads_change_no_bits(rng, restore_threads):
    fused, arguments = ms.fuse(chains.stress), chains.deformations(rng, 30_000, F8)
    ms.set_num_threads(1)
    alone = fused(*arguments)
    ms.set_num_threads(3)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        for found in pool.map(lambda f: f(*arguments), [ms.fuse(chains.stress)] * 4):
            assert_same_bits(found, alone)


@pytest.mark.once
def test_ctrl_c_stops_a_long_scan():
    def interrupt(*_):
        raise KeyboardInterrupt

    endless = np.broadcast_to(0.5, 1 << 40)
    previous = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    start = time.monotonic()
    try:
        with pytest.raises(KeyboardInterrupt):
            ms.scan(lambda total, x: (total + x, None), 0.0, endless)
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert time.monotonic() - start < 30


def assign(a):
    a[..., 0, 0] = 1


REFUSED = [
    (lambda a: a[0], ValueError, "batch axis"),
    (lambda a: a.sum(), ValueError, "batch axis"),
    (lambda a: a.T, ValueError, "batch axis"),
    (lambda a: a / len(a), ValueError, "batch axis"),
    (lambda a: a / a.shape[0], ValueError, "batch axis"),
    (lambda a: a * ms.det(a), ValueError, "batch axis"),
    (lambda a: a[..., [0, 1], None, [0, 1]], ValueError, "batch axis"),
    (lambda a: ms.solve(a, a[..., 0]), ValueError, "batch axis"),
    (lambda a: a if a[..., 0, 0] > 0 else -a, TypeError, "`if` on values"),
    (lambda a: a[a > 0], TypeError, "must be a constant"),
    (lambda a: np.linalg.inv(a), TypeError, "Use ms.inv"),
    (lambda a: np.sort(a), TypeError, "sort cannot be fused"),
    (lambda a: a.T, ValueError, r"use \.mT"),
    (lambda a: a.std(-1), AttributeError, "std cannot be fused"),
    (lambda a: np.asarray(a), TypeError, "cannot leave"),
    (lambda a: ms.inv(a, out=a), TypeError, "out= cannot be fused"),
    (lambda a: a @ a[..., :2, :], ValueError, r"\(batch, 3, 3\) and \(batch, 2, 3\)"),
    (lambda a: a + a[..., :2], ValueError, "do not broadcast"),
    (lambda a: ms.inv(a[..., :2]), ValueError, "inv: a has shape .* square"),
    (lambda a: ms.qr(a, mode="thin"), ValueError, "mode must be"),
    (lambda a: a[..., 3], IndexError, "out of range"),
    (
        lambda a: functools.reduce(lambda x, _: x * x, range(10**6), a),
        ValueError,
        "more than 20000",
    ),
]


@pytest.mark.parametrize(("function", "error", "words"), REFUSED)
def test_what_cannot_be_fused_names_its_line(function, error, words):
    with pytest.raises(error, match=f"test_fuse.py:{function.__code__.co_firstlineno}: .*{words}"):
        ms.fuse(function)(np.ones((3, 3, 3)))


def test_misuse():
    a = np.ones((4, 2, 2))
    with pytest.raises(TypeError, match=f"assign, {line_of(assign, '= 1')}: assigning"):
        ms.fuse(assign)(a)
    with pytest.raises(ValueError, match=r"affine: batch axes \(3,\) do not broadcast with \(4,\)"):
        ms.fuse(affine)(a, a[:3], a)
    with pytest.raises(ValueError, match=r"ranks is \(2, 2\), expected one .* of which 3 came"):
        ms.fuse(affine, ranks=(2, 2))(a, a, a)
    with pytest.raises(ValueError, match="a rank is 3"):
        ms.fuse(affine, ranks=(2, 3, 2))
    with pytest.raises(TypeError, match="expected a function"):
        ms.fuse(a)
    with pytest.raises(TypeError, match="run-time value"):
        ms.fuse(lambda a, n: [a for _ in range(n)])(a, 2)
    with pytest.raises(TypeError, match=r"matrix_power: n must be a constant, .*partial"):
        ms.fuse(ms.matrix_power)(a, 2)
    with pytest.raises(TypeError, match="a Ragged cannot be fused"):
        ms.fuse(ms.inv)(ms.Ragged([np.eye(2)]))
    with pytest.raises(MemoryError):
        ms.fuse(affine)(np.broadcast_to(a[0], (1 << 50, 2, 2)), a[0], a[0])
    leaked = []
    ms.fuse(lambda a: leaked.append(a) or a)(a)
    with pytest.raises(TypeError, match="after its fused function had returned"):
        leaked[0] + 1
