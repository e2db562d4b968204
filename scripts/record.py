#!/usr/bin/env python3
"""Records what an esmc prints and writes for some documents, or compares that with an earlier record.

A change that must alter no result is checked so:

    cargo run -p esmc-testsuite --example models -- /tmp/seeded
    scripts/record.py --esmc OLD --save /tmp/before examples /tmp/seeded
    scripts/record.py --esmc NEW --compare /tmp/before examples /tmp/seeded
"""

import argparse
import difflib
import itertools
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# A level that every x86-64 machine can compile for, so that a record does not depend on where it was made.
CPU = ["--cpu", "x86-64-v3"]
# Mistakes in units are recorded by `check`. Everything else goes on past them.
UNITS = ["--units", "warn"]

# The arguments of each view of a document. `build` also writes files, which are recorded after its output.
VIEWS = {
    "check": ["check"],
    "tape": ["emit", "tape", *UNITS],
    "loops": ["emit", "loops", *CPU, *UNITS],
    "fast": ["emit", "loops", "--fast-math", *CPU, *UNITS],
    "derivatives": ["emit", "tape", "--derivatives", *UNITS],
    "cells": ["emit", "tape", "--cells", *UNITS],
    "stablehlo": ["emit", "stablehlo", *UNITS],
    "eval": ["eval", "--json", *UNITS],
    "test": ["test", *UNITS],
    "run": ["run", "--span", "0.01", "--max-steps", "150", *UNITS],
    "build": ["build", "--name", "model", "-o", "out", *CPU, *UNITS],
}
CIRCUIT_VIEWS = {"check", "tape", "loops", "derivatives", "stablehlo", "build"}
BUILT_TEXT = ["model.h", "model.f90", "model.json"]
SHOWN_LINES = 12


def documents(folder: Path) -> Iterator[tuple[Path, Path]]:
    """Each document and circuit under a folder, with its name in a record."""
    for file in sorted(folder.rglob("*")):
        if file.suffix in (".esm", ".hwc"):
            yield file, file.relative_to(folder.parent)


def view_of(esmc: Path, file: Path, view: str) -> str:
    command, *options = VIEWS[view]
    form = [options.pop(0)] if command == "emit" else []
    with tempfile.TemporaryDirectory() as work:
        done = subprocess.run(
            [esmc, command, *form, file, *options],
            cwd=work,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        built = [path.read_text() for name in BUILT_TEXT if (path := Path(work, "out", name)).exists()]
    return "\n".join([f"status {done.returncode}", done.stdout, done.stderr, *built])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--esmc", type=Path, required=True)
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--save", type=Path, metavar="RECORD")
    action.add_argument("--compare", type=Path, metavar="RECORD")
    parser.add_argument("--views", default=",".join(VIEWS), help="default: %(default)s")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth document")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("folders", type=Path, nargs="+")
    arguments = parser.parse_args()

    def visit(job: tuple[Path, Path, str]) -> bool:
        """Saves or compares one view, and says whether all is well."""
        file, name, view = job
        text = view_of(arguments.esmc.resolve(), file, view)
        kept: Path = (arguments.save or arguments.compare) / f"{name}.{view}"
        if arguments.save:
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_text(text)
            return True
        before = kept.read_text() if kept.exists() else "not recorded"
        if before != text:
            lines = difflib.unified_diff(before.splitlines(), text.splitlines(), str(kept), "now", n=0, lineterm="")
            print("\n".join(line[:200] for line in itertools.islice(lines, SHOWN_LINES)), flush=True)
        return before == text

    jobs = [
        (file, name, view)
        for view in arguments.views.split(",")
        for folder in arguments.folders
        for file, name in itertools.islice(documents(folder.resolve()), 0, None, arguments.every)
        if file.suffix == ".esm" or view in CIRCUIT_VIEWS
    ]
    with ThreadPoolExecutor(arguments.jobs) as pool:
        outcomes = list(pool.map(visit, jobs))
    print(f"{sum(outcomes)} of {len(outcomes)} views {'saved' if arguments.save else 'are the same'}")
    return 0 if outcomes and all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
