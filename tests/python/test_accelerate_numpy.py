"""NumPy under `accelerate()`, against NumPy alone."""

import inspect
import itertools

import numpy as np
import pytest

import matstack as ms
from support.checks import assert_same_bits
from support.matrices import gaussian

pytestmark = pytest.mark.once

LA = np.linalg
# Enough for several chunks.
COUNT = 4000


def both(call):
    """The accelerated outcome, the plain one, and the report. An error is an outcome too."""

    def outcome():
        try:
            return call()
        except (ArithmeticError, TypeError, ValueError) as error:
            return type(error), str(error), error.__context__

    with ms.accelerate() as report:
        accelerated = outcome()
    return accelerated, outcome(), report


def parts(result):
    return result if isinstance(result, tuple) else (result,)


@pytest.mark.parametrize(
    "name",
    ["cholesky", "eigh", "eigvals", "eigvalsh", "inv", "matmul", "qr", "solve", "svd", "svdvals"],
)
def test_results_are_matstacks_own(rng, name):
    a = gaussian(rng, (99, 5, 5), np.complex128)
    operands = (a @ a.mT.conj(), a)[: 1 + (name in ("solve", "matmul"))]
    result, plain, report = both(lambda: getattr(LA, name)(*operands))
    assert (report.taken.total(), report.declined) == (1, {})
    assert type(result) is type(plain)
    assert_same_bits(result, getattr(ms, name)(*operands))


CALLS = {
    "det": lambda a, b: LA.det(a),
    "slogdet": lambda a, b: LA.slogdet(1e30 * a),
    "inv": lambda a, b: LA.inv(a.mT),
    "solve": LA.solve,
    "solve_vector": lambda a, b: LA.solve(a, b[0, :, 0]),
    "solve_shared": lambda a, b: LA.solve(a[0], b[::-1]),
    "cholesky": lambda a, b: LA.cholesky(a @ a.mT.conj(), upper=True),
    "pinv": lambda a, b: LA.pinv(b),
    "pinv_cut": lambda a, b: LA.pinv(np.concatenate([b, b], -1), rtol=1e-4),
    "qr": lambda a, b: abs(LA.qr(b, mode="r")),
    "product": lambda a, b: a.mT @ b,
    "product_in_place": lambda a, b: np.matmul(c := a.copy(), a, out=c),
    "product_with_vector": lambda a, b: b[0, :, 0] @ a,
    "product_of_two_axes": lambda a, b: a[:2, None] @ b,
}


@pytest.mark.parametrize("n", [3, 9])
@pytest.mark.parametrize("case", CALLS)
def test_stacks_are_taken_and_agree(rng, dtype, case, n):
    a = gaussian(rng, (COUNT, n, n), dtype) + 3 * n * np.eye(n, dtype=dtype)
    b = gaussian(rng, (COUNT, n, 2), dtype)
    result, plain, report = both(lambda: CALLS[case](a, b))
    assert report.taken
    assert not report.declined
    for ours, theirs in zip(parts(result), parts(plain), strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        tolerance = 1000 * np.finfo(dtype).eps * abs(theirs).max()
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance)


def test_single_precision_is_still_computed_in_double(rng):
    a = gaussian(rng, (99, 5, 5), np.float32)
    with ms.accelerate():
        assert_same_bits(LA.inv(a), ms.inv(a.astype(float)).astype(np.float32))


def test_seeded_draws_do_not_change():
    def draw():
        generator = np.random.default_rng(0)
        return [generator.multivariate_normal(np.zeros(n), np.eye(n) + 1) for n in (2, 20, 100)]

    found, plain, _ = both(draw)
    assert all(map(np.array_equal, found, plain))


@pytest.mark.parametrize("kind", [float, complex])
def test_an_eigenvector_has_lapacks_phase(rng, kind):
    a = gaussian(rng, (99, 5, 5), np.dtype(kind))
    (values, vectors), _, report = both(lambda: LA.eig(a))
    assert report.taken
    assert not np.take_along_axis(vectors, abs(vectors).argmax(-2)[:, None], -2).imag.any()
    np.testing.assert_allclose(a @ vectors, vectors * values[:, None], atol=1e-12)


def nearly_singular(rng, n):
    """Whether elimination meets an exact zero in these is luck of rounding."""
    if n == 2:
        return [np.outer(rng.random(2), [1, 1]) for _ in range(30)]
    factors = rng.integers(-9, 9, (30, 2, n, n - 1)).astype(float)
    return [np.arange(1.0, n * n + 1).reshape(n, n), *(factors[:, 0] @ factors[:, 1].mT)]


@pytest.mark.parametrize("n", [2, 3, 6])
@pytest.mark.parametrize("name", ["inv", "solve", "det", "slogdet", "cholesky"])
def test_a_nearly_singular_member_gets_numpys_own_answer(rng, name, n):
    a = np.tile(np.eye(n) + 1, (200, 1, 1))
    for member in nearly_singular(rng, n):
        a[77] = member @ member.T if name == "cholesky" else member
        # The system is consistent, so its solution does not betray it.
        operands = (a, a.sum(-1, keepdims=True)) if name == "solve" else (a,)
        found, plain, report = both(lambda: getattr(LA, name)(*operands))  # noqa: B023
        assert "taken, but for 1 of" in str(report)
        if parts(plain)[0] is LA.LinAlgError:
            assert found == plain
        else:
            for ours, theirs in zip(parts(found), parts(plain), strict=True):
                assert np.array_equal(ours[77], theirs[77])


def test_a_tiny_singular_value_is_not_rounded_to_zero():
    a = np.tile(np.eye(4), (99, 1, 1))
    a[7] = np.triu(np.full((4, 4), 3e4), 1) + np.diag([0.32346, 0.30089, 0.3221, 0.30744])
    found, plain, report = both(lambda: LA.cond(a))
    assert report.taken
    assert found[7] == plain[7] < np.inf


