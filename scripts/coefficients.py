#!/usr/bin/env python3
"""Derives the constants of the vectorised elementary functions, and prints them as Rust.

    scripts/coefficients.py > compiler/math/src/coefficients.rs

Each polynomial minimises the largest relative error of the function it serves. Its coefficients
are rounded to binary64 one at a time, lowest first, and the rest are fitted again to absorb that
rounding. Needs mpmath.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import mpmath as mp  # type: ignore[import-untyped]

Real = Any  # mpmath's numbers carry no type information.

SAMPLES = 1000
EXCHANGES = 8
# An exponent has at most 11 bits, so its product with a constant of this many bits is exact.
SHORT_BITS = 42


@dataclass(frozen=True)
class Sample:
    """The polynomial should be `value` at `x`, where an error counts `weight` times."""

    x: Real
    value: Real
    weight: Real

    def error(self, coefficients: list[Real]) -> Real:
        return (mp.polyval(coefficients[::-1], self.x) - self.value) * self.weight

    def without(self, constant: float) -> Sample:
        """The same demand on `q`, once the polynomial is known to be `constant + x q(x)`."""
        return Sample(self.x, (self.value - constant) / self.x, self.weight * abs(self.x))


def level(nodes: list[Sample]) -> list[Real]:
    """The polynomial whose errors at the nodes are equal in size and alternate in sign."""
    count = len(nodes) - 1
    rows = [[n.x**j for j in range(count)] + [(-1) ** i / n.weight] for i, n in enumerate(nodes)]
    solution = mp.lu_solve(mp.matrix(rows), mp.matrix([n.value for n in nodes]))
    return [solution[j] for j in range(count)]


def peaks(samples: list[Sample], coefficients: list[Real]) -> list[Sample]:
    """The largest errors that alternate in sign: one more than there are coefficients."""
    errors = [(sample.error(coefficients), sample) for sample in samples]
    while True:
        runs = groupby(errors, key=lambda pair: pair[0] > 0)
        errors = [max(run, key=lambda pair: abs(pair[0])) for _, run in runs]
        excess = len(errors) - len(coefficients) - 1
        if excess <= 0:
            return [sample for _, sample in errors]
        # Dropping an inner peak merges its neighbours, which removes two.
        candidates = errors if excess > 1 else [errors[0], errors[-1]]
        errors.remove(min(candidates, key=lambda pair: abs(pair[0])))


def remez(samples: list[Sample], count: int) -> list[Real]:
    """The `count` coefficients with the least largest error, by Remez's exchange."""
    nodes = [samples[(len(samples) - 1) * i // count] for i in range(count + 1)]
    for _ in range(EXCHANGES):
        nodes = peaks(samples, level(nodes))
    return level(nodes)


def fit(samples: list[Sample], count: int) -> list[float]:
    """Like `remez`, with coefficients that binary64 holds."""
    if count == 0:
        return []
    lowest = float(remez(samples, count)[0])
    return [lowest, *fit([sample.without(lowest) for sample in samples], count - 1)]


def points(low: Real, high: Real) -> list[Real]:
    """Chebyshev points, which avoid both ends and the middle."""
    angles = (mp.pi * (i + 0.5) / SAMPLES for i in range(SAMPLES))
    return [(low + high) / 2 - (high - low) / 2 * mp.cos(angle) for angle in angles]


def exp_samples() -> list[Sample]:
    reach = mp.log(2) / 2 + 1e-6
    return [Sample(r, (mp.expm1(r) - r) / r**2, r**2 / mp.exp(r)) for r in points(-reach, reach)]


def log_samples() -> list[Sample]:
    reach = (mp.sqrt(2) - 1) / (mp.sqrt(2) + 1) + 1e-9
    quotients = ((z, 2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z)) for z in points(0, reach**2))
    return [Sample(z, (q - 2) / z, z / q) for z, q in quotients]


def exp_less_one_samples() -> list[Sample]:
    # With no power of 2 taken out, r is positive and the result is expm1(r). Else the result is at least 2 exp(r) - 1.
    least = [abs(mp.expm1(s.x)) if s.x > 0 else mp.exp(s.x) - 0.5 for s in exp_samples()]
    return [Sample(s.x, s.value, s.x**2 / result) for s, result in zip(exp_samples(), least, strict=True)]


def odd_samples(function: Callable[[Real], Real], reach: Real) -> list[Sample]:
    """For `P` in `function(r) = r + r³ P(r²)`."""
    quotients = ((z, function(mp.sqrt(z)) / mp.sqrt(z)) for z in points(0, reach**2))
    return [Sample(z, (q - 1) / z, z / q) for z, q in quotients]


def cos_samples(reach: Real) -> list[Sample]:
    cosines = ((z, mp.cos(mp.sqrt(z))) for z in points(0, reach**2))
    return [Sample(z, (c - 1 + z / 2) / z**2, z**2 / c) for z, c in cosines]


def print_polynomial(name: str, meaning: str, samples: list[Sample], count: int) -> None:
    coefficients = fit(samples, count)
    worst = mp.log(max(abs(sample.error(coefficients)) for sample in samples), 2)
    print(f"\n/// {meaning}, with a relative error of 2^{float(worst):.1f}.")
    print(f"pub const {name}: [f64; {count}] = [")
    for coefficient in coefficients:
        print(f"    {coefficient!r},")
    print("];")


def print_pair(name: str, meaning: str, value: Real, bits: int) -> None:
    with mp.workprec(bits):
        high = float(+value)
    print(f"\n/// {meaning} as a sum whose first term has {bits} bits.")
    print(f"pub const {name}: (f64, f64) = ({high!r}, {float(value - high)!r});")


def print_parts(name: str, meaning: str, value: Real, count: int) -> None:
    parts: list[float] = []
    for _ in range(count):
        parts.append(float(value - mp.fsum(parts)))
    print(f"\n/// {meaning} as a sum of {count} terms.")
    print(f"pub const {name}: [f64; {count}] = {parts!r};")


def main() -> None:
    mp.mp.prec = 256
    print("//! Constants written by `scripts/coefficients.py`. Polynomials start at degree 0.")
    print('\n#![expect(clippy::approx_constant, reason = "the first term of π/2 is the nearest float")]')
    print_pair("LOG_2", "`log(2)`", mp.log(2), SHORT_BITS)
    print_pair("LOG10_2", "`log10(2)`", mp.log10(2), SHORT_BITS)
    print_pair("TWICE_LOG10_E", "`2 log10(e)`", 2 / mp.log(10), 53)
    print_parts("HALF_PI", "`π/2`", mp.pi / 2, 3)
    print_polynomial("EXP", "`P` in `exp(r) = 1 + r + r² P(r)`", exp_samples(), 10)
    print_polynomial("EXP_LESS_ONE", "`P` in `exp(r) - 1 = r + r² P(r)`", exp_less_one_samples(), 11)
    series = "`P` in `log((1 + s) / (1 - s)) = 2s + s³ P(s²)`"
    print_polynomial("LOG", series, log_samples(), 7)
    print_polynomial("LOG_WIDE", series, log_samples(), 8)
    eighth = mp.pi / 4 + 1e-6
    print_polynomial("SIN", "`P` in `sin(r) = r + r³ P(r²)`", odd_samples(mp.sin, eighth), 6)
    print_polynomial("COS", "`P` in `cos(r) = 1 - r²/2 + r⁴ P(r²)`", cos_samples(eighth), 6)
    mp.mp.prec = 640  # The equations for so many coefficients are close to singular.
    print_polynomial("ASIN", "`P` in `asin(r) = r + r³ P(r²)`", odd_samples(mp.asin, mp.mpf(0.5)), 13)
    print_polynomial("ATAN", "`P` in `atan(r) = r + r³ P(r²)`", odd_samples(mp.atan, mp.mpf(0.5625)), 14)


if __name__ == "__main__":
    main()
