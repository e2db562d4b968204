"""Race an imported MUSICA mechanism against MICM on one chemistry step of many cells. It needs `pip install musica`.

The cells take the given conditions from the ground to 250 hPa and from night to noon, and are spun up. Both programs
read the same mechanism, compute its rate constants, and use Rodas3 at the same tolerances on one thread. MICM's time is
that of its best settings. An error is the root mean square of the relative errors in a sample of the cells, against MICM
at a tolerance of 1e-7. The ratio is MICM's CPU time over esmc's, as the median of turns in one run.
"""

import argparse
import csv
import ctypes
import json
import math
import re
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from musica import micm
from numpy.typing import NDArray

from .race import build, print_figures
from .workloads import ROOT, run

Array = NDArray[np.float64]

SPAN, SPIN_UP = 1200.0, 6
RELTOL, ABSTOL = 5e-3, 1e-18
SIGNIFICANT = 1e-15  # mol/m³, or 600 molecules in a cm³
SAMPLE = 25
# The cells of one of MICM's states share their steps, so small blocks are usually best.
BLOCKS, FIRST_STEPS = (4, 40), (1.0, 200.0)


class Cells(NamedTuple):
    """By MICM's names."""

    temperature: Array
    pressure: Array
    inputs: dict[str, Array]
    concentrations: dict[str, Array]


