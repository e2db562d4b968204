"""Runs StableHLO programs on XLA for the test suite: requests as JSON on standard input, answers on standard output.

Numbers travel as their encodings, so that NaN and -0 survive.
"""

import json
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[5] / "examples" / "jax"))

from esmc_jax import Model


def answer(program: str, name: str, arguments: dict[str, list[int]], keeps_tables: bool) -> dict[str, object]:
    model = Model(program)
    given = {key: np.array(bits, np.uint64).view(np.float64) for key, bits in arguments.items()}
    forcing = given["forcing"] if model.forcing else None
    point = given["u"], given["p"], given["t"][0], forcing, given.get("direction")
    if keeps_tables:
        result, *status = model.call(f"{name}_with_tables", *point, tables=model.call("tables", given["p"], forcing))
    else:
        result, *status = model.call(name, *point)
    fault = model.describe(int(status[0])) if status else None
    return {"result": np.asarray(result).view(np.uint64).tolist(), "fault": fault}


if __name__ == "__main__":
    json.dump([answer(**request) for request in json.load(sys.stdin)], sys.stdout)
