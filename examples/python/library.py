"""Call a built library where the package esmc is not installed: library.py libmodel.so."""

import ctypes
import sys

library = ctypes.CDLL(sys.argv[1])
library.model_create.restype = ctypes.c_void_p
library.model_error.restype = ctypes.c_char_p
library.model_state_count.restype = ctypes.c_size_t

model = ctypes.c_void_p(library.model_create())
State = ctypes.c_double * library.model_state_count()
u, du = State(), State()
if library.model_initial_state(model, u) or library.model_rhs(model, ctypes.c_double(0), u, du):
    sys.exit(library.model_error(model).decode())
library.model_destroy(model)

print("rates at the start:", list(du))
assert list(du) == [-0.04, 0.04, 0]
