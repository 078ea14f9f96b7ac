"""Each operation's description agrees with its native shape rule and with its public function."""

import ast
import inspect
import itertools
import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import matstack as ms
from matstack import _native
from matstack._specs import ON_COLUMNS, SPECS, BoundOperation, Kind, is_optional

pytestmark = pytest.mark.once

PUBLIC = [spec for spec in SPECS.values() if spec.name in ms.__all__]
each_spec = pytest.mark.parametrize("spec", PUBLIC, ids=lambda spec: spec.name)
WITH_VECTORS = [SPECS[name] for name in ON_COLUMNS if name not in ms.__all__]
DTYPES = {Kind.VALUES: "float64", Kind.INDICES: "int32", Kind.TOLERANCES: "float64"}
BATCHES = [(7, 1), (8,), (), (1,)]


def settings_of(spec):
    """Every combination of flags and of the values that have a signature of their own."""
    parameters = inspect.signature(getattr(ms, spec.name.split()[0])).parameters

    def values(name):
        if parameters[name].annotation in (bool, int, float):
            return [False, True] if parameters[name].annotation is bool else [2]
        named = [value for option, value, _ in spec.variants if option == name]
        return [parameters[name].default, *named]

    for chosen in itertools.product(*map(values, spec.options)):
        yield BoundOperation(spec.name, dict(zip(spec.options, chosen, strict=True)))


def input_shapes(operation, m, n):
    """The shapes of each valid choice of inputs, and of vectors among them."""
    if "below" in operation.options:
        m = operation.options["below"] + operation.options["above"] + 1
    extents, choices = {"m": m, "n": n, "n-1": n - 1, "r?": 2, "m?": m}, []
    for axes, batch in zip(operation.signature.inputs, BATCHES, strict=False):
        choices.append([(*batch, *(extents[axis] for axis in axes))])
        if any(map(is_optional, axes)):
            choices[-1].append(tuple(extents[axis] for axis in axes if not is_optional(axis)))
    for count in range(operation.spec.required_inputs, len(choices) + 1):
        yield from itertools.product(*choices[:count])


def dry_run(operation, shapes, dtypes=DTYPES):
    types = [np.dtype(dtypes[kind]) for kind in operation.spec.kinds]
    inputs = list(zip(types, shapes, strict=False))
    return _native.dry_run(operation.function, inputs, operation.options)


def fullest(operation):
    return max(
        input_shapes(operation, 5, 3), key=lambda shapes: (len(shapes), sum(map(len, shapes)))
    )


def test_every_function_on_arrays_is_described():
    takes_arrays = {
        name
        for name, function in vars(ms).items()
        if inspect.isfunction(function)
        and re.match(r"\(\w+: Any\b", str(inspect.signature(function)))
    }
    assert takes_arrays == {spec.name for spec in PUBLIC}


@pytest.mark.parametrize("spec", PUBLIC + WITH_VECTORS, ids=lambda spec: spec.name)
def test_the_signature_gives_the_shapes_of_the_rule(spec):
    for operation, (m, n) in itertools.product(settings_of(spec), [(5, 3), (3, 5), (4, 4), (0, 3)]):
        assert tuple(map(len, operation.signature.inputs)) == spec.core_axes
        for shapes in input_shapes(operation, m, n):
            results, pivot_cause = dry_run(operation, shapes)
            _, described = operation.signature.shapes(shapes, np.broadcast_shapes)
            assert described == [shape for _, shape in results], (operation, shapes)
            assert len(results) == spec.result_count
            assert spec.can_fail == (pivot_cause is not None)


@each_spec
def test_the_rule_refuses_what_the_signature_does(spec):
    for operation in settings_of(spec):
        shapes, inputs = fullest(operation), operation.signature.inputs
        labels = [axis for axes in inputs for axis in axes]
        for i, axes in enumerate(inputs):
            for position in range(-len(axes), 0):
                changed = [list(shape) for shape in shapes]
                changed[i][position] += 10
                changed = [tuple(shape) for shape in changed]
                counts_bands = "below" in spec.options and axes[position] == "m"
                if labels.count(axes[position]) == 1 and not counts_bands:
                    dry_run(operation, changed)
                    continue
                with pytest.raises(ValueError, match=f"^{spec.name}: .* has shape"):
                    dry_run(operation, changed)


@each_spec
def test_the_rule_knows_each_input_by_its_name_and_kind(spec):
    operation = next(settings_of(spec))
    kinds = {Kind.VALUES: "complex64", Kind.INDICES: "int32", Kind.TOLERANCES: "float32"}
    dry_run(operation, fullest(operation), kinds)
    inputs = [(np.dtype(kinds[k]), s) for k, s in zip(spec.kinds, fullest(operation), strict=True)]
    for i, name in enumerate(spec.inputs):
        wrong = np.dtype("int32" if i == spec.inputs.count("below") else "float64")
        changed = [*inputs[:i], (wrong, inputs[i][1]), *inputs[i + 1 :]]
        with pytest.raises(TypeError, match=f"^{spec.name}: {name} has type {wrong}"):
            _native.dry_run(spec.name, changed, operation.options)
    with pytest.raises(ValueError, match=f"^{spec.name}: got {len(inputs) + 1} arrays"):
        _native.dry_run(spec.name, [*inputs, inputs[0]], operation.options)


@each_spec
def test_the_public_function_takes_what_is_described(spec):
    parameters = list(inspect.signature(getattr(ms, spec.name)).parameters)
    assert parameters[: len(spec.inputs)] == list(spec.inputs)
    assert set(parameters) - {"out", "check", "vectors"} == {*spec.inputs, *spec.options}
    assert ("vectors" in parameters) == (f"{spec.name} with vectors" in SPECS)
    assert ("check" in parameters) == spec.can_fail == hasattr(ms.with_status, spec.name)


@pytest.mark.parametrize("name", [spec.name for spec in PUBLIC if spec.reduces_tall])
def test_a_tall_matrix_may_be_reduced_where_that_is_described(name, rng):
    da = pytest.importorskip("dask.array")
    spec = SPECS[name]
    operation = next(settings_of(spec))
    shapes = next(input_shapes(operation, 40, 3))
    arrays = [rng.standard_normal(shape[-2:]) for shape in shapes]
    chunked = [da.from_array(x, (10, -1)) for x in arrays]
    found, expected = (getattr(ms, name)(*xs, **operation.options) for xs in (chunked, arrays))
    if spec.result_count == 1:
        found, expected = [found], [expected]
    for x, y in zip(found, expected, strict=True):
        assert 40 not in x.chunksize
        np.testing.assert_allclose(abs(x.compute()), abs(y), atol=1e-12)


def test_type_checkers_see_each_function_of_with_status():
    stub = Path(_native.__file__).with_name("with_status.pyi").read_text(encoding="utf-8")
    declared = {node.name for node in ast.parse(stub).body if isinstance(node, ast.FunctionDef)}
    assert declared == {"scan", *(spec.name for spec in PUBLIC if spec.can_fail)}
    assert (
        "def svd(a: KeptArray, /, *, full_matrices: bool=True) -> "
        "tuple[SVDResult[KeptArray], KeptArray]:"
    ) in stub


def test_a_result_is_pickled_under_the_name_that_it_has_always_had():
    result = ms.slogdet(np.eye(2))
    assert b"matstack._types\nSlogdetResult" in pickle.dumps(result, protocol=0)
    assert pickle.loads(pickle.dumps(result)) == result
