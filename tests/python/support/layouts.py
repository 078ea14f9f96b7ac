"""The same values in different memory. Gaps hold a filler that would spoil any result."""

import numpy as np
from numpy.lib.stride_tricks import as_strided


def filler(shape, dtype):
    return np.full(shape, np.nan if np.dtype(dtype).kind in "fc" else -77, dtype)


def _holding(view, x):
    view[...] = x
    return view


def transposed(x):
    return np.ascontiguousarray(x.mT).mT if x.ndim > 1 else x.copy()


def batch_last(x):
    return np.array(x, order="F")


def padded(x):
    return _holding(filler([n + 3 for n in x.shape], x.dtype)[(slice(1, -2),) * x.ndim], x)


def stepped(x):
    return _holding(filler([2 * n for n in x.shape], x.dtype)[(slice(1, None, 2),) * x.ndim], x)


def every_other_matrix(x):
    return _holding(filler((2 * len(x), *x.shape[1:]), x.dtype)[::2], x)


def offset(x):
    """Contiguous, but aligned only to one element."""
    return _holding(filler(x.size + 64, x.dtype)[1:-63].reshape(x.shape), x)


def backwards(x):
    return np.flip(np.flip(x).copy())


def misaligned(x):
    return _holding(np.zeros(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape), x)


def byte_swapped(x):
    return x.astype(x.dtype.newbyteorder())


def record_field(x):
    """Strides that are no multiple of the element's size."""
    return _holding(np.zeros(x.shape, [("value", x.dtype), ("tag", "u1")])["value"], x)


def read_only(x):
    x = x.copy()
    x.flags.writeable = False
    return x


def sliding(values, batch, n):
    """Any number of distinct n-by-n matrices in little memory: each starts one element further."""
    assert len(values) >= sum(batch) + n * n
    strides = [values.itemsize * step for step in (*[1] * len(batch), n, 1)]
    return as_strided(values, (*batch, n, n), strides)


FORWARD_LAYOUTS = [transposed, batch_last, padded, stepped, every_other_matrix, offset]
NUMPY_LAYOUTS = [backwards, misaligned, byte_swapped, record_field, read_only]
