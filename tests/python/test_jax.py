"""JAX arrays, through XLA's foreign function interface."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import matstack as ms
from operations import FUNCTIONS, OPERATIONS
from support.devices import map_arrays
from support.matrices import DTYPES, gaussian, rep
from support.processes import run_python
from support.smooth import DOUBLES, cases, central_difference
from support.versions import enable_x64

pytestmark = pytest.mark.once


@pytest.fixture
def put(jax):
    return lambda value: map_arrays(jax.numpy.asarray, value)


@pytest.fixture
def get(jax):
    def to_numpy(array):
        assert array.devices() == {jax.config.jax_default_device}
        return np.asarray(array)

    return lambda value: map_arrays(to_numpy, value)


@pytest.mark.parametrize("op", OPERATIONS, ids=str)
def test_every_operation_under_jit(jax, get, rng, op):
    sizes = [
        (DTYPES[0], (0,), 3),
        (DTYPES[1], (2,), 140),
        (DTYPES[2], (2, 3), 5),
        (DTYPES[3], (), 9),
    ]
    calls = [op.operands(rng, *size) for size in sizes if op.takes(size[0])]
    results = jax.jit(lambda calls: [op(*operands) for operands in calls])(calls)
    for result, operands in zip(results, calls, strict=True):
        op.verify(get(result), operands)


@pytest.mark.parametrize("op", FUNCTIONS, ids=str)
def test_every_function_eagerly_and_under_vmap(jax, put, get, rng, op):
    operands = op.operands(rng, np.complex128, (2, 5), 3)
    for function in (op, jax.vmap(op, 1, 1)):
        op.verify(get(function(*put(operands))), operands)


@pytest.mark.parametrize("in_axes", [(0, None), (None, 0), (0, 0)])
@pytest.mark.parametrize("shapes", [((3, 3), (3,)), ((3, 3, 3), (3,)), ((3, 3), (3, 3, 1))])
def test_vmap_sees_each_call_in_its_own_shapes(jax, put, rng, in_axes, shapes):
    pairs = [
        (gaussian(rng, shape if axis is None else (3, *shape), float), axis)
        for shape, axis in zip(shapes, in_axes, strict=True)
    ]
    expected = [ms.solve(*(x if axis is None else x[i] for x, axis in pairs)) for i in range(3)]
    found = jax.vmap(ms.solve, in_axes)(*(put(x) for x, _ in pairs))
    assert_allclose(found, np.stack(expected), strict=True)


@pytest.mark.parametrize(
    "case",
    [*cases(DOUBLES[:1], [(3, 3)], FUNCTIONS), *cases(DOUBLES[1:], [(3, 3), (4, 2)])],
    ids=str,
)
@pytest.mark.exhaustive
def test_both_modes(jax, rng, case):
    function, point = case.problem(rng, np.asarray)
    direction = tuple(gaussian(rng, x.shape, x.dtype) for x in point)
    changes = central_difference(function, point, direction)
    weights = tuple(gaussian(rng, x.shape, x.dtype) for x in changes)

    @jax.jit
    def differentiate(point):
        return jax.jvp(function, point, direction)[1], jax.vjp(function, *point)[1](weights)

    def pairing(left, right):
        return sum((x * y).real.sum() for x, y in zip(left, right, strict=True))

    tangents, cotangents = map_arrays(np.asarray, differentiate(point))
    for tangent, change in zip(tangents, changes, strict=True):
        assert_allclose(tangent, change, rtol=1e-5, atol=1e-6)
    assert pairing(cotangents, direction) == pytest.approx(pairing(weights, tangents), rel=1e-9)


@pytest.mark.parametrize(
    "case",
    [
        case
        for case in cases(DOUBLES[:1], [(2, 2)], FUNCTIONS)
        if str(case.op) in ("solve", "det", "polar", "eigvalsh")
    ],
    ids=str,
)
def test_every_nesting_of_the_two_modes(jax, rng, case):
    function, (a, *others) = case.problem(rng, np.asarray, batch=())

    def loss(a):
        return sum((x**3).sum() for x in function(a, *others))

    modes = (jax.jacfwd, jax.jacrev)
    hessians = jax.jit(lambda a: [outer(inner(loss))(a) for outer in modes for inner in modes])(a)
    direction, gradient = gaussian(rng, a.shape, float), jax.jit(jax.grad(loss))
    (expected,) = central_difference(lambda a: [gradient(a)], [a], [direction])
    for hessian in hessians:
        assert_allclose(np.tensordot(hessian, direction), expected, rtol=1e-5, atol=1e-6)


def test_gradients_eagerly_and_through_vmap_scan_and_remat(jax, put, rng):
    def loss(a):
        return ms.slogdet(a).logabsdet.sum() + ms.svdvals(a).sum()

    a = put(gaussian(rng, (4, 3, 3), float))
    for gradient in (
        jax.grad(loss),
        jax.vmap(jax.grad(loss)),
        jax.grad(lambda a: jax.vmap(loss)(a).sum()),
        jax.grad(lambda a: jax.lax.map(loss, a).sum()),
        jax.grad(jax.checkpoint(loss)),
    ):
        assert_allclose(gradient(a), ms.inv(a).mT + ms.polar(a).U)


def test_strict_promotion_does_not_reach_the_formulas(jax, put):
    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        found = jax.grad(lambda a: ms.det(a).real + ms.eigvalsh(a)[0])(put(np.diag([2, 3 + 0j])))
    assert_allclose(found, np.diag([4, 2]))


def test_linear_maps_can_be_transposed(jax, put, rng):
    a, b = put((gaussian(rng, (3, 3), complex), gaussian(rng, (3,), complex)))
    for function in (ms.matmul, ms.solve):
        (found,) = jax.linear_transpose(lambda x, function=function: function(a, x), b)(b)
        assert_allclose(found, function(a.T, b))
    with pytest.raises(TypeError, match="inv is not linear"):
        jax.linear_transpose(ms.inv, a)(a)


def test_no_host_callback(jax):
    text = jax.jit(jax.grad(lambda a: ms.polar(a).U.sum())).lower(np.eye(3)).as_text()
    targets = {
        line.split("@")[1].split("(")[0] for line in text.splitlines() if "custom_call" in line
    }
    assert targets == {"matstack"}


def test_failures_raise_eagerly_and_are_nan_under_tracing(jax, put):
    a = put(np.array([2.0, 0]).reshape(2, 1, 1))
    with pytest.raises(ms.LinAlgError, match=r"inv: 1 of 2 .* \(1,\), is singular") as failure:
        ms.inv(a)
    assert isinstance(failure.value.status, jax.Array)
    for invert in (jax.jit(ms.inv), jax.vmap(ms.inv), jax.jit(lambda _: ms.inv(a))):
        assert_array_equal(invert(a).ravel(), [0.5, np.nan])
    assert_array_equal(jax.grad(lambda a: ms.inv(a).sum())(a).ravel(), [-0.25, np.nan])
    assert jax.jit(ms.with_status.inv)(a)[1].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a: ms.inv(a[:1]), ValueError, r"inv: a has shape \(1, 2\), expected square"),
        (lambda a: ms.solve(a, a[0, :1]), ValueError, r"solve: b has shape \(1,\)"),
        (lambda a: ms.inv(a, out=a), TypeError, "inv: out: JAX arrays cannot be written to"),
        (lambda a: ms.qr(a, mode="thin"), ValueError, "qr: mode must be"),
        (lambda a: ms.cholesky(a, upper=[1]), TypeError, "cholesky: upper must be True or False"),
        (lambda a: ms.matrix_power(a, 1.5), TypeError, "matrix_power: n must be an integer"),
        (lambda a: ms.matrix_power(a, a[0, 0]), TypeError, "matrix_power: n must be an integer"),
        (lambda a: ms.matmul(a, "a"), TypeError, "matmul: b: expected a JAX array"),
        (lambda a: ms.lu_solve(a, a[0], a), TypeError, "lu_solve: pivots: expected integers"),
        (lambda a: ms.interleaved.inv(a[:, :1]), ValueError, "inv: a: expected a last axis of 2"),
    ],
)
def test_misuse_is_refused_while_tracing(jax, call, error, message):
    with pytest.raises(error, match=message):
        jax.eval_shape(call, np.eye(2))


def test_promotion(jax):
    def result_type(*dtypes):
        return jax.eval_shape(ms.matmul, *(jax.ShapeDtypeStruct((2, 2), t) for t in dtypes)).dtype

    assert result_type("bfloat16", "float16") == np.float32
    assert result_type("float64", "complex64") == np.complex128
    assert result_type("int32", "bool") == np.float64
    with enable_x64(jax, False):
        assert ms.solve(2 * jax.numpy.eye(2, dtype=int), [1, 2]).tolist() == [0.5, 1]


def test_planes_pairs_and_tolerances(jax, put, rng):
    a = gaussian(rng, (4, 3, 3, 2), float)
    assert_allclose(jax.jit(ms.interleaved.inv)(a), ms.interleaved.inv(a))
    planes = (a[..., 0], a[..., 1])
    assert_allclose(ms.planar.inv(put(planes)), ms.planar.inv(planes))
    ranks = jax.vmap(lambda rtol: ms.matrix_rank(np.diag([4.0, 2, 1]), rtol=rtol))
    assert ranks(put(np.array([0.1, 0.3, 0.6]))).tolist() == [3, 2, 1]


def test_subnormal_numbers_are_not_flushed(put):
    assert_array_equal(ms.svdvals(put(rep(np.diag([3e-310, 1e-310]), 4))), [[3e-310, 1e-310]] * 4)


def test_an_exported_function_takes_any_batch(jax, rng):
    from jax import export

    stack = jax.ShapeDtypeStruct(export.symbolic_shape("count, 3, 3"), float)
    ours = [export.DisabledSafetyCheck.custom_call("matstack")]
    exported = export.export(jax.jit(ms.inv), disabled_checks=ours)(stack)
    a = gaussian(rng, (5, 3, 3), float)
    assert_allclose(exported.call(a), ms.inv(a))


@pytest.mark.parametrize("axis_type", ["Auto", "Explicit"])
def test_gradients_over_several_devices(axis_type):
    pytest.importorskip("jax")
    code = f"""
        import jax

        def solve(a, b):
            return ms.solve(a, b) * ms.det(a)[:, None, None] + ms.qr(a, mode="r")

        def gradients(function, a):
            found = jax.jit(jax.grad(lambda a, b: function(a, b).sum(), (0, 1)))(a, np.ones((3, 1)))
            return np.concatenate([np.ravel(x) for x in found])

        a = np.random.default_rng(0).standard_normal((4, 3, 3)) + 4 * np.eye(3)
        expected = gradients(solve, a)
        mesh = jax.make_mesh((2,), ("stack",), axis_types=(jax.sharding.AxisType.{axis_type},))
        jax.sharding.set_mesh(mesh)
        split, whole = jax.sharding.PartitionSpec("stack"), jax.sharding.PartitionSpec()
        for function in (solve, jax.shard_map(solve, in_specs=(split, whole), out_specs=split)):
            print(np.allclose(gradients(function, jax.device_put(a, split)), expected, atol=1e-4))
    """
    assert run_python(code, JAX_PLATFORMS="cpu", JAX_NUM_CPU_DEVICES="2") == "True\nTrue"
