"""The part of a traced call that all libraries share: from arguments to stacks of matrices."""

import abc
import contextlib
import operator
from collections.abc import Mapping, Sequence
from typing import Any

from matstack._arguments import Reader, read_arguments
from matstack._derivatives.algebra import Operation
from matstack._tracing.complex_as_reals import ComplexReader
from matstack._tracing.signatures import Signature, argument_names, core_axes
from matstack._types import Array


class Framework(Reader[Array], abc.ABC):
    """Reads arguments with the library's own operations, so that it can trace those too."""

    # The module that has the library's `stack`.
    lib: Any

    @abc.abstractmethod
    def is_complex(self, x: Array) -> bool: ...

    @abc.abstractmethod
    def signature(self, operation: Operation, arrays: Sequence[Array]) -> Signature:
        """Raise if the call is not valid."""

    @abc.abstractmethod
    def run(self, operation: Operation, arrays: Sequence[Array], report: int) -> tuple[Array, ...]:
        """Give the results and then the status or None, for inputs that are not vectors."""

    @abc.abstractmethod
    def join(self, real: Array, imag: Array) -> Array:
        """Make a complex array."""

    def store(self, function: str, out: Array, result: Array) -> None:
        """Copy to an array that `write` accepted."""
        out[...] = result

    def serve(
        self,
        function: str,
        arrays: Mapping[str, Array],
        options: Mapping[str, object],
        report: int,
        out: Array,
        storage: str | None,
    ) -> tuple[list[Array], Array]:
        """Give a public function's results and status."""
        parts = ComplexReader(self, planar=storage == "planar") if storage else None
        inputs, _ = read_arguments(function, parts or self, arrays, out)
        operation = Operation(function, tuple((name, _constant(x)) for name, x in options.items()))

        if any(x.ndim < axes for x, axes in zip(inputs, core_axes(function), strict=False)):
            *results, status = self._run_with_vectors(operation, inputs, report)
        else:
            *results, status = self.run(operation, inputs, report)

        if parts:
            results = [parts.split(x) if self.is_complex(x) else x for x in results]
        if out is None:
            return results, status
        pairs = zip(out, results[0], strict=True) if storage == "planar" else [(out, results[0])]
        for destination, source in pairs:
            self.store(function, destination, source)
        return [tuple(out) if storage == "planar" else out], status

    def _run_with_vectors(
        self, operation: Operation, inputs: list[Array], report: int
    ) -> tuple[Array, ...]:
        """Make each vector a column, or a row if it stands on the left of a product."""
        self.signature(operation, inputs)
        b_is_row = not dict(operation.options).get("left", True)
        matrices = []
        index: list[Any] = [slice(None), slice(None)]
        for name, x in zip(argument_names(operation.function), inputs, strict=False):
            if x.ndim == 1 and name in ("a", "b"):
                is_row = name == "a" or b_is_row
                x = x[None, :] if is_row else x[:, None]
                index[0 if is_row else 1] = 0
            matrices.append(x)
        first, *others = self.run(operation, matrices, report)
        return (first[(..., *index)], *others)


def _constant(option: Any) -> Any:
    """Make an option hashable, and fix a compiler's symbol. The native module judges it."""
    if option is None or type(option) in (bool, int, float, str):
        return option
    if isinstance(option, str):
        return str(option)
    for convert in (operator.index, float):
        with contextlib.suppress(TypeError):
            return convert(option)
    return repr(option)
