"""Time an ensemble of a mechanism against SciPy's BDF and diffrax, and one call of the rates against numpy.add.

Run it with the Python that has the wheel. Each member has its own rate constants, and starts as the document's first
test does. A ratio is their CPU time for one member over ours, on one thread. Ours includes reading and compiling.
"""

import argparse
import json
import os
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.integrate import solve_ivp

import esmc

Array = NDArray[np.float64]
RELTOL = 1e-6
# The others' absolute tolerance, which is the loosest that esmc's default can be.
ABSTOL = 1e-10
AGREEMENT = 1e-3


class Problem:
    def __init__(self, path: Path, count: int) -> None:
        self.path = path
        ((self.name, self.system),) = json.loads(path.read_text())["reaction_systems"].items()
        test = self.system["tests"][0]
        self.start: dict[str, float] = test["initial_conditions"]
        self.end: float = test["time_span"]["end"]
        self.species = sorted(self.system["species"])
        random = np.random.default_rng(0)
        parameters = self.system["parameters"].items()
        self.rates = {name: one["default"] * random.lognormal(0, 0.3, count) for name, one in parameters}


def timed(work: Callable[[], Array]) -> tuple[float, Array]:
    before = time.process_time()
    result = work()
    return time.process_time() - before, result


def by_esmc(problem: Problem, **tolerances: Any) -> Array:
    many = esmc.load(problem.path).ensemble(problem.rates, set=problem.start, times=[problem.end], **tolerances)
    return np.stack([many[f"{problem.name}.{name}"][:, 0] for name in problem.species], axis=1)


def by_scipy(problem: Problem, f: esmc.Instance, count: int, reltol: float) -> Array:
    ends = []
    for member in range(count):
        f.set({name: rates[member] for name, rates in problem.rates.items()})
        solution = solve_ivp(
            f.rhs, (0, problem.end), f.initial_state(), "BDF", jac=f.jacobian, rtol=reltol, atol=ABSTOL
        )
        ends.append([solution.y[f.state_offset(name), -1] for name in problem.species])
    return np.array(ends)


def time_diffrax(problem: Problem, count: int) -> tuple[float, float, Array]:
    """The time to compile, the time to run so many members under `vmap`, and their ends."""
    import diffrax
    import jax

    jax.config.update("jax_enable_x64", True)

    def rates(t: Any, u: Any, constants: Any) -> Any:
        amounts = dict(zip(problem.species, u, strict=True))
        changes = dict.fromkeys(problem.species, 0.0)
        for reaction in problem.system["reactions"]:
            rate = constants[reaction["rate"]]
            for one in reaction["substrates"]:
                rate = rate * amounts[one["species"]] ** one["stoichiometry"]
            for sign, side in ((-1, "substrates"), (1, "products")):
                for one in reaction[side]:
                    changes[one["species"]] += sign * one["stoichiometry"] * rate
        return jax.numpy.stack(list(changes.values()))

    def solve(constants: Any) -> Any:
        start = jax.numpy.array([problem.start[name] for name in problem.species])
        control = diffrax.PIDController(rtol=RELTOL, atol=ABSTOL)
        method = diffrax.ODETerm(rates), diffrax.Kvaerno5()
        return diffrax.diffeqsolve(*method, 0, problem.end, None, start, constants, stepsize_controller=control).ys[0]

    constants = {name: rates[:count] for name, rates in problem.rates.items()}
    before = time.process_time()
    compiled = jax.jit(jax.vmap(solve)).lower(constants).compile()
    return time.process_time() - before, *timed(lambda: np.asarray(compiled(constants)))


def report(against: str, ratio: float, ours: Array, theirs: Array) -> None:
    """Compares the species that are large enough for the others' absolute tolerance to resolve."""
    is_resolved = abs(theirs) > ABSTOL / AGREEMENT
    error = abs(ours[: len(theirs)] / theirs - 1)[is_resolved].max()
    print(f"| {against} | {ratio:,.0f} | {error:.0e} |", flush=True)
    if not error <= AGREEMENT:
        raise SystemExit(f"the results differ by more than {AGREEMENT}")


def call_cost(f: esmc.Instance) -> float:
    names = {"f": f, "np": np, "u": f.initial_state()}
    calls = [timeit.Timer(call, timer=time.process_time, globals=names) for call in ("f.rhs(0.0, u)", "np.add(u, u)")]
    ours, theirs = np.min([[call.timeit(20_000) for call in calls] for _ in range(15)], axis=0)
    return float(ours / theirs)


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench ensemble", description=__doc__)
    parser.add_argument("mechanism", type=Path, help="pollu.esm of EarthSciModels, or another with constant rates")
    parser.add_argument("--members", type=int, default=4000)
    parser.add_argument("--sample", type=int, default=40, help="how many of them SciPy runs")
    parser.add_argument("--diffrax", type=int, default=0, metavar="MEMBERS", help="how many of them diffrax runs")
    args = parser.parse_args(argv)
    problem = Problem(args.mechanism, args.members)
    os.environ["ESMC_CODE_CACHE_MB"] = "0"

    f = esmc.load(problem.path).instance(problem.start, backend="llvm")
    f.jacobian(0, f.initial_state())
    print(f"f.rhs costs {call_cost(f):.2f} calls of numpy.add\n")
    print("| against | ratio | difference |\n|---|---:|---:|")
    seconds, ends = timed(lambda: by_esmc(problem))
    rows = {"SciPy; esmc's defaults": (seconds, ends, RELTOL)}
    for reltol in (RELTOL, 1e-5):
        ours = timed(partial(by_esmc, problem, reltol=reltol, abstol=ABSTOL))
        rows[f"SciPy; both at {reltol:g} and {ABSTOL:g}"] = (*ours, reltol)
    for against, (our_seconds, our_ends, reltol) in rows.items():
        their_seconds, their_ends = timed(partial(by_scipy, problem, f, args.sample, reltol))
        label = f"{against} ({our_seconds:.2f} s in all)"
        report(label, their_seconds / args.sample * args.members / our_seconds, our_ends, their_ends)
    if args.diffrax:
        compiling, running, their_ends = time_diffrax(problem, args.diffrax)
        running *= args.members / args.diffrax
        report("diffrax, with its compiling; esmc's defaults", (compiling + running) / seconds, ends, their_ends)
        report("diffrax, without", running / seconds, ends, their_ends)
    return 0
