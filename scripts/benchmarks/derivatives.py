"""Time the derivatives of each workload as multiples of its right-hand side, and check that they are right.

J v must agree with central differences, w (J v) with (w J) v, and the assembled Jacobian times v with J v. Each
error is the worst share of the terms that it comes from. Times are CPU times on one thread: the median of the runs.
"""

import argparse
import json
import statistics
import tempfile
from pathlib import Path

from . import workloads
from .race import Row, build, print_figures
from .workloads import run

TOLERANCES = {"differences": 1e-5, "transpose": 1e-11, "assembled": 1e-11}
CALLS = {"J v": "jvp_s", "wᵀJ": "vjp_s", "input gradient": "gradient_s", "Jacobian": "jacobian_s"}


def measure(driver: Path, library: Path) -> Row:
    found: Row = json.loads(run(driver, library))
    return (
        {"µs a right-hand side": found["rhs_s"] * 1e6}
        | {name: found[key] / found["rhs_s"] for name, key in CALLS.items()}
        | {"nonzeros": found["nonzeros"], "s for the pattern": found["pattern_s"]}
        | {name: found[name] for name in TOLERANCES}
    )


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench derivatives", description=__doc__)
    workloads.add_options(parser)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_intermixed_args(argv)
    wrong = []
    with tempfile.TemporaryDirectory() as scratch:
        driver = Path(scratch) / "derivatives"
        run("cc", "-O2", Path(__file__).with_suffix(".c"), "-o", driver, "-ldl", "-lm")
        for position, document in enumerate(workloads.write(Path(scratch), args)):
            library = build(args.esmc, document, "--derivatives")
            runs = [measure(driver, library) for _ in range(args.runs)]
            row = {key: statistics.median(one[key] for one in runs) for key in runs[0]}
            print_figures(document.stem, row, position == 0)
            wrong += [f"{document.stem} ({name})" for name, limit in TOLERANCES.items() if not row[name] <= limit]
    if wrong:
        raise SystemExit(f"wrong derivatives: {', '.join(wrong)}")
    return 0
