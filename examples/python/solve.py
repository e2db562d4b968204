"""Integrate a compiled model with SciPy: solve.py libmodel.so."""

import ctypes
import sys

import numpy as np
from numpy.typing import NDArray
from scipy.integrate import solve_ivp

Vector = NDArray[np.float64]
vector = np.ctypeslib.ndpointer(np.float64, flags="C_CONTIGUOUS")

library = ctypes.CDLL(sys.argv[1])
library.model_create.restype = ctypes.c_void_p
library.model_error.restype = ctypes.c_char_p
library.model_state_count.restype = ctypes.c_size_t
library.model_initial_state.argtypes = [ctypes.c_void_p, vector]
library.model_rhs.argtypes = [ctypes.c_void_p, ctypes.c_double, vector, vector]
model = ctypes.c_void_p(library.model_create())


def check(status: int) -> None:
    if status != 0:
        raise RuntimeError(library.model_error(model).decode())


def rhs(t: float, u: Vector) -> Vector:
    du = np.empty(len(u))
    check(library.model_rhs(model, t, np.ascontiguousarray(u), du))
    return du


start = np.empty(library.model_state_count())
check(library.model_initial_state(model, start))
end = solve_ivp(rhs, (0, 40), start, method="BDF", rtol=1e-8, atol=1e-13).y[:, -1]
library.model_destroy(model)

print("t = 40:", end)
np.testing.assert_allclose(end, [0.7158271, 9.185535e-6, 0.2841637], rtol=1e-5)
