"""Times matstack on the GPU beside NVIDIA cuSolverDx and MAGMA."""
