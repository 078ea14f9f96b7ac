"""The functions that can fail, returning `(result, status)`.

They never raise for a matrix's values and never wait for the GPU. `status` has an int32 for each
matrix: 0 is success, k > 0 the failing pivot counted from 1, -1 no convergence and -2 non-finite
input.
"""

from matstack import _lu, _status, _svd

solve = _status.returning_status(_lu.solve)
inv = _status.returning_status(_lu.inv)
lu_factor = _status.returning_status(_lu.lu_factor)
lu_solve = _status.returning_status(_lu.lu_solve)
svd = _status.returning_status(_svd.svd)
svdvals = _status.returning_status(_svd.svdvals)
