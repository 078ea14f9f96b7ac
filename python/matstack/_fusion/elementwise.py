"""The Array API's elementwise functions on traced values. Many are made of a few maps."""

import functools
import math
from collections.abc import Callable
from typing import Any, Final

import numpy as np

from matstack._fusion.values import (
    BOOL,
    aligned,
    cast,
    common_type,
    constant,
    floating_type,
    lift,
    like,
    real_type,
    record,
)
from matstack._types import Array, DType

# NumPy's names for the maps that it calls otherwise. CuPy and JAX have those too.
NUMPY_NAMES: Final = {
    **{name: "arc" + name[1:] for name in ("asin", "acos", "atan", "atan2")},
    **{name: "arc" + name[1:] for name in ("asinh", "acosh", "atanh")},
    "pow": "power",
}
# These take a real number beside a complex one as it is.
_MIXED: Final = ("add", "subtract", "multiply", "divide")
_COMPARISONS: Final = ("equal", "not_equal", "less", "less_equal")
_EXACT: Final = (
    *("add", "subtract", "multiply", "negative", "abs", "maximum", "minimum", "fmod"),
    *_COMPARISONS,
)
_FOR_COMPLEX: Final = (
    *(*_MIXED, "negative", "abs", "sqrt", "exp", "log", "round", "equal", "not_equal"),
    *("real", "imag", "conj"),
)
# A whole power up to this is made of products.
_MOST_MULTIPLIED: Final = 64

FUNCTIONS: Final[dict[str, Callable[..., Array]]] = {}


def _public(function: Callable[..., Array]) -> Callable[..., Array]:
    @functools.wraps(function)
    def on_traced(*arguments: Array) -> Array:
        return function(*map(lift, arguments))

    FUNCTIONS[function.__name__.removesuffix("_")] = on_traced
    return on_traced


def _map(name: str, arguments: list[Array], dtype: DType) -> Array:
    arguments, core = aligned(name, arguments)
    result = record("map", arguments, (name,), core, dtype)
    if name == "complex" or not all(x.is_constant for x in arguments):
        return result
    folded = getattr(np, NUMPY_NAMES.get(name, name))(*(x.entry.constant() for x in arguments))
    return like(constant(np.asarray(folded, dtype)), result.sources, result.is_weak)


def primitive(name: str, *given: Array) -> Array:
    arguments = [lift(x) for x in given]
    dtype = common_type(arguments)
    if name not in _EXACT:
        dtype = floating_type(dtype)
    if dtype.kind == "c" and name not in _FOR_COMPLEX:
        raise TypeError(f"{name} of complex numbers cannot be fused")
    if dtype == BOOL and name in ("subtract", "negative"):
        raise TypeError(f"{name} does not take truth values")
    if dtype == BOOL and name in ("add", "multiply"):
        name = "maximum" if name == "add" else "minimum"
    stays_real = name in _MIXED
    arguments = [
        cast(x, real_type(dtype) if stays_real and x.type.kind != "c" else dtype) for x in arguments
    ]
    if name in _COMPARISONS:
        dtype = BOOL
    return _map(name, arguments, real_type(dtype) if name in ("abs", "real", "imag") else dtype)


for _name in (
    *(*_EXACT, "divide", "sqrt", "exp", "log", "copysign", "hypot", "nextafter"),
    *("asin", "acos", "atan", "atan2", "asinh", "acosh", "atanh"),
):
    FUNCTIONS[_name] = functools.partial(primitive, _name)


def _rounding(name: str, x: Array) -> Array:
    x = lift(x)
    return primitive(name, x) if x.type.kind in "fc" else x


for _name in ("floor", "ceil", "trunc", "round"):
    FUNCTIONS[_name] = functools.partial(_rounding, _name)


def _is_complex(x: Array) -> bool:
    return bool(x.type.kind == "c")


def truth(x: Array) -> Array:
    return x if x.type == BOOL else x != 0


