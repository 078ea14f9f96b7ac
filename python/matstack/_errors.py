"""The exception for failed matrices."""

import numpy as np

from matstack._types import Array


class LinAlgError(np.linalg.LinAlgError):
    """At least one matrix of a stack failed.

    Attributes:
        status: An int32 for each matrix, in the same kind of array as the input. 0 is success,
            k > 0 the failing pivot counted from 1, -1 no convergence, -2 non-finite input and -3
            no principal value.
    """

    __module__ = "matstack"

    def __init__(self, message: str = "", status: Array = None) -> None:
        super().__init__(message)
        self.status = status
