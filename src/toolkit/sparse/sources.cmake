# Sparse matrices. Paths are relative to src/toolkit/.
