"""The workloads, each written as NAME.esm and, by hand, as NAME.c."""

import argparse
import json
import subprocess
from collections.abc import Callable
from pathlib import Path

from . import grids
from .chemistry import chemistry
from .documents import Workload

ROOT = Path(__file__).resolve().parents[2]
HEAD = "#include <math.h>\n#define IN const double *restrict in\n#define OUT double *restrict out\n"
# These time one feature, so they are left out of a race, and of its mean, unless they are named.
ON_REQUEST = ["parcels"]


def add_options(parser: argparse.ArgumentParser) -> None:
    """The options that choose the compiler and the workloads."""
    parser.add_argument("--esmc", type=Path, default=ROOT / "target/release/esmc", help="the compiler to measure")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every cell count")
    parser.add_argument(
        "--mechanisms",
        type=Path,
        help="the folder of EarthSciModels that holds superfast.esm and geoschem_fullchem.esm (components/gaschem); "
        "without it those two workloads are left out",
    )
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=f"by default all but {', '.join(ON_REQUEST)}")


def catalogue(scale: float, mechanisms: Path | None) -> dict[str, Callable[[], Workload]]:
    def side(n: int, rank: int) -> int:
        return round(float(n * scale ** (1 / rank)))

    found: dict[str, Callable[[], Workload]] = {
        "diffusion_small": lambda: grids.diffusion(side(30, 3)),
        "diffusion_large": lambda: grids.diffusion(side(200, 3)),
        "weno": lambda: grids.weno(side(500, 2)),
        "shallow_water": lambda: grids.shallow_water(side(700, 2)),
        "columns": lambda: grids.columns(side(10_000, 1)),
        "mesh": lambda: grids.mesh(side(250_000, 1)),
        "source_receptor": lambda: grids.source_receptor(side(1000, 2)),
        "parcels": lambda: grids.parcels(side(20_000, 1)),
    }
    if mechanisms:
        found["superfast"] = lambda: chemistry(mechanisms / "superfast.esm", side(50_000, 1))
        found["geoschem"] = lambda: chemistry(mechanisms / "geoschem_fullchem.esm", side(2000, 1))
    return found


def write(folder: Path, args: argparse.Namespace) -> list[Path]:
    """Write the workloads that the options choose, and return the paths of their documents."""
    known = catalogue(args.scale, args.mechanisms)
    if unknown := [name for name in args.names if name not in known]:
        raise SystemExit(f"no workload {unknown[0]}; there are {', '.join(known)} (mechanisms need --mechanisms)")
    names = args.names or [name for name in known if name not in ON_REQUEST]
    for name in names:
        model, loops = known[name]()
        states = ", ".join(f'"{state}"' for state in model.states)
        (folder / f"{name}.esm").write_text(json.dumps(model.document(name)))
        (folder / f"{name}.c").write_text(f"{HEAD}const char *states[] = {{{states}, 0}};\n{loops}")
    return [folder / f"{name}.esm" for name in names]


def run(*command: object, env: dict[str, str] | None = None) -> str:
    """The output of a command that must succeed."""
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, env=env, check=False)
    if done.returncode:
        raise SystemExit(f"{' '.join(words)} failed:\n{done.stderr}")
    return done.stdout


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench workloads", description=__doc__)
    parser.add_argument("folder", type=Path)
    add_options(parser)
    args = parser.parse_intermixed_args(argv)
    args.folder.mkdir(parents=True, exist_ok=True)
    print(*write(args.folder, args), sep="\n")
    return 0
