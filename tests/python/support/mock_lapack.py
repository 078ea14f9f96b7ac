"""Makes SciPy's LAPACK routines fail for matstack, in a process where it has yet to use them."""

import ctypes

from scipy.linalg import cython_lapack

# For each routine, the position of its values among the arguments.
FIRST_METHODS = {"gebrd": 4, "gesdd": 5, "syevd": 5, "heevd": 5}
SECOND_METHODS = {"gesvd": 6, "syev": 5, "heev": 5}
# And that of its workspace's length.
_LENGTHS = {"gesdd": 11, "gesvd": 12, "gebrd": 9, "syevd": 7, "heevd": 7, "syev": 7, "heev": 7}

_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_address_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)(
    ("PyCapsule_New", ctypes.pythonapi)
)
_kept_alive = []


def spoil(routines, fault):
    """Each runs, which destroys its input, and then reports a failure or leaves a silent NaN.

    Returns a list to which each failure adds the routine's name.
    """
    failures = []
    for stem, values in routines.items():
        for name in {letter + stem for letter in "sdcz"} & cython_lapack.__pyx_capi__.keys():
            _replace(name, values, fault, failures)
    return failures


def _replace(name, values, fault, failures):
    capsule = cython_lapack.__pyx_capi__[name]
    declaration = _name_of(capsule)
    signature = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * (declaration.count(b",") + 1))
    real = signature(_address_in(capsule, declaration))

    @signature
    def failing(*arguments):
        real(*arguments)
        if ctypes.c_int.from_address(arguments[_LENGTHS[name[1:]]]).value == -1:
            return
        failures.append(name)
        # gebrd cannot report a failure.
        is_reported = fault == "reported" and not name.endswith("gebrd")
        ctypes.memset(arguments[values], 0 if is_reported else 0xFF, 8)
        ctypes.c_int.from_address(arguments[-1]).value = int(is_reported)

    _kept_alive.append(failing)
    cython_lapack.__pyx_capi__[name] = _new_capsule(ctypes.cast(failing, ctypes.c_void_p), 0, 0)
