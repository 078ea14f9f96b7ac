"""Each function, with the options that select other code: its operands, its call and its judges."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Any

import numpy as np

from matstack._bench.operands import adjoint

from . import errors, failures, functions, kinds, regressions, spanning, spectra
from .libraries import Library, Outcome
from .operands import Kinds, Source
from .precise import Array

Operands = tuple[Array, ...]


@dataclass(frozen=True)
class Operation:
    make: Callable[[Source], Operands]
    compute: Callable[..., Outcome]  # (library, *operands)
    judge: Callable[..., errors.Errors]  # (info, result, *operands)
    # (info, *operands), for a positive status or a result that is not finite.
    judge_failure: Callable[..., Array] | None = None
    _: KW_ONLY
    rectangular: bool = False
    real_only: bool = False
    eliminates: bool = False  # so that its errors are relative to the pivots' growth
    may_be_infinite: bool = False
    kinds: Kinds = field(default_factory=lambda: kinds.KINDS)
    on_request: bool = False  # so that it runs only on the stacks that name it
    most_rows: float = np.inf  # where the reference takes too long beyond that
    # No theorem covers the measure, so it binds only on matrices for which LAPACK meets it.
    where_lapack_can: bool = False


def _call(name: str, *constants: float, **options: Any) -> Callable[..., Outcome]:
    return lambda library, *operands: library(name, *operands, *constants, **options)


def _call_on_first(name: str, count: int = 1) -> Callable[..., Outcome]:
    """The other operands are for the judge."""
    return lambda library, *operands: library(name, *operands[:count])


def _values_of(name: str) -> Callable[..., Outcome]:
    def compute(library: Library, a: Array, *_: Array) -> Outcome:
        (values, _vectors), status = library(name, a)
        return values, status

    return compute


def _lu_solve(library: Library, a: Array, b: Array, of_adjoint: bool = False) -> Outcome:
    factors, _ = library("lu_factor", adjoint(a) if of_adjoint else a)
    return library("lu_solve", *factors, b, adjoint=of_adjoint)


def _cholesky_solve(library: Library, a: Array, b: Array) -> Outcome:
    factor, earlier = library("cholesky", a)
    x, status = library("cholesky_solve", factor, b)
    return x, np.where(earlier == 0, status, earlier)


def _solve_from_the_right(library: Library, a: Array, b: Array) -> Outcome:
    x, status = library("solve_triangular", a.mT, b.mT, upper=False, left=False)
    return x.mT, status


def _matrix_rank(library: Library, a: Array) -> Outcome:
    # The default cut is so near to zero that any rank below it would pass.
    return library("matrix_rank", a, rtol=float(np.finfo(a.dtype).eps) ** 0.5)


def _solve_tridiagonal(library: Library, a: Array, b: Array) -> Outcome:
    return library("solve_tridiagonal", *(a.diagonal(k, 1, 2) for k in (-1, 0, 1)), b)


def _solve_banded(library: Library, a: Array, b: Array) -> Outcome:
    """For two diagonals below the main one, and one above."""
    columns = np.arange(a.shape[-1])
    rows = np.clip(columns + np.arange(-1, 3)[:, None], 0, columns[-1])
    return library("solve_banded", a[:, rows, columns], b, below=2, above=1)


def _clear(source: Source) -> Operands:
    return (source.clear_of_the_axis(),)


def _matrix(source: Source) -> Operands:
    return (source.general(),)


def _system(source: Source) -> Operands:
    return source.with_sides(source.general())


def _positive_system(source: Source) -> Operands:
    return source.with_sides(source.positive())


def _factors(source: Source) -> Operands:
    return source.general(), source.factor(int(source.draw.rng.choice([1, source.draw.order])))


def _adjoint_system(source: Source) -> Operands:
    return source.with_sides(adjoint(source.with_room_to_grow()))


_lu = partial(Operation, eliminates=True)
_any_shape = partial(Operation, rectangular=True)
_hard = partial(Operation, most_rows=40)
_made = partial(Operation, Source.as_made)
_own_size = partial(
    _made, judge=spectra.own_size, kinds=spectra.KINDS, most_rows=100, where_lapack_can=True
)
_singular = partial(_made, judge=spectra.exact_zero, kinds=spectra.SINGULAR_KINDS, on_request=True)
_entries = partial(_made, kinds=spanning.ENTRY_KINDS)
_lines = partial(_made, kinds=spanning.LINE_KINDS, most_rows=200)

OPERATIONS = {
    "matmul": _any_shape(_factors, _call("matmul"), errors.matmul),
    "matrix_power(3)": Operation(lambda s: (s.general(3),), _call("matrix_power", 3), errors.cube),
    "solve": _lu(_system, _call("solve"), errors.solve, failures.singular),
    "solve(pivot=False)": Operation(
        lambda s: s.with_sides(s.dominant()),
        _call("solve", pivot=False),
        errors.solve,
        failures.singular,
    ),
    "solve(positive_definite)": Operation(
        _positive_system, _call("solve", positive_definite=True), errors.solve, failures.indefinite
    ),
    "inv": _lu(_matrix, _call("inv"), errors.inv, failures.singular),
    "det": _lu(
        lambda s: (s.general(s.draw.order),), _call("det"), errors.det, may_be_infinite=True
    ),
    "slogdet": _lu(_matrix, _call("slogdet"), errors.slogdet, may_be_infinite=True),
    "lu_factor": _lu(
        lambda s: (s.with_room_to_grow(),),
        _call("lu_factor"),
        errors.lu_factor,
        failures.zero_pivot,
        rectangular=True,
    ),
    "lu_solve": _lu(
        lambda s: s.with_sides(s.with_room_to_grow()),
        _lu_solve,
        errors.solve_by_factors,
        partial(failures.singular, factored=True),
    ),
    "lu_solve(adjoint)": _lu(
        _adjoint_system,
        partial(_lu_solve, of_adjoint=True),
        errors.solve_by_factors,
        lambda info, a, b: failures.singular(info, adjoint(a), b, factored=True),
    ),
    "solve_triangular": Operation(
        lambda s: s.with_sides(s.triangular(upper=False)),
        _call("solve_triangular", upper=False),
        errors.solve,
        failures.singular,
    ),
    "solve_triangular(left=False)": Operation(
        lambda s: s.with_sides(s.triangular(upper=True)),
        _solve_from_the_right,
        errors.solve,
        failures.singular,
    ),
    "inv_triangular": Operation(
        lambda s: (s.triangular(upper=True),),
        _call("inv_triangular", upper=True),
        errors.inv,
        failures.singular,
    ),
    "cholesky": Operation(
        lambda s: (s.positive(),), _call("cholesky"), errors.cholesky, failures.indefinite
    ),
    "cholesky_solve": Operation(
        _positive_system, _cholesky_solve, errors.solve, failures.indefinite
    ),
    "qr": _any_shape(_matrix, _call("qr"), errors.qr),
    "qr(complete)": _any_shape(_matrix, _call("qr", mode="complete"), errors.qr),
    "qr(r)": _any_shape(_matrix, _call("qr", mode="r"), errors.r_alone),
    "lstsq": _any_shape(_system, _call("lstsq"), errors.lstsq, failures.overflow),
    "lstsq(full_rank)": _any_shape(
        _system,
        _call("lstsq", full_rank=True),
        partial(errors.lstsq, full_rank=True),
        failures.singular,
    ),
    "svd": _any_shape(_matrix, _call("svd"), errors.svd),
    "svd(thin)": _any_shape(_matrix, _call("svd", full_matrices=False), errors.svd),
    "svdvals": _any_shape(_matrix, _call("svdvals"), errors.svdvals),
    "pinv": _any_shape(_matrix, _call("pinv"), errors.pinv, failures.overflow),
    "matrix_rank": _any_shape(_matrix, _matrix_rank, errors.matrix_rank),
    "cond": _any_shape(_matrix, _call("cond"), errors.cond, may_be_infinite=True),
    "polar": _any_shape(_matrix, _call("polar"), errors.polar),
    "polar(rotation)": Operation(
        _matrix, _call("polar", rotation=True), partial(errors.polar, rotation=True), real_only=True
    ),
    "eigh": Operation(lambda s: (s.hermitian(),), _call("eigh"), errors.eigh),
    "eigh(a, b)": Operation(
        lambda s: (s.hermitian(), s.metric()), _call("eigh"), errors.generalised_eigh
    ),
    "eigvalsh": Operation(lambda s: (s.hermitian(),), _call("eigvalsh"), errors.eigvalsh),
    "eig": Operation(_matrix, _call("eig"), errors.eig),
    "eigvals": Operation(_matrix, _call("eigvals"), errors.eigvals),
    "schur": Operation(_matrix, _call("schur"), functions.schur),
    "solve_sylvester": Operation(
        lambda s: (*_clear(s), *_clear(s), s.general()),
        _call("solve_sylvester"),
        functions.sylvester,
    ),
    "expm": Operation(lambda s: (s.modest(),), _call("expm"), functions.expm),
    "expm(hermitian)": Operation(
        lambda s: (s.modest(hermitian=True),), _call("expm", hermitian=True), functions.expm
    ),
    "logm": Operation(_clear, _call("logm"), functions.logm),
    "sqrtm": Operation(_clear, _call("sqrtm"), functions.sqrtm),
    "sqrtm(hermitian)": Operation(
        lambda s: (s.semidefinite(),), _call("sqrtm", hermitian=True), functions.sqrtm
    ),
    "fractional_matrix_power": Operation(
        _clear, _call("fractional_matrix_power", functions.POWER), functions.power
    ),
    "expm(hard)": _hard(lambda s: (s.large_exponent(),), _call("expm"), functions.conditioned_expm),
    "logm(hard)": _hard(
        lambda s: (s.round_zero(),),
        _call("logm"),
        functions.conditioned_logm,
        failures.on_the_axis,
    ),
    "sqrtm(hard)": _hard(
        lambda s: (s.near_the_axis(),), _call("sqrtm"), functions.sqrtm, failures.on_the_axis
    ),
    "fractional_matrix_power(hard)": _hard(
        lambda s: (s.round_zero(),),
        _call("fractional_matrix_power", functions.POWER),
        partial(functions.power, rounded=True),
        failures.on_the_axis,
    ),
    "qr_pivoted": _any_shape(_matrix, _call("qr_pivoted"), functions.qr_pivoted),
    "cholesky_pivoted": Operation(
        lambda s: (s.semidefinite(),), _call("cholesky_pivoted"), functions.cholesky_pivoted
    ),
    "cholesky_update": Operation(
        Source.factor_and_columns, _call("cholesky_update"), functions.cholesky_update
    ),
    "solve_tridiagonal": Operation(
        lambda s: s.with_sides(s.banded(1, 1)), _solve_tridiagonal, errors.solve, failures.singular
    ),
    "solve_banded": Operation(
        lambda s: s.with_sides(s.banded(2, 1)), _solve_banded, errors.solve, failures.singular
    ),
    "matrix_norm": _any_shape(_matrix, _call("matrix_norm"), functions.frobenius_norm),
    "eig(known)": _own_size(_values_of("eig")),
    "eigvals(known)": _own_size(_call_on_first("eigvals")),
    "eigh(singular)": _singular(_values_of("eigh")),
    "eigvalsh(singular)": _singular(_call("eigvalsh")),
    "eig(sparse)": _entries(_call("eig"), errors.eig),
    "eigvals(sparse)": _entries(_call("eigvals"), errors.eigvals),
    "svd(sparse)": _entries(_call("svd"), errors.svd),
    "inv(sparse)": _entries(_call("inv"), errors.inv, failures.singular),
    "solve(spanning)": _lines(_call_on_first("solve", 2), spanning.solve, spanning.singular),
    "inv(spanning)": _lines(_call_on_first("inv"), spanning.inv, spanning.singular),
    "det(spanning)": _lines(_call_on_first("det"), spanning.det, may_be_infinite=True),
    "slogdet(spanning)": _lines(_call_on_first("slogdet"), spanning.slogdet, may_be_infinite=True),
    "lstsq(long)": _made(
        _call_on_first("lstsq", 2),
        regressions.lstsq,
        kinds=regressions.KINDS,
        rectangular=True,
        on_request=True,
    ),
}
