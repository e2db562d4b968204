"""The workloads on grids and meshes."""

from collections.abc import Callable
from pathlib import Path

from .documents import E, Model, Term, Workload, at, op, shift, wave, wrap


def by_hand(name: str, **sizes: int) -> str:
    """What a careful modeller would write: simple loops, first index fastest, constant fields computed once."""
    constants = ", ".join(f"{size} = {value}" for size, value in sizes.items())
    return f"enum {{ {constants} }};\n" + (Path(__file__).parent / "loops" / f"{name}.c").read_text()


def diffusion(n: int) -> Workload:
    """Seven-point heat equation, zero beyond the box."""
    m, ijk = Model(x=n, y=n, z=n), {"i": "x", "j": "y", "k": "z"}
    m.parameter("kappa", 0.1)

    def u(a: int, b: int, c: int) -> E:
        return at("u", shift("i", a), shift("j", b), shift("k", c))

    around = op("+", u(1, 0, 0), u(-1, 0, 0), u(0, 1, 0), u(0, -1, 0), u(0, 0, 1), u(0, 0, -1))
    m.state("u", ijk, wave(1, 0.1, i=0.3, j=0.7, k=1.1), "kappa" * (around - 6 * u(0, 0, 0)))
    return m, by_hand("diffusion", N=n)


def weno(n: int) -> Workload:
    """Fifth-order WENO advection on a doubly periodic grid, through face-flux fields."""
    m, ij = Model(x=n, y=n), {"i": "x", "j": "y"}

    def square(e: E) -> E:
        return op("^", e, 2)

    def face(a: E, b: E, c: E, d: E, e: E) -> E:
        rough = [
            13 / 12 * square(a - 2 * b + c) + 0.25 * square(a - 4 * b + 3 * c),
            13 / 12 * square(b - 2 * c + d) + 0.25 * square(b - d),
            13 / 12 * square(c - 2 * d + e) + 0.25 * square(3 * c - 4 * d + e),
        ]
        w = [g / square(1e-6 + r) for g, r in zip((0.1, 0.6, 0.3), rough, strict=True)]
        blend = w[0] * (2 * a - 7 * b + 11 * c) + w[1] * (5 * c - b + 2 * d) + w[2] * (2 * c + 5 * d - e)
        return blend / (6 * (w[0] + w[1] + w[2]))

    m.observed("fx", ij, face(*[at("q", wrap("i", k, n), "j") for k in range(-2, 3)]))
    m.observed("fy", ij, face(*[at("q", "i", wrap("j", k, n)) for k in range(-2, 3)]))
    rate = 1.5 * (at("fx", wrap("i", -1, n), "j") - at("fx", "i", "j")) + 0.5 * (
        at("fy", "i", wrap("j", -1, n)) - at("fy", "i", "j")
    )
    m.state("q", ij, wave(1, 0.5, i=0.3, j=0.7), rate)
    return m, by_hand("weno", N=n)


def shallow_water(n: int) -> Workload:
    """Rusanov shallow water, doubly periodic: nine intermediate fields between state and rate."""
    m, ij = Model(x=n, y=n), {"i": "x", "j": "y"}
    m.parameter("g", 9.81)

    def moved(axis: str, k: int) -> Callable[[str], E]:
        return lambda v: at(v, wrap("i", k * (axis == "x"), n), wrap("j", k * (axis == "y"), n))

    def flux(p: Callable[[str], E], v: str, speed: str, along: str) -> E:
        return p(v) * p(speed) + 0.5 * (p("h") * p("h")) * "g" if v == along else p(v) * p(speed)

    here = moved("x", 0)
    m.observed("vx", ij, here("hu") / here("h"))
    m.observed("vy", ij, here("hv") / here("h"))
    m.observed("c", ij, op("sqrt", "g" * here("h")))
    for axis, speed, along in (("x", "vx", "hu"), ("y", "vy", "hv")):
        there = moved(axis, 1)
        fastest = op("max", *[op("abs", p(speed)) + p("c") for p in (here, there)])
        for v in ("h", "hu", "hv"):
            m.observed(
                f"f{axis}_{v}",
                ij,
                0.5 * (flux(here, v, speed, along) + flux(there, v, speed, along) - fastest * (there(v) - here(v))),
            )
    for v, start in (
        ("h", wave(10, 1, i=0.3, j=0.7)),
        ("hu", wave(1, 2, i=0.2, j=0.5)),
        ("hv", wave(-1, 2, i=0.9, j=0.1)),
    ):
        m.state(
            v, ij, start, (moved("x", -1)(f"fx_{v}") - here(f"fx_{v}")) + (moved("y", -1)(f"fy_{v}") - here(f"fy_{v}"))
        )
    return m, by_hand("shallow_water", N=n)