def test_bad_members_do_not_cost_the_stack(rng):
    a = gaussian(rng, (COUNT, 4, 4), np.float64)
    bad = [0, 1, 2, 1500, COUNT - 1]
    a[bad] *= np.array([0, np.nan, np.inf, 1e200, 1e-200])[:, None, None]
    with np.errstate(all="ignore"):
        found, plain, report = both(lambda: LA.det(a))
    assert "taken, but for 5 of" in str(report)
    np.testing.assert_array_equal(found[bad], plain[bad])
    np.testing.assert_allclose(found, plain, rtol=1e-9)


def spoilt(member):
    a = np.tile(np.eye(2) + 1, (COUNT, 1, 1))
    a[COUNT // 2] = member
    return a


ERRORS = {
    "singular": lambda: LA.inv(spoilt(0)),
    "all_singular": lambda: LA.inv(0 * spoilt(0)),
    "indefinite": lambda: LA.cholesky(spoilt(-np.eye(2))),
    "nan": lambda: LA.svd(spoilt(np.nan)),
    "nan_pinv": lambda: LA.pinv(spoilt(np.nan)),
    "objects": lambda: LA.pinv(spoilt(1).astype(object)),
    "two_tolerances": lambda: LA.pinv(spoilt(1), 0.1, rtol=0.1),
    "mode": lambda: LA.qr(spoilt(1), "thin"),
    "overflow": lambda: LA.det(spoilt(1e200 * np.eye(2))),
    "underflow": lambda: LA.det(spoilt(1e-200 * np.eye(2))),
    "product_overflow": lambda: spoilt(1e200) @ spoilt(1e200),
    "product_underflow": lambda: spoilt(1e-200) @ spoilt(1e-200),
    "product_invalid": lambda: spoilt(np.inf) @ spoilt(0),
    "einsum_mismatch": lambda: np.einsum("bij,bjk->bik", spoilt(1), spoilt(1)[:7]),
}


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("case", ERRORS)
@pytest.mark.usefixtures("restore_threads")
def test_errors_are_numpys_own(case, threads):
    ms.set_num_threads(threads)
    with np.errstate(all="raise"):
        found, plain, report = both(ERRORS[case])
    assert report.taken or report.declined
    assert issubclass(plain[0], Exception)
    assert found == plain


def test_idle_lanes_raise_no_warning(rng):
    a = gaussian(rng, (1001, 3, 3), np.float64)
    infinite = np.full_like(a, np.inf)
    with np.errstate(all="raise"), ms.accelerate() as report:
        assert np.isposinf(infinite @ abs(a)).all()
        assert np.isnan(a @ np.full_like(a, np.nan)).all()
        assert np.isfinite([LA.det(a), *LA.slogdet(a)]).all()
    assert report.taken.total() >= 2


def test_subclasses_and_signatures_stay(rng):
    class Marked(np.ndarray):
        pass

    a, signature = gaussian(rng, (500, 3, 3), np.float64).view(Marked), inspect.signature(LA.pinv)
    with ms.accelerate():
        assert {type(x) for x in (a @ a, LA.inv(a), LA.pinv(a), LA.qr(a).Q)} == {Marked}
        assert inspect.signature(LA.pinv) == signature


def test_a_warning_still_names_the_callers_line():
    def where():
        with pytest.warns(DeprecationWarning, match="full") as caught:
            LA.qr(spoilt(1), mode="full")
        return caught[0].filename, caught[0].lineno

    found, plain, _ = both(where)
    assert found == plain


@pytest.mark.parametrize(
    ("subscripts", "first", "second"),
    [
        ("...ij,...jk->...ik", (50, 40, 3, 4), (40, 4, 5)),
        ("...ij,...j", (2000, 7, 5), (2000, 5)),
        ("bji, bkj -> kbi", (2000, 4, 3), (2000, 5, 4)),
        ("bij,jk", (2000, 3, 4), (4, 5)),
        ("abij,bjk->abki", (50, 40, 3, 4), (1, 4, 5)),
    ],
)
def test_einsums_that_are_products_are_taken(rng, dtype, subscripts, first, second):
    a, b = gaussian(rng, first, dtype), gaussian(rng, second, dtype)
    found, plain, report = both(lambda: np.einsum(subscripts, a, b))
    assert report.taken == {"numpy.einsum": 1}
    np.testing.assert_allclose(found, plain, atol=100 * np.finfo(dtype).eps, strict=True)
    assert found.strides == plain.strides


def test_every_short_einsum_agrees(rng):
    extents = {"i": 2, "j": 3, "k": 4, ".": 5}
    terms = ["".join(x) for n in range(4) for x in itertools.permutations(extents, n)] + [
        "ii",
        "jij",
    ]
    arrays = {x: rng.standard_normal([extents[label] for label in x]) for x in terms}
    results = ["", "->", "->i", "->ki", "->.", "->.ik", "->k.", "->ii"]

    def outcomes():
        for a, b, result in itertools.product(terms, terms, results):
            try:
                yield np.einsum(f"{a},{b}{result}".replace(".", "..."), arrays[a], arrays[b])
            except ValueError as error:
                yield str(error)

    with ms.accelerate(everything=True) as report:
        found = list(outcomes())
    assert report.taken["numpy.einsum"] > 1000
    for ours, theirs in zip(found, outcomes(), strict=True):
        assert (type(ours), np.shape(ours)) == (type(theirs), np.shape(theirs))
        assert ours == theirs if isinstance(ours, str) else abs(ours - theirs).max() < 1e-13
