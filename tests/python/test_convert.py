"""matstack-convert, and through it the toolkit's files, against SciPy, NumPy and h5py."""

import gzip
import io
import struct
import zlib

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from support.files import (
    BANNER,
    Converter,
    assert_same,
    mat_bytes,
    new_hdf5_mat,
    npy_bytes,
    with_class,
)

pytestmark = [
    pytest.mark.once,
    pytest.mark.filterwarnings("ignore:The default value for `spmatrix`"),
]

DTYPES = ["float32", "float64", "complex64", "complex128", "int32", "int64", "bool"]
SMALL = BANNER + "coordinate real general\n% note\n2 3 2\n1 3 1.5e3\n2 1 -2\n"


@pytest.fixture
def convert(tmp_path):
    return Converter(tmp_path)


@pytest.fixture
def h5py():
    return pytest.importorskip("h5py")


def sample(rng, shape, dtype):
    values = 100 * rng.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.standard_normal(shape)
    if np.dtype(dtype).kind == "u":
        values = np.abs(values) % 256
    return np.asarray(values > 0 if dtype == "bool" else values).astype(dtype)


def sparse_sample(rng, shape, dtype, density=0.4):
    return scipy.sparse.csc_array(sample(rng, shape, dtype) * (rng.random(shape) < density))


def dense(matrix):
    return matrix.toarray() if scipy.sparse.issparse(matrix) else matrix


def hdf5_values(dataset):
    values = dataset[()]
    return values["real"] + 1j * values["imag"] if values.dtype.names else values


def arrays_in(name, value):
    """The numeric arrays within one of SciPy's variables, with their names."""
    if scipy.sparse.issparse(value) or value.dtype.kind in "biufc":
        yield name, dense(value)
    elif value.dtype.hasobject:
        for number, item in enumerate(value.ravel("F"), 1):
            if value.dtype.names is None:
                yield from arrays_in(f"{name}{{{number}}}", item)
            for field in value.dtype.names or ():
                index = f"({number})" if value.size > 1 else ""
                yield from arrays_in(f"{name}{index}.{field}", item[field])


class TestNpy:
    @pytest.mark.parametrize("dtype", DTYPES)
    @pytest.mark.parametrize(("byte_order", "layout"), [("<", "C"), (">", "F")])
    def test_each_type_and_order(self, convert, rng, dtype, byte_order, layout):
        array = sample(rng, (2, 3, 4), dtype)
        stored = array.astype(array.dtype.newbyteorder(byte_order), order=layout)
        assert_same(convert.read(convert.file("a.npy", npy_bytes(stored))), array)

    @pytest.mark.parametrize("shape", [(), (5,), (0,), (3, 0, 2)])
    def test_shapes(self, convert, rng, shape):
        array = sample(rng, shape, "float64")
        assert_same(convert.read(convert.file("a.npy", npy_bytes(array))), array)

    @pytest.mark.parametrize(
        ("stored", "read"),
        [("i1", "i4"), ("u1", "i4"), (">i2", "i4"), ("u2", "i4"), ("u4", "i8")],
    )
    def test_small_integers_widen(self, convert, stored, read):
        array = np.array([np.iinfo(stored).min, 1, np.iinfo(stored).max], stored)
        assert_same(convert.read(convert.file("a.npy", npy_bytes(array))), array.astype(read))

    def test_every_float16(self, convert):
        array = np.arange(65536, dtype="u2").view("f2")
        assert_same(convert.read(convert.file("a.npy", npy_bytes(array))), array.astype("f4"))

    @pytest.mark.parametrize("version", [(2, 0), (3, 0)])
    def test_later_versions(self, convert, version):
        np.lib.format.write_array(stream := io.BytesIO(), np.eye(2), version)
        assert_same(convert.read(convert.file("a.npy", stream.getvalue())), np.eye(2))

    @pytest.mark.parametrize(
        ("content", "cause"),
        [
            (npy_bytes(np.array([2**63], "u8")), "9223372036854775808, which int64 cannot hold"),
            (npy_bytes(np.array([None])), 'type "|O"'),
            (npy_bytes(np.array(["ab"])), 'type "<U2"'),
            (npy_bytes(np.zeros(2, "f8,i4")), "structured"),
            (npy_bytes(np.eye(2))[:-1], "byte 128: shape (2, 2) takes 32 bytes, but 31 follow"),
            (npy_bytes(np.eye(2))[:40], "byte 40: the file is truncated"),
            (npy_bytes(np.eye(2)) * 2, "expected one array"),
            (npy_bytes(np.eye(2)).replace(b"(2, 2), }" + b" " * 9, b"(99999, 999999), }"), "trunc"),
            (b"PK\3\4 an .npz archive", "byte 0: expected the .npy signature"),
            (b"", "empty"),
        ],
        ids=lambda value: value if isinstance(value, str) else "",
    )
    def test_refusals(self, convert, content, cause):
        assert cause in convert.error(convert.file("bad.npy", content))


