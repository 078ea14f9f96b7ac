"""The stand-in for an array, with the operators and the spellings of NumPy and PyTorch."""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Final, NamedTuple, NoReturn

from matstack._fusion import elementwise, namespace, steps
from matstack._fusion.indexing import get_item
from matstack._fusion.values import Value, record, refuse_batch
from matstack._specs import SPECS
from matstack._tracing import Symbolic
from matstack._types import Array

_SYNONYMS: Final = {
    **{theirs: ours for ours, theirs in elementwise.NUMPY_NAMES.items()},
    "absolute": "abs",
    "fabs": "abs",
    "conjugate": "conj",
    "conj_physical": "conj",
    "true_divide": "divide",
    "div": "divide",
    "truediv": "divide",
    "floordiv": "floor_divide",
    "mul": "multiply",
    "sub": "subtract",
    "neg": "negative",
    "pos": "positive",
    "mod": "remainder",
    "rint": "round",
    "around": "round",
    "fix": "trunc",
    "sgn": "sign",
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
    "clamp": "clip",
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
    "invert": "bitwise_invert",
    "bitwise_not": "bitwise_invert",
    "cat": "concat",
    "concatenate": "concat",
    "unsqueeze": "expand_dims",
    "unbind": "unstack",
    "permute": "permute_dims",
    "transpose": "permute_dims",
    "movedim": "moveaxis",
    "bmm": "matmul",
    "view": "reshape",
    "to": "astype",
    **dict.fromkeys(("clone", "copy", "contiguous", "resolve_conj"), "positive"),
}
_KEYWORDS: Final = {
    "dim": "axis",
    "dims": "axis",
    "keepdim": "keepdims",
    "dim1": "axis1",
    "dim2": "axis2",
    "diagonal": "k",
    "a_min": "min",
    "a_max": "max",
}
_BINARY: Final = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul")
_LOGICAL: Final = ("and", "or", "xor")


class _Extremes(NamedTuple):
    values: Array
    indices: Array


def _torch_extreme(name: str, x: Array, axis: Any = None, keepdims: bool = False) -> Array:
    if axis is None:
        return getattr(namespace, name)(x)
    if not isinstance(axis, int):
        return elementwise.apply(f"{name}imum", x, axis)
    return _Extremes(*(getattr(namespace, f)(x, axis, keepdims) for f in (name, f"arg{name}")))


# Where the same name means something else to PyTorch.
_IN_TORCH: Final[dict[str, Callable[..., Array]]] = {
    "max": functools.partial(_torch_extreme, "max"),
    "min": functools.partial(_torch_extreme, "min"),
    "sum": lambda x, axis=None, keepdims=False, dtype=None: namespace.sum(x, axis, dtype, keepdims),
    "prod": lambda x, axis, keepdims=False, dtype=None: namespace.prod(x, axis, dtype, keepdims),
    "transpose": namespace.swapaxes,
    "adjoint": lambda x: x.mH,
    "diag_embed": lambda x: elementwise.where(namespace.eye(x.shape[-1]), x[..., None], 0),
    "detach": lambda x: record("detach", (x,), (), x.core, x.type),
    "relu": lambda x: elementwise.where(x <= 0, 0, x),
}
# The functions of a library's linalg that work on the last two axes.
_IN_LINALG: Final[dict[str, Callable[..., Array]]] = {
    "diagonal": lambda x, offset=0: namespace.diagonal(x, offset, -2, -1),
    "trace": lambda x, offset=0: namespace.trace(x, offset, -2, -1),
    "matmul": namespace.matmul,
    "matrix_transpose": namespace.matrix_transpose,
    "vecdot": namespace.vecdot,
}


def _find(name: str, in_torch: bool = False) -> Callable[..., Array] | None:
    if in_torch and name in _IN_TORCH:
        return _IN_TORCH[name]
    name = _SYNONYMS.get(name, name)
    if name in elementwise.FUNCTIONS:
        return elementwise.FUNCTIONS[name]
    found = vars(namespace).get(name)
    return found if inspect.isfunction(found) and not name.startswith("_") else None


def _call(
    name: str, function: Callable[..., Array] | None, given: Sequence[Any], named: Mapping[str, Any]
) -> Array:
    if function is None:
        own = name.rpartition(".")[2]
        raise TypeError(f"{name} cannot be fused" + (f". Use ms.{own}" if own in SPECS else ""))
    named = {_KEYWORDS.get(key, key): value for key, value in named.items()}
    if named.pop("out", None) is not None:
        raise TypeError(f"{name} with out= cannot be fused")
    if named and not inspect.isfunction(function):
        raise TypeError(f"{name} with {', '.join(named)} cannot be fused")
    return function(*given, **named)


