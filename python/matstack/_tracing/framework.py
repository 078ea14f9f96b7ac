"""The part of a traced call that all libraries share: from arguments to stacks of matrices."""

import abc
import contextlib
import operator
from collections.abc import Mapping, Sequence
from typing import Any

from matstack._arguments import read_arguments
from matstack._specs import ON_COLUMNS, BoundOperation, is_optional
from matstack._tracing.complex_as_reals import ComplexReader, PartsReader
from matstack._tracing.shapes import ResultTypes
from matstack._types import Array


class Framework(PartsReader, abc.ABC):
    """Reads arguments with the library's own operations, so that it can trace those too."""

    @abc.abstractmethod
    def is_complex(self, x: Array) -> bool: ...

    @abc.abstractmethod
    def result_types(self, operation: BoundOperation, arrays: Sequence[Array]) -> ResultTypes:
        """Raise if the call is not valid."""

    @abc.abstractmethod
    def run(
        self, operation: BoundOperation, arrays: Sequence[Array], report: int
    ) -> tuple[Array, ...]:
        """Give the results and then the status or None, for inputs that are not vectors."""

    def store(self, function: str, out: Array, result: Array) -> None:
        """Copy to an array that `write` accepted."""
        out[...] = result

    def serve(
        self,
        function: str,
        arrays: tuple[Array, ...],
        options: Mapping[str, object],
        report: int,
        out: Array,
        storage: str | None,
    ) -> tuple[list[Array], Array]:
        """Give a public function's results and status."""
        parts = ComplexReader(self, planar=storage == "planar") if storage else None
        inputs, _ = read_arguments(function, parts or self, arrays, out)
        operation = bind(function, options)

        counts = zip(inputs, operation.spec.core_axes, strict=False)
        if function in ON_COLUMNS or any(x.ndim < axes for x, axes in counts):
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
        self, operation: BoundOperation, inputs: list[Array], report: int
    ) -> tuple[Array, ...]:
        """Give each vector the axis that it lacks, and take that axis from the results."""
        self.result_types(operation, inputs)
        counts = operation.spec.core_axes
        operation = operation._replace(
            function=ON_COLUMNS.get(operation.function, operation.function)
        )
        signature, matrices = operation.signature, []
        added: set[str] = set()
        for x, axes, count in zip(inputs, signature.inputs, counts, strict=False):
            if min(x.ndim, count) < len(axes):
                added.update(filter(is_optional, axes))
                x = x[..., *(None if is_optional(axis) else slice(None) for axis in axes)]
            matrices.append(x)
        *results, status = self.run(operation, matrices, report)
        for i, axes in enumerate(signature.results):
            if added.intersection(axes):
                results[i] = results[i][..., *(0 if a in added else slice(None) for a in axes)]
        return *results, status


def bind(function: str, options: Mapping[str, object]) -> BoundOperation:
    return BoundOperation(function, {name: _constant(x) for name, x in options.items()})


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