class TestMatrixMarket:
    @pytest.mark.parametrize("dtype", DTYPES)
    def test_scipy_reads_dense(self, convert, rng, dtype):
        array = sample(rng, (3, 4), dtype)
        written = convert(convert.file("a.npy", npy_bytes(array)), "a.mtx")
        np.testing.assert_array_equal(scipy.io.mmread(written), array)

    def test_extreme_values_come_back(self, convert):
        array = np.array([[np.nan, np.inf, -np.inf, -0.0, 5e-324, np.finfo("f8").max]])
        back = convert.read(convert(convert.file("a.npy", npy_bytes(array)), "a.mtx"))
        assert back.tobytes() == array.tobytes()
        assert_same(scipy.io.mmread(convert.folder / "a.mtx"), array)

    @pytest.mark.parametrize("form", [np.asarray, scipy.sparse.coo_array])
    @pytest.mark.parametrize("dtype", ["float64", "complex128", "int64"])
    @pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric", "hermitian"])
    def test_each_storage(self, convert, rng, form, dtype, symmetry):
        a = dense(sparse_sample(rng, (5, 5), dtype))
        mirrors = {"symmetric": a.T, "skew-symmetric": -a.T, "hermitian": a.conj().T}
        matrix = a + mirrors[symmetry] if symmetry in mirrors else a[:3]
        scipy.io.mmwrite(convert.folder / "a.mtx", form(matrix), symmetry=symmetry)
        assert_same(convert.read("a.mtx"), matrix)
        again = scipy.io.mmread(convert("a.mtx", "b.mtx"))
        assert scipy.sparse.issparse(again) == (form is not np.asarray)
        np.testing.assert_array_equal(dense(again), matrix)

    @pytest.mark.parametrize(
        "text",
        [
            SMALL.replace("\n", "\r\n"),
            SMALL.replace("\n", "\r"),
            SMALL.upper(),
            SMALL.lower(),
            SMALL.rstrip(),
            "\ufeff" + SMALL,
            "\n" + SMALL.replace("\n", " \n\t\n  "),
            SMALL.replace(" ", " \t"),
            SMALL.replace("1.5e3", "+.15D+04"),
            SMALL.replace("\n2 1", "\n% café\n2 1") + "% the end\n",
            SMALL.replace("2 3 2\n", "2 3 4\n2 2 1e-400\n2 1 -1\n").replace("-2", "-1"),
            SMALL[1:],
        ],
        ids=range(12),
    )
    def test_spelling_makes_no_difference(self, convert, text):
        expected = np.array([[0, 0, 1.5e3], [-2, 0, 0]])
        assert_same(convert.read(convert.file("A.MTX", text)), expected)
        assert_same(convert.read(convert.file("A.MTX.GZ", gzip.compress(text.encode()))), expected)

    def test_fortran_s_three_digit_exponents(self, convert):
        words = "0.1000000000000000-100 -.25+300 +1.-310 0.1-400 1D-99999 4.9e-324"
        path = convert.file(
            "a.mtx", BANNER + "array real general\n6 1\n" + words.replace(" ", "\n")
        )
        assert_same(convert.read(path)[:, 0], np.array([1e-101, -2.5e299, 1e-310, 0, 0, 5e-324]))

    @pytest.mark.parametrize("word", ["0.1+400", "12-100", "1.5-10", "1.5e1-100", "1.5-1e2"])
    def test_what_only_looks_like_them(self, convert, word):
        assert f'found "{word}"' in convert.error(convert.file("a.mtx", SMALL.replace("-2", word)))

    def test_a_symmetric_pattern_in_either_triangle(self, convert):
        text = BANNER + "coordinate pattern symmetric\n3 3 3\n2 1\n2 3\n3 3\n"
        expected = np.array([[0.0, 1, 0], [1, 0, 1], [0, 1, 1]])
        assert_same(convert.read(convert.file("a.mtx", text)), expected)

    @pytest.mark.parametrize(
        ("content", "cause"),
        [
            (SMALL.encode("utf-16"), "line 1: expected %%MatrixMarket, in ASCII or UTF-8"),
            (gzip.compress(SMALL.encode()), "not compressed"),
            (SMALL.replace("real", "quaternion"), "line 1: expected real, complex, integer or"),
            (SMALL.replace("2 3 2", "2 3"), "line 3: expected the count of entries"),
            (SMALL.replace("2 3 2", "2 -3 2"), "line 3: expected the count of columns"),
            (SMALL.replace("2 3 2", "2 3 3"), "line 5: the file is truncated after 2 of 3"),
            (SMALL.replace("2 3 2", "2 3 1"), "line 5: expected no more than the header's 1"),
            (SMALL.replace("2 3 2", "2 3 9999999999"), "line 3: 9999999999 entries cannot fit"),
            (SMALL.replace("2 3 2", "999999 999999 2"), "over the limit max_bytes = 4294967296"),
            (SMALL.replace("1 3 1", "0 3 1"), 'line 4: expected a row from 1 to 2, found "0"'),
            (SMALL.replace("1 3 1", "1 4 1"), "line 4: expected a column from 1 to 3"),
            (SMALL.replace("1.5e3", "1,5").replace("\n", "\r\n"), "line 4: expected a value"),
            (SMALL.replace("1.5e3", "1e999"), 'found "1e999"'),
            (SMALL.replace("-2", "-2 7"), "line 5: expected the end of the line"),
            (SMALL.replace("real", "integer"), "line 4: expected a value (a 64-bit integer)"),
            (SMALL.replace("real", "complex"), "line 4: expected an imaginary part"),
            (SMALL.replace("general", "symmetric"), "line 3: shape (2, 3) is not square"),
            (BANNER + "coordinate pattern symmetric\n2 2 2\n1 2\n2 1\n", "line 3: entry (1, 2)"),
            (BANNER + "coordinate real skew-symmetric\n2 2 1\n1 1 5\n", "line 3: a skew"),
            (BANNER + "array real general\n2 2\n1 2\n3 4\n", "line 3: expected the end of"),
            (BANNER + "array real general\n99999 99999\n1\n", "line 2: 9999800001 entries"),
            (BANNER + f"coordinate integer general\n1 1 2\n1 1 {2**62}\n1 1 {2**62}", "overflows"),
        ],
        ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
    )
    def test_refusals(self, convert, content, cause):
        assert cause in convert.error(convert.file("bad.mtx", content))

    def test_published_files(self, convert, data):
        paths = sorted(data.glob("matrix_market/*.mtx"))
        assert paths
        for path in paths:
            expected = scipy.io.mmread(path).toarray()
            assert_same(convert.read(path), expected)
            packed = convert.file("a.mtx.gz", gzip.compress(path.read_bytes()))
            assert_same(convert.read(packed), expected)
            assert_same(scipy.io.mmread(convert(path, "a.mtx")).toarray(), expected)