class Traced(Value, Symbolic):
    serve = staticmethod(steps.serve)
    # NumPy and PyTorch must not take it for a sequence, and its == is elementwise.
    __hash__ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        return f"Traced(shape={self.shape}, dtype={self.type})"

    @property
    def dtype(self) -> Any:
        return getattr(namespace, self.type.name, self.type)

    @property
    def device(self) -> object:
        return self.tape.device

    @property
    def real(self) -> Array:
        return elementwise.real(self)

    @property
    def imag(self) -> Array:
        return elementwise.imag(self)

    @property
    def T(self) -> Array:
        if self.batch_rank and self.core:
            raise ValueError(".T touches a batch axis. To transpose each matrix, use .mT")
        return namespace.permute_dims(self)

    @property
    def mT(self) -> Array:
        return namespace.matrix_transpose(self)

    @property
    def mH(self) -> Array:
        return elementwise.conj(self.mT)

    def __getitem__(self, key: Any) -> Array:
        return get_item(self, key)

    def __len__(self) -> int:
        if self.batch_rank or not self.core:
            refuse_batch(f"the length of shape {self.shape}")
        return self.core[0]

    def __iter__(self) -> Iterator[Array]:
        return iter(namespace.unstack(self))

    def __getattr__(self, name: str) -> Any:
        function = (
            None if name.startswith("_") else _find(name, self.tape.dialect.library == "torch")
        )
        if function is None:
            raise AttributeError(f"{name} cannot be fused")

        def method(*given: Any, **named: Any) -> Array:
            if function in (namespace.reshape, namespace.permute_dims) and len(given) > 1:
                given = (given,)
            if name == "where":
                return function(given[0], self, given[1])
            return _call(name, function, (self, *given), named)

        return method

    def __array_namespace__(self, *, api_version: str | None = None) -> Any:
        return namespace

    def __array_ufunc__(self, ufunc: Any, method: str, *given: Any, **named: Any) -> Array:
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        return _call(f"numpy.{name}", _find(name), given, named)

    def __array_function__(
        self, function: Any, _: object, given: Sequence[Any], named: Mapping[str, Any]
    ) -> Array:
        name, module = function.__name__, function.__module__
        found = _IN_LINALG.get(name) if "linalg" in module else _find(name)
        return _call(f"{module}.{name}", found, given, named)

    @classmethod
    def __torch_function__(
        cls, function: Any, _: object, given: Sequence[Any] = (), named: Any = None
    ) -> Array:
        name = function.__name__.strip("_")
        if name.startswith("linalg_"):
            name = name.removeprefix("linalg_")
            return _call(f"torch.linalg.{name}", _IN_LINALG.get(name), given, named or {})
        if name in ("rsub", "rdiv", "rpow", "rmatmul"):
            name, given = name[1:], given[::-1]
        is_allowed = not function.__name__.removesuffix("__").endswith("_") and name != "equal"
        return _call(f"torch.{name}", _find(name, True) if is_allowed else None, given, named or {})

    def __bool__(self) -> NoReturn:
        raise TypeError("an `if` on values cannot be fused, as members differ. Use where")

    def _refuse_conversion(self, *_: object, **__: object) -> NoReturn:
        if self.is_weak:
            raise TypeError(
                "a Python number is a run-time value, which Python cannot read. To make it a "
                "constant, bind it by functools.partial"
            )
        raise TypeError(
            "a traced value cannot leave the fused function as an array or a number. Use the "
            "functions of x.__array_namespace__()"
        )

    __array__ = __float__ = __int__ = __index__ = __complex__ = _refuse_conversion

    def __setitem__(self, key: Any, value: Any) -> NoReturn:
        raise TypeError("assigning to elements cannot be fused. Use where, stack or concat")


def _define_operator(name: str, reflected: bool = False) -> None:
    function = _find(name)
    assert function is not None

    def method(*operands: Array) -> Array:
        return function(*(operands[::-1] if reflected else operands))

    setattr(Traced, f"__{'r' if reflected else ''}{name}__", method)


for _name in (*_BINARY, *_LOGICAL):
    _define_operator(_name)
    _define_operator(_name, reflected=True)
for _name in ("eq", "ne", "lt", "le", "gt", "ge", "neg", "pos", "abs", "invert"):
    _define_operator(_name)
Value.concrete = Traced