@_public
def where(condition: Array, yes: Array, no: Array) -> Array:
    dtype = common_type([yes, no])
    return _map("where", [truth(condition), cast(yes, dtype), cast(no, dtype)], dtype)


@_public
def complex_(re: Array, im: Array) -> Array:
    dtype = real_type(floating_type(common_type([re, im])))
    return _map("complex", [cast(re, dtype), cast(im, dtype)], np.promote_types(dtype, "c8"))


@_public
def real(x: Array) -> Array:
    return primitive("real", x) if _is_complex(x) else x


@_public
def imag(x: Array) -> Array:
    return primitive("imag", x) if _is_complex(x) else constant(np.zeros(x.core, x.type), x.sources)


@_public
def conj(x: Array) -> Array:
    return primitive("conj", x) if _is_complex(x) else x


@_public
def angle(x: Array) -> Array:
    return primitive("atan2", imag(x), real(x))


@_public
def positive(x: Array) -> Array:
    return x


@_public
def square(x: Array) -> Array:
    return x * x


@_public
def reciprocal(x: Array) -> Array:
    return 1 / x


@_public
def rsqrt(x: Array) -> Array:
    return 1 / primitive("sqrt", x)


@_public
def sigmoid(x: Array) -> Array:
    small = primitive("exp", where(x < 0, x, -x))
    return where(x < 0, small, 1) / (1 + small)


@_public
def pow_(x: Array, y: Array) -> Array:
    dtype = common_type([x, y])
    exponent = y.entry.constant().item() if y.is_constant and not y.core else None
    if exponent == 0.5:
        return primitive("sqrt", cast(x, dtype))
    is_whole = isinstance(exponent, (int, float)) and float(exponent).is_integer()
    # Products lose an ulp each, and a reciprocal of one might leave the range.
    most = 4 if dtype.kind == "f" else _MOST_MULTIPLIED
    least = {"c": -most, "f": -1}.get(dtype.kind, 0)
    if exponent is not None and is_whole and least <= exponent <= most:
        factor = 1 / cast(x, dtype) if exponent < 0 else cast(x, dtype)
        if exponent == 0:
            return constant(np.ones(x.core, dtype), x.sources)
        power = factor
        for bit in bin(abs(int(exponent)))[3:]:
            power = power * power * factor if bit == "1" else power * power
        return power
    if dtype.kind == "c":
        general = primitive("exp", y * primitive("log", cast(x, dtype)))
        return where(y == 0, 1, where((x == 0) & (real(y) > 0), 0, general))
    return cast(primitive("pow", x, y), dtype)


@_public
def sign(x: Array) -> Array:
    if _is_complex(x):
        return x / where(x == 0, 1, abs(x))
    return where(x > 0, 1, where(x < 0, -1, record("detach", (abs(x),), (), x.core, x.type)))


@_public
def signbit(x: Array) -> Array:
    return primitive("copysign", 1.0, x) < 0


@_public
def isnan(x: Array) -> Array:
    return x != x


@_public
def isinf(x: Array) -> Array:
    return isinf(real(x)) | isinf(imag(x)) if _is_complex(x) else abs(x) == math.inf


@_public
def isfinite(x: Array) -> Array:
    return isfinite(real(x)) & isfinite(imag(x)) if _is_complex(x) else abs(x) < math.inf


@_public
def greater(x: Array, y: Array) -> Array:
    return primitive("less", y, x)


@_public
def greater_equal(x: Array, y: Array) -> Array:
    return primitive("less_equal", y, x)


@_public
def logical_and(x: Array, y: Array) -> Array:
    return primitive("minimum", truth(x), truth(y))


@_public
def logical_or(x: Array, y: Array) -> Array:
    return primitive("maximum", truth(x), truth(y))


@_public
def logical_xor(x: Array, y: Array) -> Array:
    return truth(x) != truth(y)


@_public
def logical_not(x: Array) -> Array:
    return primitive("equal", truth(x), False)


def _bitwise(logical: Callable[..., Array], *arguments: Array) -> Array:
    if any(lift(x).type != BOOL for x in arguments):
        raise TypeError("bitwise operations can be fused only on truth values")
    return logical(*arguments)