class TestMat:
    @pytest.mark.parametrize("dtype", DTYPES)
    def test_version_5_with_scipy(self, convert, rng, dtype):
        array = sample(rng, (2, 3, 4), dtype)
        for compressed in (False, True):
            content = mat_bytes({"other": np.eye(2), "x": array}, do_compression=compressed)
            assert_same(convert.read(convert.file("a.mat", content), "x"), array)
        written = convert("read.npy", "b.mat", "--variable", "y")
        assert_same(scipy.io.loadmat(written, mat_dtype=dtype == "bool")["y"], array)

    @pytest.mark.parametrize("dtype", DTYPES)
    def test_version_7_3_with_h5py(self, convert, h5py, rng, dtype):
        array = sample(rng, (2, 3, 4), dtype)
        written = convert(convert.file("a.npy", npy_bytes(array)), "a.mat", "--mat-version", "7.3")
        with h5py.File(written) as file:
            np.testing.assert_array_equal(hdf5_values(file["A"]).T, array)
            values, kind = file["A"][()], file["A"].attrs["MATLAB_class"]
        names = {"bool": "logical", "float32": "single", "float64": "double"}
        assert kind.decode() == names.get(array.real.dtype.name, dtype)

        with new_hdf5_mat(h5py, path := convert.folder / "b.mat") as file:
            with_class(file.create_dataset("x", data=values, compression="gzip"), kind)
        assert_same(convert.read(path), array)

    @pytest.mark.parametrize("version", ["5", "7.3"])
    @pytest.mark.parametrize("dtype", ["float64", "complex64", "bool"])
    @pytest.mark.parametrize(
        ("shape", "stored"), [((), (1, 1)), ((3,), (3, 1)), ((0, 3), (0, 3)), ((2, 1, 1),) * 2]
    )
    def test_shapes(self, convert, rng, version, dtype, shape, stored):
        array = sample(rng, shape, dtype)
        path = convert(convert.file("a.npy", npy_bytes(array)), "a.mat", "--mat-version", version)
        np.testing.assert_array_equal(back := convert.read(path), array.reshape(stored))
        # Version 7.3 has no mark for an empty array that is complex.
        assert back.dtype == dtype or (version, dtype, array.size) == ("7.3", "complex64", 0)

    @pytest.mark.parametrize("dtype", ["float64", "complex128", "float32", "int32", "bool"])
    @pytest.mark.parametrize("density", [0, 0.4])
    def test_sparse(self, convert, h5py, rng, dtype, density):
        matrix = sparse_sample(rng, (4, 6), dtype, density)
        expected = matrix.toarray()
        source = convert.file("a.mat", mat_bytes({"s": matrix}, do_compression=True))
        np.testing.assert_array_equal(convert.read(source), expected)
        written = scipy.io.loadmat(convert(source, "b.mat"))["s"]
        np.testing.assert_array_equal(written.toarray(), expected)

        with h5py.File(path := convert(source, "c.mat", "--mat-version", "7.3")) as file:
            group = file["s"]
            assert group.attrs["MATLAB_sparse"] == 4
            np.testing.assert_array_equal(group["jc"], matrix.indptr)
            if density > 0:
                np.testing.assert_array_equal(group["ir"], matrix.indices)
                np.testing.assert_array_equal(hdf5_values(group["data"]), matrix.data)
        np.testing.assert_array_equal(convert.read(path), expected)

    def test_choosing_a_variable(self, convert):
        cell = np.array(["text", np.eye(2)], dtype=object)
        path = convert.file("a.mat", mat_bytes({"x": 1.0, "s": {"A": 2.0, "c": cell}, "t": "text"}))
        assert scipy.io.loadmat(convert(path, "b.mat", "--variable", "s.A"))["A"] == 2
        assert_same(convert.read(path, "s.c{2}"), np.eye(2))
        choices = 'the file has "x", "s.A", "s.c{2}"'
        assert f"no variable was named: {choices}" in convert.error(path)
        assert f'"y": not found; {choices}' in convert.error(path, "--variable", "y")
        assert '"t": not a numeric array' in convert.error(path, "--variable", "t")

    @pytest.mark.parametrize("compressed", [False, True])
    def test_a_shape_that_claims_too_much(self, convert, compressed):
        content = mat_bytes({"x": np.ones((3, 7))})
        variable = content[128:].replace(struct.pack("=2i", 3, 7), struct.pack("=2i", 3, 10**9))
        if compressed:
            variable = zlib.compress(variable)
            variable = struct.pack("=2i", 15, len(variable)) + variable
        message = convert.error(convert.file("bad.mat", content[:128] + variable))
        assert 'variable "x" at byte 128: expected 3000000000 values, found 21' in message

    def test_a_flipped_bit_in_compressed_values(self, convert, rng):
        content = bytearray(mat_bytes({"x": rng.random((40, 40))}, do_compression=True))
        content[len(content) // 2] ^= 1
        assert 'variable "x" at byte 128' in convert.error(convert.file("bad.mat", content))

    def test_compressed_data_that_run_on_and_never_reach_the_checksum(self, convert):
        content = mat_bytes({"x": np.eye(3)})
        stream = zlib.compress(content[128:] + bytes(64))[:-4]
        content = content[:128] + struct.pack("=2i", 15, len(stream)) + stream
        assert "run on past the array" in convert.error(convert.file("bad.mat", content))

    @pytest.mark.parametrize(
        ("good", "bad", "cause"),
        [((5, 6), (5, 7), "entry (8, 2) is outside"), ((0, 1, 2), (0, 3, 2), "do not ascend")],
    )
    def test_bad_sparse_indices(self, convert, good, bad, cause):
        content = mat_bytes({"s": scipy.sparse.csc_array(np.eye(7, 2, -5))})
        content = content.replace(*(np.array(words, "i4").tobytes() for words in (good, bad)))
        assert cause in convert.error(convert.file("bad.mat", content))

    @pytest.mark.parametrize(
        ("field", "cause"),
        [
            # Found by fuzzing: matio took this for a shape, and allocated 512 MiB.
            ((6, 8, 17, 0, 5, 2**28, 1, 1), "claims 268435456 bytes"),
            ((6, 8, 17, 0, 5, 8, 1, 1), "expected an ASCII name"),
            ((6, 8, 6, 0, 5, 8, 0, 0, 1, 8, 9, 2**28, 9, 0), "a field has a second name"),
        ],
    )
    def test_a_field_that_matio_would_misread(self, convert, field, cause):
        def matrix(words):
            return (14, 4 * len(words), *words)

        flags_and_shape, name = (6, 8, 2, 0, 5, 8, 1, 1), (0x10001, ord("s"))
        field_names = (0x40005, 2, 0x20001, ord("x"))
        words = matrix((*flags_and_shape, *name, *field_names, *matrix(field)))
        content = mat_bytes({}) + np.array(words, "u4").tobytes()
        assert cause in convert.error(convert.file("bad.mat", content))

    def test_deep_nesting(self, convert):
        value = 1.0
        for _ in range(40):
            value = {"s": value}
        assert "32 deep" in convert.error(convert.file("bad.mat", mat_bytes(value)))

    def test_sparse_from_h5py(self, convert, h5py, rng):
        matrix = sparse_sample(rng, (4, 6), "float64")
        with new_hdf5_mat(h5py, path := convert.folder / "a.mat") as file:
            group = with_class(file.create_group("a"), "double")
            group.attrs["MATLAB_sparse"] = np.uint64(4)
            group.update(
                data=matrix.data, ir=matrix.indices.astype("u8"), jc=matrix.indptr.astype("u8")
            )
        assert_same(convert.read(path), matrix.toarray())

    def test_huge_arrays_in_a_small_file(self, convert, h5py):
        with new_hdf5_mat(h5py, path := convert.folder / "a.mat") as file:
            with_class(file.create_dataset("x", (10**6, 10**6), "f8", chunks=(8, 8)), "double")
        assert 'variable "x": shape (1000000, 1000000) needs' in convert.error(path)
        with new_hdf5_mat(h5py, path) as file:
            group = with_class(file.create_group("x"), "double")
            group.attrs["MATLAB_sparse"] = np.uint64(4)
            group.create_dataset("jc", (10**9,), "u8", chunks=(8,))
        assert 'variable "x": a part of it claims 1000000000 elements' in convert.error(path)

    def test_an_object_is_passed_over_or_named(self, convert, h5py):
        with new_hdf5_mat(h5py, path := convert.folder / "a.mat") as file:
            with_class(file.create_group("f"), "function_handle")
            with_class(file.create_dataset("x", data=np.eye(2)), "double")
        # Which of the two depends on the version of matio.
        result = convert.run(path, "x.npy", "--variable", "x")
        if result.returncode == 0:
            assert_same(np.load(convert.folder / "x.npy"), np.eye(2))
        else:
            assert 'variable "f": matio cannot read past this "function_handle"' in result.stderr

    def test_hdf5_that_is_not_matlab_s(self, convert, h5py):
        with new_hdf5_mat(h5py, path := convert.folder / "a.mat") as file:
            file["x"] = np.eye(2)
        assert 'variable "x": expected the attribute MATLAB_class' in convert.error(path)
        with new_hdf5_mat(h5py, path) as file:
            group = with_class(file.create_group("x"), "struct")
            group["itself"] = group
        assert "32 deep" in convert.error(path)

    def test_another_format_of_that_name(self, convert):
        assert "save -v7" in convert.error(convert.file("a.mat", "# Created by Octave 9.2.0\n"))

    def test_published_files(self, convert, data):
        paths = [*sorted(data.glob("matlab/*/*.mat")), data / "sjsu_singular/can_61.mat"]
        assert len(paths) > 1
        for path in paths:
            twin = str(path.relative_to(data)).replace("v7.3", "v7").replace("_hdf5", "")
            for top, value in scipy.io.loadmat(data / twin).items():
                for name, expected in () if top.startswith("__") else arrays_in(top, value):
                    actual = convert.read(path, name)
                    assert actual.shape == expected.shape, f"{path} {name}"
                    np.testing.assert_array_equal(actual, expected, err_msg=f"{path} {name}")


class TestProgram:
    @pytest.mark.parametrize("blocks", [0, 1, 50])
    @pytest.mark.parametrize(
        ("target", "version"), [("b.npy", "5"), ("b.mtx", "5"), ("b.mat", "5"), ("b.mat", "7.3")]
    )
    def test_a_failed_write_leaves_the_old_file(self, convert, rng, target, version, blocks):
        source = convert.file("a.npy", npy_bytes(rng.random((100, 100))))
        old = convert.file(target, "old")
        limit = ["sh", "-c", f'ulimit -f {blocks} && exec "$@"', "sh"]
        result = convert.run(source, target, "--mat-version", version, prefix=limit)
        assert result.returncode == 1
        assert result.stderr == f"matstack-convert: {target}: cannot write: File too large\n"
        assert old.read_text() == "old"
        assert set(convert.folder.iterdir()) == {source, old}

    def test_in_place(self, convert):
        path = convert.file("a.mtx", SMALL)
        assert convert(path, path).read_text() == (
            BANNER + "coordinate real general\n2 3 2\n1 3 1500\n2 1 -2\n"
        )

    def test_errors(self, convert):
        path = convert.file("a.npy", npy_bytes(np.ones((2, 2, 2))))
        assert "No such file" in convert.error("absent.mtx")
        assert "No such file" in convert.error(path, target="absent/a.npy")
        assert "unpack" in convert.error(convert.file("a.tar.gz", gzip.compress(SMALL.encode())))
        assert "only read" in convert.error(path, target="a.mtx.gz")
        assert 'unknown extension ".csv"' in convert.error(path, target="a.csv")
        assert "at most 2 axes" in convert.error(path, target="a.mtx")
        assert "needs 64 bytes" in convert.error(path, "--max-bytes", "63")
        convert(path, "b.npy", "--max-bytes", "64")
        assert "MATLAB's names" in convert.error(path, "--variable", "2x", target="a.mat")

    @pytest.mark.parametrize(
        "arguments",
        ["", "a b c", "a b --variable", "a b --what", "a b --mat-version 4", "a b --max-bytes 1G"],
    )
    def test_usage(self, convert, arguments):
        result = convert.run(*arguments.split())
        assert result.returncode == 2
        assert "usage: matstack-convert IN OUT" in result.stderr

    def test_help(self, convert):
        result = convert.run("--help")
        assert (result.returncode, result.stdout[:6]) == (0, "usage:")
