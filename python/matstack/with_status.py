"""The functions that can fail, returning `(result, status)`.

They never raise for a matrix's values and never wait for the GPU. `status` has an int32 for each
matrix: 0 is success, k > 0 the failing pivot counted from 1, -1 no convergence and -2 non-finite
input.
"""

from matstack import _cholesky, _eigen, _lu, _products, _rank, _status, _svd, _triangular

solve = _status.returning_status(_lu.solve)
inv = _status.returning_status(_lu.inv)
lu_factor = _status.returning_status(_lu.lu_factor)
lu_solve = _status.returning_status(_lu.lu_solve)
svd = _status.returning_status(_svd.svd)
svdvals = _status.returning_status(_svd.svdvals)
polar = _status.returning_status(_svd.polar)
lstsq = _status.returning_status(_rank.lstsq)
pinv = _status.returning_status(_rank.pinv)
matrix_rank = _status.returning_status(_rank.matrix_rank)
cond = _status.returning_status(_rank.cond)
eigh = _status.returning_status(_eigen.eigh)
eigvalsh = _status.returning_status(_eigen.eigvalsh)
eig = _status.returning_status(_eigen.eig)
eigvals = _status.returning_status(_eigen.eigvals)
cholesky = _status.returning_status(_cholesky.cholesky)
cholesky_solve = _status.returning_status(_cholesky.cholesky_solve)
solve_triangular = _status.returning_status(_triangular.solve_triangular)
inv_triangular = _status.returning_status(_triangular.inv_triangular)
matrix_power = _status.returning_status(_products.matrix_power)
