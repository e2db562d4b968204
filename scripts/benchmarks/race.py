"""Race esmc against hand-written C on each workload, and optionally against the earthsci-ast tape and XLA.

A ratio is their time over ours within one run, so above 1 esmc is faster. Each figure is the median of the runs.
"""

import argparse
import json
import os
import statistics
import tempfile
from pathlib import Path

from . import chart, workloads
from .workloads import run

CLANG = ["clang-22", "-O3", "-march=native", "-fno-math-errno", "-fveclib=libmvec", "-fopenmp-simd", "-shared", "-fPIC"]
PYTHON = workloads.ROOT / "target/venv/bin/python"
TOLERANCE = 1e-9
Row = dict[str, float]


def compile_by_hand(document: Path) -> Path:
    library = document.with_suffix(".so")
    run(*CLANG, document.with_suffix(".c"), "-o", library, "-lm", "-lmvec")
    return library


def build(esmc: Path, document: Path, *options: str) -> Path:
    run(esmc, "build", document, "--name", "model", "-o", document.with_suffix(""), *options)
    return document.with_suffix("") / "libmodel.so"


def measure(document: Path, libraries: tuple[Path, Path], args: argparse.Namespace) -> Row:
    times: Row = json.loads(run(document.parent / "race", *libraries, args.threads))
    if not times["error"] <= TOLERANCE:
        raise SystemExit(f"{document.stem} differs from the C loops by {times['error']:.1e}")
    row = {"µs a call": times["esmc_s"] * 1e6, "against C": times["c_s"] / times["esmc_s"]}
    if args.threads > 1:
        row[f"{args.threads} threads over 1"] = times["esmc_s"] / times["threads_s"]
    if args.peer:
        answer = run(args.peer, "time", document, env=os.environ | {"RAYON_NUM_THREADS": "1"})
        row["against earthsci-ast"] = json.loads(answer)["rhs_s"] / times["esmc_s"]
    if args.xla:
        xla: Row = json.loads(run(PYTHON, "-B", Path(__file__).with_name("xla.py"), args.esmc, document, libraries[1]))
        if not xla["error"] <= TOLERANCE:
            raise SystemExit(f"XLA differs from the library on {document.stem} by {xla['error']:.1e}")
        row["against XLA"] = xla["xla_s"] / times["esmc_s"]
    return row


def print_row(name: str, cells: list[str]) -> None:
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def print_figures(name: str, row: Row, first: bool) -> None:
    """One row of a Markdown table, under the heading if it is the first."""
    if first:
        print_row("workload", list(row))
        print_row("---", ["---:"] * len(row))
    print_row(name, [f"{value:,.0f}" if value >= 100 else f"{value:.3g}" for value in row.values()])


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench race", description=__doc__)
    workloads.add_options(parser)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--threads", type=int, default=1, help="also time so many threads against one")
    parser.add_argument("--peer", type=Path, help="a program whose `time FILE` prints rhs_s for earthsci-ast")
    parser.add_argument("--xla", action="store_true", help="also time XLA on the emitted StableHLO, on one core")
    parser.add_argument("--chart", type=Path, help="draw the ratios against C as an SVG file")
    parser.add_argument("--build-option", action="append", default=[], help="as in --build-option=--backend=mlir")
    args = parser.parse_intermixed_args(argv)
    rows: dict[str, Row] = {}
    with tempfile.TemporaryDirectory() as scratch:
        run("cc", "-O2", Path(__file__).with_name("race.c"), "-o", Path(scratch) / "race", "-ldl", "-lm")
        for document in workloads.write(Path(scratch), args):
            libraries = compile_by_hand(document), build(args.esmc, document, *args.build_option)
            runs = [measure(document, libraries, args) for _ in range(args.runs)]
            rows[document.stem] = {key: statistics.median(one[key] for one in runs) for key in runs[0]}
            print_figures(document.stem, rows[document.stem], len(rows) == 1)
    ratios = list(next(iter(rows.values())))[1:]
    means = [statistics.geometric_mean(row[key] for row in rows.values()) for key in ratios]
    print_row("geometric mean", ["", *(f"{mean:.3g}" for mean in means)])
    if args.chart:
        args.chart.write_text(chart.bars({name: row["against C"] for name, row in rows.items()}))
    return 0
