"""The workloads that put a published mechanism in every cell."""

import json
from pathlib import Path
from typing import Any

from .documents import Model, Term, Workload, at, op, wave

C_NAMES = {"^": "pow", "abs": "fabs", "max": "fmax", "min": "fmin"}
C_OPERATORS = ("+", "-", "*", "/", "<", ">", "<=", ">=", "==")


def substitute(node: Term, names: dict[str, Term], templates: dict[str, Any]) -> Term:
    """Replace names and expand template references."""
    if isinstance(node, str):
        return names.get(node, node)
    if not isinstance(node, dict):
        return node
    if node["op"] == "apply_expression_template":
        bound = {name: substitute(value, names, templates) for name, value in node["bindings"].items()}
        return substitute(templates[node["name"]]["body"], names | bound, templates)
    return op(node["op"], *[substitute(arg, names, templates) for arg in node["args"]])


def to_c(node: Term, values: dict[str, float]) -> str:
    if isinstance(node, str):
        return repr(float(values[node]))
    if not isinstance(node, dict):
        return f"({float(node)!r})"
    name = node["op"]
    if name == "index":
        return f"{node['args'][0]}_"
    args = [to_c(arg, values) for arg in node["args"]]
    if name == "ifelse":
        return "({} ? {} : {})".format(*args)
    if name in C_OPERATORS:
        return f"({name}{args[0]})" if len(args) == 1 else "(" + f" {name} ".join(args) + ")"
    return f"{C_NAMES.get(name, name)}({', '.join(args)})"


def amount(species: str, side: list[dict[str, Any]]) -> float:
    return float(sum(entry["stoichiometry"] for entry in side if entry["species"] == species))


def chemistry(mechanism: Path, n: int) -> Workload:
    """Temperature is a state, so that the rate laws run on each call."""
    (system,) = json.loads(mechanism.read_text())["reaction_systems"].values()
    m, c = Model(cells=n), {"c": "cells"}
    species = {s: v.get("default") or 1e-3 for s, v in system["species"].items() if not v.get("constant")}
    fixed = {s: v["default"] for s, v in system["species"].items() if s not in species}
    fixed |= {p: v.get("default") or 1e-4 for p, v in system["parameters"].items() if p != "T"}
    for name, value in fixed.items():
        m.parameter(name, value)
    names: dict[str, Term] = {s: at(s, "c") for s in [*species, "T"]}
    sums: dict[str, list[Term]] = {s: [] for s in species}
    lines = []
    for r, reaction in enumerate(system["reactions"]):
        taken, made = reaction.get("substrates") or [], reaction.get("products") or []
        factors = [names.get(t["species"], t["species"]) for t in taken for _ in range(int(t["stoichiometry"]))]
        law = substitute(reaction["rate"], names, system.get("expression_templates", {}))
        rate = op("*", law, *factors) if factors else law
        m.observed(f"rate{r}", c, rate)
        lines.append(f"double rate{r}_ = {to_c(rate, fixed)};")
        for s in {t["species"] for t in taken + made} & set(species):
            if net := amount(s, made) - amount(s, taken):
                sums[s].append(net * at(f"rate{r}", "c"))
    rates: dict[str, Term] = {s: op("+", 0.0, *terms) if terms else 0.0 for s, terms in sums.items()}
    rates["T"] = 1e-4 * (285 - at("T", "c"))
    for k, (s, rate) in enumerate(rates.items()):
        start = wave(280, 20, c=0.05) if s == "T" else wave(species[s], 0.3 * species[s], c=0.1 + 0.01 * k)
        m.state(s, c, start, rate)
        lines.insert(0, f"double {s}_ = in[{k}L * N + c];")
        lines.append(f"out[{k}L * N + c] = {to_c(rate, fixed)};")
    body = "\n    ".join(lines)
    loop = f"#pragma omp simd\n  for (long c = 0; c < N; c++) {{\n    {body}\n  }}"
    return m, f"enum {{ N = {n} }};\nvoid setup(void) {{}}\nvoid rhs(IN, OUT) {{\n{loop}\n}}\n"
