"""Time `esmc run` and two kinds of build on a made-up mechanism, and on one with ten times the species."""

import argparse
import json
import os
import random
import subprocess
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from .documents import op
from .race import print_figures
from .workloads import ROOT

# The proportions are those of the Master Chemical Mechanism.
REACTIONS_PER_SPECIES = 17_000 / 5_800
RADICALS = 8
# A species breaks into two of this many before it.
REACH = 40
SHARE_WITH_POOL = 0.15
SHARE_WITHOUT_RADICAL = 0.4

COMMANDS = {
    "run": ["run", "--points", "2"],
    "integrator": ["build", "--integrator", "-o", "out"],
    "derivatives": ["build", "--derivatives", "-o", "out"],
}


def reaction(number: int, species: list[str], pool: bool, rng: random.Random) -> dict[str, Any]:
    source = RADICALS + number % (len(species) - RADICALS)
    kind = rng.random()
    rate = rng.uniform(0.1, 10) * 10 ** rng.randint(-3, 2) * op("exp", op("/", rng.randint(-600, 600), "T"))
    earlier = species[max(RADICALS, source - REACH) : source]
    fragments = sorted({rng.choice(earlier) for _ in range(2)}) if earlier else []
    attacker, released = (rng.choice(species[:RADICALS]) for _ in range(2))
    substrates = [species[source], attacker] if kind > SHARE_WITHOUT_RADICAL else [species[source]]
    # No reaction makes more than it takes. Otherwise the amounts double with each generation, and a long tree explodes.
    yields = {name: 1 / len(fragments) for name in fragments} | ({released: 1} if attacker in substrates else {})
    return {
        "id": f"R{number}",
        "rate": rate * "RO2" if pool and kind < SHARE_WITH_POOL else rate,
        "substrates": [{"species": name, "stoichiometry": 1} for name in substrates],
        "products": [{"species": name, "stoichiometry": share} for name, share in yields.items()] or None,
    }


def mechanism(count: int, pool: bool) -> dict[str, Any]:
    """A tree of degradation whose species share a few radicals. The pool is the sum of every fifth species."""
    rng = random.Random(1)
    species = [f"S{k}" for k in range(count)]
    system: dict[str, Any] = {
        "species": {name: {"default": 1.0 if k < RADICALS else 1 / count} for k, name in enumerate(species)},
        "parameters": {"T": {"default": 298.0}},
        "reactions": [reaction(k, species, pool, rng) for k in range(round(count * REACTIONS_PER_SPECIES))],
    }
    document: dict[str, Any] = {
        "esm": "1.3.0",
        "metadata": {"name": "mechanism"},
        "solver": {"time_span": {"start": 0, "end": 1}},
        "reaction_systems": {"C": system},
    }
    if pool:
        system["parameters"]["RO2"] = {"default": 0.0}
        total = {"lhs": "RO2", "rhs": op("+", *[f"C.{name}" for name in species[RADICALS::5]])}
        document["models"] = {"Pool": {"variables": {"RO2": {"type": "unknown"}}, "equations": [total]}}
        document["coupling"] = [
            {"type": "variable_map", "from": "Pool.RO2", "to": "C.RO2", "transform": "param_to_var"}
        ]
    return document


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def measure(esmc: Path, words: list[str], document: dict[str, Any]) -> Usage:
    """The CPU time and the peak memory of one command, with no code from the cache."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "mechanism.esm").write_text(json.dumps(document))
        command = [str(esmc.resolve()), *words, "mechanism.esm"]
        environment = os.environ | {"ESMC_CODE_CACHE_MB": "0"}
        with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL) as child:
            _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    return Usage(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench mechanisms", description=__doc__)
    parser.add_argument("--esmc", type=Path, default=ROOT / "target/release/esmc", help="the compiler to measure")
    parser.add_argument("--species", type=int, default=580, help="those of the smaller mechanism")
    parser.add_argument("--only", choices=COMMANDS, help="one command in place of all")
    args = parser.parse_args(argv)
    cases = [(name, pool) for name in COMMANDS if args.only in (None, name) for pool in (False, True)]
    for k, (name, pool) in enumerate(cases):
        small, large = (measure(args.esmc, COMMANDS[name], mechanism(times * args.species, pool)) for times in (1, 10))
        row = {
            "CPU seconds": small.seconds,
            "tenfold: seconds": large.seconds,
            "ratio": large.seconds / small.seconds,
            "tenfold: peak MB": large.megabytes,
        }
        print_figures(f"{name}, with a pool" if pool else name, row, k == 0)
    return 0
