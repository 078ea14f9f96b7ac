"""Compressed Matrix Market files, and MAT-files of version 4."""

import gzip
import struct

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from support.files import BANNER, Converter, assert_same, mat_bytes

pytestmark = [
    pytest.mark.once,
    pytest.mark.filterwarnings("ignore:The default value for `spmatrix`"),
]


@pytest.fixture
def convert(tmp_path):
    return Converter(tmp_path)


def column_text(values, line_end="\n"):
    lines = [BANNER + "array integer general", f"{len(values)} 1", *map(str, values), ""]
    return line_end.join(lines).encode()


def mat4_bytes(kind, matrix, order="<", imaginary=0, name=b"x\0"):
    matrix = np.asarray(matrix, f"{order}f8")
    header = struct.pack(f"{order}5i", kind, *matrix.shape, imaginary, len(name))
    return header + name + matrix.tobytes("F")


class TestGzip:
    @pytest.mark.parametrize("line_end", ["\n", "\r", "\r\n"])
    def test_a_text_of_many_pieces_and_members(self, convert, rng, line_end):
        values = rng.integers(-(10**15), 10**15, 200_000)
        text = column_text(values, line_end)
        packed = gzip.compress(text[:1001], 1) + gzip.compress(text[1001:], 1)
        assert_same(convert.read(convert.file("a.mtx.gz", packed)), values[:, None])

    @pytest.mark.parametrize("padding", range(3))
    def test_a_line_end_between_two_pieces_counts_once(self, convert, padding):
        text = b" " * padding + column_text([1] * 400_000 + ["x"], "\r\n")
        assert "line 400003: " in convert.error(convert.file("a.mtx.gz", gzip.compress(text)))

    def test_one_that_a_browser_has_unpacked(self, convert):
        assert_same(convert.read(convert.file("a.mtx.gz", column_text([7]))), np.array([[7]]))

    def test_entries_in_both_triangles(self, convert):
        text = BANNER + "coordinate pattern symmetric\n3 3 2\n2 1\n2 3\n"
        path = convert.file("a.mtx.gz", gzip.compress(text.encode()))
        assert_same(convert.read(path), np.eye(3, k=1) + np.eye(3, k=-1))
        path = convert.file("a.mtx.gz", gzip.compress(text.replace("2 3\n", "1 2\n").encode()))
        assert "line 4: entry (1, 2) is in both" in convert.error(path)

    def test_damage(self, convert, rng):
        packed = gzip.compress(column_text(rng.integers(0, 10**6, 1000)))
        for length in (5, len(packed) // 2, len(packed) - 1):
            assert "truncated" in convert.error(convert.file("a.mtx.gz", packed[:length]))
        flipped = packed[:-6] + bytes([packed[-6] ^ 1]) + packed[-5:]
        assert "damaged: incorrect data check" in convert.error(convert.file("a.mtx.gz", flipped))


class TestMat4:
    @pytest.mark.parametrize("dtype", ["f8", "f4", "i4", "i2", "u2", "u1", "c16", "c8"])
    @pytest.mark.parametrize("shape", [(2, 3), (0, 3)])
    def test_dense(self, convert, rng, dtype, shape):
        is_complex = dtype[0] == "c"
        array = (200 * rng.random(shape) + (3j if is_complex else 0)).astype(dtype)
        content = mat_bytes({"text": "abc", "x": array, "other": np.eye(2)}, format="4")
        expected = array.astype("c16" if is_complex else "f8")
        assert_same(convert.read(convert.file("a.mat", content), "x"), expected)

    @pytest.mark.parametrize("scale", [1.5, 2 - 1j, 0.0])
    def test_sparse_in_any_order(self, convert, rng, scale):
        array = scale * rng.integers(0, 3, (5, 7))
        source = convert.file("a.mat", mat_bytes({"s": scipy.sparse.csr_array(array)}, format="4"))
        assert_same(convert.read(source), array)
        assert_same(scipy.io.mmread(convert(source, "b.mtx")).toarray(), array)

    def test_big_endian(self, convert):
        dense = mat4_bytes(1000, [[1, 2, 3], [4, 5, 6]], ">")
        path = convert.file(
            "a.mat", dense + mat4_bytes(1002, [[2, 1, 5], [2, 2, 0]], ">", 0, b"s\0")
        )
        assert_same(convert.read(path, "x"), np.array([[1.0, 2, 3], [4, 5, 6]]))
        assert_same(convert.read(path, "s"), np.array([[0.0, 0], [5, 0]]))

    @pytest.mark.parametrize(
        ("content", "cause"),
        [
            (mat4_bytes(0, np.eye(2))[:-1], 'variable "x" at byte 0: the file is truncated'),
            (mat4_bytes(0, np.eye(2))[:19], "truncated in a variable's header"),
            (mat4_bytes(0, np.eye(2), imaginary=1), "truncated in values of 64 bytes"),
            (mat4_bytes(0, np.eye(2), name=b"xy"), "lacks its closing zero"),
            (mat4_bytes(2000, np.eye(2)), "with IEEE numbers"),
            (mat4_bytes(60, np.eye(2)), "expected a variable of version 4"),
            (struct.pack("<5i", 0, -1, 1, 0, 2) + b"x\0", "cannot be addressed"),
            (struct.pack("<5i", 0, 1, 1, 0, 2**30) + b"x\0", "a name of 1 to 4096 bytes"),
            (mat4_bytes(2, np.eye(2)), "3 or 4 columns"),
            (mat4_bytes(2, [[3, 1, 5], [2, 2, 0]]), "expected a row from 1 to 2"),
            (mat4_bytes(2, [[1, 1.5, 5], [2, 2, 0]]), "expected a column from 1 to 2"),
            (mat4_bytes(2, [[1, 1, 5], [np.nan, 2, 0]]), "expected an extent"),
            (mat4_bytes(2, [[1, 1, 5], [2e9, 2e6, 0]]), "over the limit"),
        ],
        ids=lambda value: value if isinstance(value, str) else "",
    )
    def test_refusals(self, convert, content, cause):
        assert cause in convert.error(convert.file("bad.mat", content))
