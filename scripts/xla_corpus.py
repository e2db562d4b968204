"""Run the StableHLO of each model in a corpus on XLA, against the corpus's reference right-hand sides.

usage: target/venv/bin/python scripts/xla_corpus.py --esmc target/release/esmc CORPUS

CORPUS/cases.json maps each document's path to {"rhs": [{"t": .., "u": {NAME: [..]}, "du": {NAME: [..]}}]}. A cell
agrees within 1e-9 of its variable's largest plus 1e-14 of the model's. A null is not compared.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "examples" / "jax"))

import jax
import numpy as np
from esmc_jax import Model


def cells(model: Model, name: str) -> slice:
    """The cells of a state with this full or bare name."""
    found = [name] if name in model.states else [full for full in model.states if full.endswith(f".{name}")]
    if len(found) != 1:
        raise ValueError(f"{len(found)} states are called {name}")
    return model.states[found[0]].cells


def check(model: Model, probe: dict[str, Any]) -> None:
    """Raises a ValueError unless XLA agrees with the reference at one point."""
    inputs = model.inputs()
    u = np.full(model.results["rhs"][0].shape, np.nan)
    if len(probe["u"]) < len(model.states):
        u = np.array(model.initial_state(inputs))
    for name, block in probe["u"].items():
        u[cells(model, name)] = block
    du, *status = map(np.asarray, model.call("rhs", u, inputs.p, probe["t"], inputs.forcing))
    if status and status[0]:
        raise ValueError(model.describe(int(status[0])))
    wanted = {name: np.array(block, np.float64) for name, block in probe["du"].items()}
    largest = {name: np.nanmax(np.abs(block), initial=0) for name, block in wanted.items()}
    for name, block in wanted.items():
        got, slack = du[cells(model, name)], 1e-9 * largest[name] + 1e-14 * max(largest.values())
        for at in np.flatnonzero(~np.isnan(block) & ~(np.abs(got - block) <= slack)):
            raise ValueError(f"t={probe['t']} {name}[{at}] is {got[at]}, not {block[at]}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--esmc", required=True)
    parser.add_argument("--only", default="", help="the documents whose path contains this text")
    parser.add_argument("corpus", type=Path)
    args = parser.parse_args()
    cases = json.loads((args.corpus / "cases.json").read_text())
    chosen = {path: case["rhs"] for path, case in cases.items() if "rhs" in case and args.only in path}
    agreed = 0
    for path, probes in chosen.items():
        try:
            model = Model.emit(args.corpus / path, esmc=args.esmc)
            for probe in probes:
                check(model, probe)
            agreed += 1
        except ValueError as problem:
            print(f"{path}: {' '.join(str(problem).split())[:300]}", flush=True)
        jax.clear_caches()
    print(f"XLA agrees on {agreed} of {len(chosen)}")
    return agreed < len(chosen) or not chosen


if __name__ == "__main__":
    sys.exit(main())
