"""Time XLA's CPU backend, on one core, on the StableHLO of one document, and compare it with the compiled library.

It needs JAX, so `race` starts it with the Python of target/venv. It prints one JSON object.
"""

import argparse
import ctypes
import json
import os
import statistics
import sys
import time
from pathlib import Path

# XLA sizes its thread pools when it starts.
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "examples" / "jax"))

import jax
import numpy as np
from esmc_jax import Model, Prepared
from numpy.typing import NDArray

SAMPLES = 9
SAMPLE_SECONDS = 0.02


def library_rhs(path: Path, u: NDArray[np.float64]) -> NDArray[np.float64]:
    library, du = ctypes.CDLL(str(path)), np.empty_like(u)
    library.model_create.restype = ctypes.c_void_p
    instance = ctypes.c_void_p(library.model_create())
    if not instance or library.model_rhs(instance, ctypes.c_double(0), u.ctypes, du.ctypes):
        raise SystemExit(f"{path} gives no right-hand side")
    library.model_destroy(instance)
    return du


def measure(model: Model, library: Path) -> dict[str, float]:
    def overwrite(_: jax.Array, u: jax.Array, inputs: Prepared, t: jax.Array) -> jax.Array:
        return model.rhs(u, inputs, t)

    inputs, t = model.prepare(model.inputs()), jax.numpy.zeros(())
    u = model.initial_state(inputs.inputs)
    start = time.perf_counter()
    # The result goes into the buffer of the one before, as it does for the C loops.
    rhs = jax.jit(overwrite, donate_argnums=0, keep_unused=True).lower(u, u, inputs, t).compile()
    compile_s, du, calls, samples = time.perf_counter() - start, u + 0, 1, list[float]()
    for _ in range(SAMPLES + 2):
        start = time.perf_counter()
        for _ in range(calls):
            du = rhs(du, u, inputs, t).block_until_ready()
        samples.append((time.perf_counter() - start) / calls)
        calls = 1 + int(SAMPLE_SECONDS / samples[-1])
    got, wanted = np.asarray(du), library_rhs(library, np.array(u))
    blocks = [state.cells for state in model.states.values()]
    error = np.max([np.abs(got[at] - wanted[at]).max() / (np.abs(wanted[at]).max() + 1e-300) for at in blocks])
    return {"xla_s": statistics.median(samples[2:]), "compile_s": compile_s, "error": float(error)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("esmc")
    parser.add_argument("document", type=Path)
    parser.add_argument("library", type=Path, help="the same document, built with --name model")
    args = parser.parse_args()
    print(json.dumps(measure(Model.emit(args.document, esmc=args.esmc), args.library.resolve())))


if __name__ == "__main__":
    main()
