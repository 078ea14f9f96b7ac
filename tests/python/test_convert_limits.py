"""A small file cannot take much memory, and a conversion changes no integer."""

import gzip
import struct
import sys
import zlib

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from support.files import BANNER, Converter, assert_same, mat_bytes, new_hdf5_mat, with_class

pytestmark = [pytest.mark.exhaustive, pytest.mark.once]

ODD = 2**53 + 1
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@pytest.fixture
def convert(tmp_path):
    return Converter(tmp_path)


def assert_refused_cheaply(convert, source, cause, *options, target="refused.mat"):
    """Beside what the program takes to start, it may take 32 MiB."""
    measure = [sys.executable, "-S", "-c", MEASURE]
    result = convert.run(source, target, "--max-bytes", "1000000", *options, prefix=measure)
    assert cause in result.stderr
    assert not (convert.folder / target).exists()
    assert int(result.stdout) < int(convert.run(prefix=measure).stdout) + 32 * 1024


def integers(*entries, symmetry="general"):
    lines = [f"coordinate integer {symmetry}", f"2 2 {len(entries)}", *entries, ""]
    return BANNER + "\n".join(lines)


class TestMemory:
    @pytest.mark.parametrize(
        ("shape", "target", "cause"),
        [
            ("1 100000000", "refused.mat", "the columns' offsets"),
            ("100000000 1", "refused.mat", "the rows' offsets"),
            ("100000000 1", "refused.mtx", "the rows' offsets"),
            ("1 100000000", "refused.npy", "as a dense array"),
        ],
    )
    def test_a_long_sparse_matrix(self, convert, shape, target, cause):
        source = convert.file("a.mtx", f"{BANNER}coordinate real general\n{shape} 1\n1 1 1\n")
        assert_refused_cheaply(convert, source, cause, target=target)

    @pytest.mark.parametrize("version", ["5", "7.3"])
    @pytest.mark.parametrize("name", ["x", "s.x", "c{2}"])
    @pytest.mark.parametrize(
        ("rows", "cols", "cause"), [(6_000_000, 1, "(6000000,)"), (0, 12_000_000, "columns'")]
    )
    def test_a_compressed_sparse_matrix(self, convert, version, name, rows, cols, cause):
        offsets = np.full(cols + 1, rows, "i4")
        offsets[0] = 0
        parts = np.ones(rows), np.zeros(rows, "i4"), offsets
        path = convert.folder / "a.mat"
        if version == "5":
            matrix = scipy.sparse.csc_array(parts, shape=(1, cols))
            cell = np.empty(2, object)
            cell[:] = scipy.sparse.csc_array([[7.0]]), matrix
            value = {"x": matrix, "s": {"x": matrix}, "c": cell}[name[0]]
            scipy.io.savemat(path, {name[0]: value}, do_compression=True)
        else:
            write_sparse_in_hdf5(path, name, parts)
        assert_refused_cheaply(convert, path, cause, "--variable", name)
        if name == "c{2}":
            assert np.load(convert(path, "b.npy", "--variable", "c{1}", "--max-bytes", "99")) == 7

    def test_a_compressed_cell_of_a_million_arrays(self, convert):
        words = (6, 8, 1, 0, 5, 8, 10**6, 1, 0x10001, ord("c"), *(14, 0) * 10**6)
        stream = zlib.compress(np.array((14, 4 * len(words), *words), "u4").tobytes())
        content = mat_bytes({}) + struct.pack("=2i", 15, len(stream)) + stream
        assert_refused_cheaply(convert, convert.file("a.mat", content), "listing the file's arrays")

    def test_a_compressed_cell_whose_arrays_matio_loads_to_list_them(self, convert):
        cell = np.empty(3000, object)
        cell[:] = [np.zeros((60, 60))] * cell.size
        path = convert.file("a.mat", mat_bytes({"c": cell, "x": 1.0}, do_compression=True))
        assert_refused_cheaply(convert, path, "listing the file's arrays", "--variable", "x")
        assert convert.read(path, "x") == 1

    def test_cells_that_share_their_cells(self, convert):
        h5py = pytest.importorskip("h5py")
        with new_hdf5_mat(h5py, path := convert.folder / "a.mat") as file:
            inner = with_class(file.create_dataset("#refs#/0", data=[[1.0]]), "double")
            for name in [*(f"#refs#/{depth}" for depth in range(1, 6)), "c"]:
                cell = file.create_dataset(name, data=[[inner.ref] * 20], dtype=h5py.ref_dtype)
                inner = with_class(cell, "cell")
        assert_refused_cheaply(convert, path, "listing the file's arrays")

    def test_a_chunk_far_larger_than_its_array(self, convert):
        h5py = pytest.importorskip("h5py")
        layout = {"maxshape": (None, None), "chunks": (3000, 3000), "compression": "gzip"}
        with new_hdf5_mat(h5py, path := convert.folder / "a.mat") as file:
            with_class(file.create_dataset("x", data=np.eye(2), **layout), "double")
        assert_refused_cheaply(convert, path, "max_bytes")

    @pytest.mark.parametrize(
        ("sizes", "filler", "cause"),
        [
            ("1 1", b"%" + b" " * 98 + b"\n", "the text inflates to more"),
            ("1 1", b" ", "a line is longer than 1 MiB"),
            ("5000 5000", b"0\n", "needs 200000000 bytes"),
        ],
        ids=["comments", "one-line", "values"],
    )
    def test_a_gzip_bomb(self, convert, sizes, filler, cause):
        header = gzip.compress(f"{BANNER}array real general\n{sizes}\n".encode())
        bomb = header + gzip.compress(filler * (10**6 // len(filler))) * 200
        assert_refused_cheaply(convert, convert.file("a.mtx.gz", bomb), cause)


def write_sparse_in_hdf5(path, name, parts):
    h5py = pytest.importorskip("h5py")

    def add(where, parts):
        group = with_class(file.create_group(where), "double")
        group.attrs["MATLAB_sparse"] = np.uint64(1)
        for key, part, dtype in zip(("data", "ir", "jc"), parts, ("f8", "u8", "u8"), strict=True):
            if len(part):
                group.create_dataset(key, data=part, dtype=dtype, compression="gzip")
        return group.ref

    # matio needs a closing zero in the class of a struct or a cell.
    with new_hdf5_mat(h5py, path) as file:
        if name == "x":
            add("x", parts)
        elif name == "s.x":
            add("s/x", parts)
            fields = np.empty(1, object)
            fields[0] = np.array([b"x"])
            struct_ = file["s"]
            struct_.attrs["MATLAB_class"] = np.array(b"struct", "S7")
            struct_.attrs.create("MATLAB_fields", fields, dtype=h5py.vlen_dtype("S1"))
        else:
            cells = [[add("#refs#/a", ([7.0], [0], [0, 1])), add("#refs#/b", parts)]]
            cell = file.create_dataset("c", data=cells, dtype=h5py.ref_dtype)
            cell.attrs["MATLAB_class"] = np.array(b"cell", "S5")


class TestIntegers:
    def test_matrix_market_keeps_them(self, convert):
        source = convert.file(
            "a.mtx", integers(f"2 2 {2**53}", f"2 1 {-(2**63)}", f"1 2 {ODD}", "2 2 1")
        )
        expected = integers(f"1 2 {ODD}", f"2 1 {-(2**63)}", f"2 2 {ODD}")
        assert convert(source, "b.mtx").read_text() == expected
        assert_same(convert.read(source), np.array([[0, ODD], [-(2**63), ODD]]))

    @pytest.mark.parametrize(
        ("entries", "cause"),
        [
            ([f"1 2 {ODD}"], f"entry (1, 2): the integer {ODD} would be rounded"),
            ([f"1 2 {2**53}", "1 2 1"], f"the integer {ODD} would be rounded"),
            ([f"1 2 {2**63 - 1}"], "would be rounded"),
            ([f"1 2 {2**62}"] * 2, "overflows int64"),
        ],
    )
    def test_a_sparse_matrix_in_mat_refuses_to_round_them(self, convert, entries, cause):
        assert cause in convert.error(convert.file("a.mtx", integers(*entries)), target="b.mat")

    def test_it_takes_those_that_float64_holds(self, convert):
        source = convert.file("a.mtx", integers(f"1 1 {ODD}", "1 1 1", f"2 1 {-(2**63)}"))
        assert_same(
            convert.read(convert(source, "b.mat")), np.array([[ODD + 1, 0], [-(2.0**63), 0]])
        )

    def test_a_mat_file_s_own_sparse_integers(self, convert):
        content = mat_bytes({"s": scipy.sparse.csc_array(np.array([[ODD]]))})
        assert f"{ODD} would be rounded" in convert.error(convert.file("a.mat", content))

    def test_complex_integers(self, convert):
        words = np.array((14, 72, 6, 8, 0x800 | 14, 0, 5, 8, 1, 1, 0x10001, ord("z")), "u4")
        content = mat_bytes({}) + words.tobytes() + struct.pack("=2iq2iq", 12, 8, 1, 12, 8, ODD)
        assert f"{ODD} would be rounded" in convert.error(convert.file("a.mat", content))