for _name, _logical in (("and", "and"), ("or", "or"), ("xor", "xor"), ("invert", "not")):
    FUNCTIONS[f"bitwise_{_name}"] = functools.partial(_bitwise, FUNCTIONS[f"logical_{_logical}"])


@_public
def remainder(x: Array, y: Array) -> Array:
    rest = primitive("fmod", x, y)
    return where((rest != 0) & ((rest < 0) != (y < 0)), rest + y, rest)


@_public
def floor_divide(x: Array, y: Array) -> Array:
    whole = where(y == 0, x / y, primitive("round", (x - remainder(x, y)) / y))
    return cast(whole, common_type([x, y]))


@_public
def logaddexp(x: Array, y: Array) -> Array:
    larger = primitive("maximum", x, y)
    # Equal infinities have no difference.
    gap = where(x == y, 0, -abs(x - y))
    return larger + primitive("log1p", primitive("exp", gap))


def clip(x: Array, min: Array = None, max: Array = None) -> Array:
    x = lift(x)
    if min is not None:
        x = where((x < min) | isnan(min), min, x)
    return x if max is None else where((x > max) | isnan(max), max, x)


FUNCTIONS["clip"] = clip


def _with_complex_form(form: Callable[[Array, Array], Array]) -> Callable[[Array, Array], Array]:
    """Define the function of this name, which a pass has only for real numbers."""
    name = form.__name__.removeprefix("_")

    def function(x: Array) -> Array:
        x = lift(x)
        return form(real(x), imag(x)) if _is_complex(x) else primitive(name, x)

    FUNCTIONS[name] = function
    return form


def _of(x: Array, *names: str) -> list[Array]:
    return [primitive(name, x) for name in names]


@_with_complex_form
def _sinh(re: Array, im: Array) -> Array:
    (sinh, cosh), (sin, cos) = _of(re, "sinh", "cosh"), _of(im, "sin", "cos")
    return complex_(sinh * cos, cosh * sin)


@_with_complex_form
def _cosh(re: Array, im: Array) -> Array:
    (sinh, cosh), (sin, cos) = _of(re, "sinh", "cosh"), _of(im, "sin", "cos")
    return complex_(cosh * cos, sinh * sin)


@_with_complex_form
def _tanh(re: Array, im: Array) -> Array:
    tanh, tan, sech = primitive("tanh", re), primitive("tan", im), 1 / primitive("cosh", re)
    return complex_(tanh * (1 + tan * tan), tan * sech * sech) / (1 + square(tanh * tan))


@_with_complex_form
def _sin(re: Array, im: Array) -> Array:
    turned = _sinh(im, re)
    return complex_(imag(turned), real(turned))


@_with_complex_form
def _cos(re: Array, im: Array) -> Array:
    return _cosh(-im, re)


@_with_complex_form
def _tan(re: Array, im: Array) -> Array:
    turned = _tanh(im, re)
    return complex_(imag(turned), real(turned))


@_with_complex_form
def _expm1(re: Array, im: Array) -> Array:
    (expm1, exp), (sin, cos) = _of(re, "expm1", "exp"), _of(im, "sin", "cos")
    return complex_(expm1 * cos - 2 * square(primitive("sin", im / 2)), exp * sin)


@_with_complex_form
def _log1p(re: Array, im: Array) -> Array:
    far, is_near = primitive("log", complex_(1 + re, im)), abs(re) + abs(im) < 0.5
    near = primitive("log1p", where(is_near, re * (2 + re) + im * im, 0)) / 2
    return complex_(where(is_near, near, real(far)), imag(far))


@_with_complex_form
def _log2(re: Array, im: Array) -> Array:
    return primitive("log", complex_(re, im)) / math.log(2)


@_with_complex_form
def _log10(re: Array, im: Array) -> Array:
    return primitive("log", complex_(re, im)) / math.log(10)


def apply(name: str, *arguments: Any) -> Array:
    return FUNCTIONS[name](*arguments)
