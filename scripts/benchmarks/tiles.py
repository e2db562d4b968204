"""Time a tile against the whole domain, for the same number of cells.

The whole domain has a workload's usual size. The tile has that size too, and is cut from a domain that is three times
as long in each direction: once at a corner, where it meets boundaries and seams, and once in the middle. Each figure is
the median of the runs, on one thread.
"""

import argparse
import json
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from . import grids, workloads
from .documents import Workload
from .race import Row, build, print_figures
from .workloads import run


class Case(NamedTuple):
    make: Callable[[int], Workload]
    side: int
    cuts: list[str]
    periodic: bool = False


CASES = {
    "diffusion_small": Case(grids.diffusion, 30, ["x", "y", "z"]),
    "diffusion_large": Case(grids.diffusion, 200, ["x", "y", "z"]),
    "weno": Case(grids.weno, 500, ["x", "y"], periodic=True),
    "shallow_water": Case(grids.shallow_water, 700, ["x", "y"], periodic=True),
    "columns": Case(grids.columns, 10_000, ["col"]),
}


def measure(folder: Path, case: Case, args: argparse.Namespace) -> Row:
    side = round(float(case.side * args.scale ** (1 / len(case.cuts))))

    def library(name: str, length: int, *options: str) -> Path:
        document = folder / f"{name}.esm"
        document.write_text(json.dumps(case.make(length)[0].document(name)))
        return build(args.esmc, document, *options)

    flags = [f"--{flag}={cut}" for cut in case.cuts for flag in ["cut", "periodic"][: 1 + case.periodic]]
    libraries = library("whole", side), library("tiled", 3 * side, *flags)
    corner, middle = (
        [json.loads(run(folder / "tiles", *libraries, start, side)) for _ in range(args.runs)] for start in (0, side)
    )
    return {
        "µs the whole domain": statistics.median(one["whole_s"] for one in corner) * 1e6,
        "corner tile": statistics.median(one["ratio"] for one in corner),
        "middle tile": statistics.median(one["ratio"] for one in middle),
    }


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench tiles", description=__doc__)
    workloads.add_options(parser)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_intermixed_args(argv)
    if unknown := [name for name in args.names if name not in CASES]:
        raise SystemExit(f"no tiled workload {unknown[0]}; there are {', '.join(CASES)}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        run("cc", "-O2", Path(__file__).with_suffix(".c"), "-o", folder / "tiles", "-ldl")
        for position, name in enumerate(args.names or CASES):
            print_figures(name, measure(folder, CASES[name], args), position == 0)
    return 0