def atmosphere(conditions: Path, count: int) -> Cells:
    given = {row[0]: [float(value) for value in row[1:]] for row in csv.reader(conditions.open()) if row}
    height = np.arange(count) * 10 // count / 9
    sun = np.maximum(np.cos(2 * math.pi * (np.arange(count) % 100) / 100), 0)
    pollution = 10 ** np.sin(np.arange(count) // 100 * 2.0)
    temperature, pressure = given["ENV.temperature"][0] - 65 * height, given["ENV.pressure"][0] * 0.25**height
    thinning = pressure / temperature / (pressure[0] / temperature[0])
    cells = Cells(temperature, pressure, {}, {})
    for name, values in given.items():
        kind, _, rest = name.partition(".")
        if kind == "CONC":
            cells.concentrations[rest] = values[0] * thinning * (pollution if rest in ("NO", "NO2", "ISOP") else 1)
        elif kind == "SURF":
            cells.inputs[f"{name}.effective radius [m]"] = np.full(count, values[0])
            cells.inputs[f"{name}.particle number concentration [# m-3]"] = values[1] * thinning
        elif kind != "ENV":
            cells.inputs[name] = values[0] * (sun if kind == "PHOTO" else np.ones(count))
    return cells


def input_name(name: str) -> str:
    """What the imported document calls one of MICM's inputs."""
    name = name.replace("effective radius [m]", "radius").replace("particle number concentration [# m-3]", "number")
    return re.sub(r"\W+", "_", name)


class Esmc:
    def __init__(self, esmc: Path, mechanism: Path, cells: Cells, folder: Path) -> None:
        document = folder / "imported.esm"
        run(esmc, "import", mechanism, "-o", document)
        (system,) = json.loads(document.read_text())["reaction_systems"].values()
        inputs = {"temperature": cells.temperature, "pressure": cells.pressure}
        inputs |= {input_name(name): values for name, values in cells.inputs.items()}
        self.inputs = {name: values for name, values in inputs.items() if name in system["parameters"]}
        # The state has the species in the order of their names.
        self.species = sorted(name for name, s in system["species"].items() if "default" in s and "constant" not in s)
        start = time.perf_counter()
        path = build(esmc, document, "--cells", "--per-cell", ",".join(self.inputs), "--integrator")
        self.build_seconds = time.perf_counter() - start
        self.library = ctypes.CDLL(str(path))
        self.library.model_create.restype = ctypes.c_void_p
        self.library.model_error.restype = ctypes.c_char_p
        self.instance = ctypes.c_void_p(self.library.model_create())
        self.count = len(cells.temperature)
        self.call("set_cells", ctypes.c_size_t(self.count))
        self.call("set_tolerances", ctypes.c_double(RELTOL), ctypes.c_double(ABSTOL))

    def call(self, name: str, *args: object) -> None:
        if getattr(self.library, f"model_{name}")(self.instance, *args):
            raise SystemExit(f"model_{name}: {self.library.model_error(self.instance).decode()}")

    def step(self, concentrations: dict[str, Array]) -> tuple[float, dict[str, Array]]:
        """The time includes setting the inputs. No cell starts from a step that it has learnt."""
        u = np.array([concentrations.get(name, np.zeros(self.count)) for name in self.species])
        self.call("forget_steps")
        start = time.process_time()
        for name, values in self.inputs.items():
            self.call("set_input", name.encode(), ctypes.c_void_p(values.ctypes.data), ctypes.c_size_t(self.count))
        self.call("integrate", ctypes.c_double(0), ctypes.c_double(SPAN), ctypes.c_void_p(u.ctypes.data))
        return time.process_time() - start, dict(zip(self.species, u, strict=True))


class Micm:
    def __init__(self, mechanism: Path, cells: Cells, chosen: range, block: int, first: float, reltol: float) -> None:
        tolerances = [ABSTOL * reltol / RELTOL] * len(cells.concentrations)
        options = micm.RosenbrockSolverParameters(reltol, tolerances, h_start=first, max_number_of_steps=100_000)
        self.solver = micm.MICM(str(mechanism), solver_type=micm.SolverType.rosenbrock_dae4, solver_parameters=options)
        self.cells = cells
        self.states: list[tuple[range, Any]] = []
        for start in range(0, len(chosen), block):
            members = chosen[start : start + block]
            state = self.solver.create_state(len(members))
            state.set_conditions(cells.temperature[members].tolist(), cells.pressure[members].tolist())
            state.set_user_defined_rate_parameters({name: x[members].tolist() for name, x in cells.inputs.items()})
            self.states.append((members, state))

    def step(self) -> tuple[float, dict[str, Array]]:
        """The time leaves out the copying of the inputs and of the concentrations."""
        for members, state in self.states:
            state.set_concentrations({name: x[members].tolist() for name, x in self.cells.concentrations.items()})
        start = time.process_time()
        results = [self.solver.solve(state, SPAN) for _, state in self.states]
        seconds = time.process_time() - start
        if any(result.state != micm.SolverState.Converged for result in results):
            raise SystemExit("MICM did not converge")
        blocks = [state.get_concentrations() for _, state in self.states]
        return seconds, {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


def error(result: dict[str, Array], reference: dict[str, Array]) -> float:
    right = np.array(list(reference.values()))
    found = np.array([result[name][::SAMPLE] for name in reference])
    counts = right > SIGNIFICANT
    return float(np.sqrt(np.mean((found[counts] / right[counts] - 1) ** 2)))


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench micm", description=__doc__)
    parser.add_argument("mechanism", type=Path, help="such as configs/v1/ts1/ts1.json of the musica package")
    parser.add_argument("conditions", type=Path, help="such as configs/v0/TS1/initial_conditions.csv")
    parser.add_argument("--esmc", type=Path, default=ROOT / "target/release/esmc")
    parser.add_argument("--cells", type=int, default=3000)
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args(argv)

    cells = atmosphere(args.conditions, args.cells)
    with tempfile.TemporaryDirectory() as scratch:
        ours = Esmc(args.esmc, args.mechanism, cells, Path(scratch))
    for _ in range(SPIN_UP):
        cells = cells._replace(concentrations=ours.step(cells.concentrations)[1])
    _, reference = Micm(args.mechanism, cells, range(0, args.cells, SAMPLE), 4, 1e-3, 1e-7).step()
    settings = [(block, first) for block in BLOCKS for first in FIRST_STEPS]
    candidates = (Micm(args.mechanism, cells, range(args.cells), *setting, RELTOL) for setting in settings)
    theirs = min(candidates, key=lambda candidate: candidate.step()[0])

    turns = [(ours.step(cells.concentrations), theirs.step()) for _ in range(args.runs)]
    row = {
        "µs a cell": statistics.median(own[0] for own, _ in turns) / args.cells * 1e6,
        "against MICM": statistics.median(other[0] / own[0] for own, other in turns),
        "error": error(turns[0][0][1], reference),
        "MICM's error": error(turns[0][1][1], reference),
        "s to build": ours.build_seconds,
    }
    print_figures(args.mechanism.stem, row, True)
    return 0
