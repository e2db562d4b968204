"""Time `esmc build` beside clang and at ten times the cells, and the JIT from a file to its first result."""

import argparse
import copy
import json
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from . import workloads
from .race import Row, build, compile_by_hand, print_figures
from .workloads import run


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def measure(small: Path, large: Path, args: argparse.Namespace) -> Row:
    ours, larger = seconds(lambda: build(args.esmc, small)), seconds(lambda: build(args.esmc, large))
    sizes = [(document.with_suffix("") / "libmodel.so").stat().st_size for document in (small, large)]
    row = {
        "build, ms": ours * 1e3,
        "over clang": ours / seconds(lambda: compile_by_hand(small)),
        "tenfold: time": larger / ours,
        "tenfold: size": sizes[1] / sizes[0],
        "JIT, ms": seconds(lambda: run(args.esmc, "eval", small, "--backend", "jit", "--summary")) * 1e3,
    }
    if args.peer:
        row["earthsci-ast ready, ms"] = json.loads(run(args.peer, "time", small))["ready_s"] * 1e3
    return row


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench builds", description=__doc__)
    workloads.add_options(parser)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--peer", type=Path, help="a program whose `time FILE` prints ready_s for earthsci-ast")
    args = parser.parse_intermixed_args(argv)
    tenfold = copy.copy(args)
    tenfold.scale *= 10
    with tempfile.TemporaryDirectory() as here, tempfile.TemporaryDirectory() as there:
        pairs = zip(workloads.write(Path(here), args), workloads.write(Path(there), tenfold), strict=True)
        for k, (small, large) in enumerate(pairs):
            runs = [measure(small, large, args) for _ in range(args.runs)]
            print_figures(small.stem, {key: statistics.median(one[key] for one in runs) for key in runs[0]}, k == 0)
    return 0