def columns(n: int, levels: int = 72) -> Workload:
    """Column physics: an optical-depth scan, Beer's law, and an implicit (Thomas) mixing solve."""
    m, ck = Model(col=n, lev=levels), {"c": "col", "k": "lev"}

    def cell(v: str, k: Term = "k") -> E:
        return at(v, "c", k)

    first, below, mirror = op("<=", "k", 1), shift("k", -1), op("-", levels + 1, "k")
    m.observed("tau", ck, 0.02 * cell("q", "j"), {"j": "lev"}, filter=op("<=", "j", "k"))
    m.observed("mix", ck, 0.3 * cell("q"))
    pivot = 1 + 2 * cell("mix") - cell("mix") * cell("up", below)
    m.observed("up", ck, op("ifelse", first, cell("mix") / (1 + 2 * cell("mix")), cell("mix") / pivot))
    m.observed(
        "load",
        ck,
        op("ifelse", first, cell("q") / (1 + 2 * cell("mix")), (cell("q") + cell("mix") * cell("load", below)) / pivot),
    )
    m.observed(
        "back",
        ck,
        op("ifelse", first, cell("load", levels), cell("load", mirror) + cell("up", mirror) * cell("back", below)),
    )
    m.state("q", ck, wave(1, 0.5, c=0.3, k=0.7), (cell("back", mirror) - cell("q")) + 0.1 * op("exp", -cell("tau")))
    return m, by_hand("columns", N=n, L=levels)


def mesh(n: int) -> Workload:
    """Diffusion over an unstructured mesh: six neighbours a cell, read through a table."""
    m = Model(cells=n, sides=6)
    far = op("floor", 400 * op("sin", op("*", "c", "k"))) + "c"
    m.observed("nbr", {"c": "cells", "k": "sides"}, op("max", 1, op("min", n, far)))
    m.state(
        "u", {"c": "cells"}, wave(1, 0.1, c=0.37), 0.1 * (at("u", at("nbr", "c", "k")) - at("u", "c")), {"k": "sides"}
    )
    return m, by_hand("mesh", N=n)


def source_receptor(n: int) -> Workload:
    """A dense contraction with a matrix that is computed once."""
    m = Model(rcv=n, src=n)
    m.observed("K", {"i": "rcv", "j": "src"}, 0.001 * (1 + op("sin", op("*", "i", "j"))))
    m.state("c", {"i": "rcv"}, wave(1, 0.1, i=0.37), at("K", "i", "j") * at("e", "j"), {"j": "src"})
    m.state("e", {"j": "src"}, wave(1, 0.1, j=0.53), -0.1 * at("e", "j"))
    return m, by_hand("source_receptor", N=n)


def parcels(n: int) -> Workload:
    """Parcels that drift over a sphere and are warmed by the sun: nearly all of the work is in angles."""
    m, p = Model(parcel=n), {"p": "parcel"}
    lat, hour = at("lat", "p"), at("lon", "p") - 0.7
    sin_lat, cos_lat, sin_hour, cos_hour = (op(name, angle) for angle in (lat, hour) for name in ("sin", "cos"))
    zenith = op("acos", 0.28 * sin_lat + 0.96 * cos_lat * cos_hour)
    bearing = op("atan2", 0.96 * sin_hour, 0.96 * sin_lat * cos_hour - 0.28 * cos_lat)
    m.state("lon", p, wave(0, 3.1, p=0.37), 0.8 + 0.6 * op("tan", lat) * cos_hour)
    m.state("lat", p, wave(0, 1.4, p=0.11), 0.01 * bearing - 0.6 * sin_hour)
    m.state("heat", p, wave(1, 0.5, p=0.53), op("tanh", 4 * (1.5 - zenith)) - 0.1 * at("heat", "p"))
    return m, by_hand("parcels", N=n)
