"""Conjugate gradients with a block-Jacobi preconditioner, whose blocks have mixed sizes.

usage: python examples/block_jacobi.py MATRIX.mtx

The matrix must be symmetric and positive definite, such as 494_bus or lund_a from the SuiteSparse
collection.
"""

import argparse
import warnings
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse.linalg import LinearOperator, cg

import matstack as ms

Array = Any


def strong_blocks(a: Array, most: int) -> list[list[int]]:
    """Join the most strongly coupled unknowns first, into blocks of at most `most`."""
    edges = scipy.sparse.triu(a, 1, format="coo")
    strength = abs(edges.data) / np.sqrt(a.diagonal()[edges.row] * a.diagonal()[edges.col])
    blocks = DisjointSet(range(a.shape[0]))
    for edge in np.argsort(-strength):
        i, j = edges.row[edge], edges.col[edge]
        if blocks.subset_size(i) + blocks.subset_size(j) <= most:
            blocks.merge(i, j)
    return [sorted(block) for block in blocks.subsets()]


def block_jacobi(a: Array, blocks: list[list[int]]) -> Callable[[Array], Array]:
    """Factor the diagonal blocks once, and give the function that solves with them all."""
    factors = ms.cholesky(ms.Ragged(a[block][:, block].toarray() for block in blocks))
    unknowns = np.concatenate(blocks)
    values = np.empty(len(unknowns))
    pieces = ms.Ragged.packed(values, [len(block) for block in blocks])

    def apply(residual: Array) -> Array:
        values[:] = residual[unknowns]
        ms.cholesky_solve(factors, pieces, out=pieces)
        correction = np.empty_like(values)
        correction[unknowns] = values
        return correction

    return apply


def report(name: str, a: Array, b: Array, precondition: Callable[[Array], Array]) -> None:
    steps: list[Array] = []
    inverse = LinearOperator(a.shape, precondition, dtype=float)
    x, _ = cg(a, b, rtol=1e-8, M=inverse, callback=steps.append)
    residual = np.linalg.norm(a @ x - b) / np.linalg.norm(b)
    print(f"{name}: {len(steps)} iterations, relative residual {residual:.1e}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("matrix", help="a Matrix Market file")
    parser.add_argument("--most", type=int, default=32, help="the largest block's order")
    arguments = parser.parse_args()
    # SciPy is changing the class that mmread returns, and either will do.
    warnings.filterwarnings("ignore", ".*spmatrix", DeprecationWarning)
    try:
        a = scipy.sparse.csr_array(scipy.io.mmread(arguments.matrix))
    except (OSError, ValueError) as error:
        parser.error(f"{arguments.matrix}: {error}")
    is_symmetric = a.shape[0] == a.shape[1] and (a != a.T).nnz == 0
    if a.dtype.kind == "c" or not is_symmetric or a.diagonal().min() <= 0:
        parser.error(f"{arguments.matrix}: expected a real, symmetric, positive definite matrix")

    blocks = strong_blocks(a, arguments.most)
    orders = Counter(map(len, blocks))
    print(f"{len(blocks)} blocks of {len(orders)} orders, from {min(orders)} to {max(orders)}")
    b = a @ np.random.default_rng(0).standard_normal(a.shape[0])
    report("No preconditioner", a, b, lambda residual: residual)
    report("Jacobi", a, b, lambda residual: residual / a.diagonal())
    report("Block Jacobi", a, b, block_jacobi(a, blocks))


if __name__ == "__main__":
    main()
