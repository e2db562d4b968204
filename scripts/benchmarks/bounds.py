"""Measure what bounds a kernel on this machine: arithmetic, the divider, bandwidth, and what a second thread adds."""

import argparse
import tempfile
from pathlib import Path

from .workloads import run


def main(argv: list[str]) -> int:
    argparse.ArgumentParser(prog="scripts/bench bounds", description=__doc__).parse_args(argv)
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch) / "bounds"
        run("clang-22", "-O2", "-march=native", "-pthread", Path(__file__).with_suffix(".c"), "-o", program)
        print(run(program), end="")
    return 0
