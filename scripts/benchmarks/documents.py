"""Building .esm documents in Python."""

from typing import Any, Union

Term = Union["E", str, float]
Axes = dict[str, str]


class E(dict[str, Any]):
    """An expression node with arithmetic operators."""

    def __add__(self, other: Term) -> "E":
        return op("+", self, other)

    def __radd__(self, other: Term) -> "E":
        return op("+", other, self)

    def __sub__(self, other: Term) -> "E":
        return op("-", self, other)

    def __rsub__(self, other: Term) -> "E":
        return op("-", other, self)

    def __mul__(self, other: Term) -> "E":
        return op("*", self, other)

    def __rmul__(self, other: Term) -> "E":
        return op("*", other, self)

    def __truediv__(self, other: Term) -> "E":
        return op("/", self, other)

    def __rtruediv__(self, other: Term) -> "E":
        return op("/", other, self)

    def __neg__(self) -> "E":
        return op("-", self)


def op(name: str, *args: Term) -> E:
    return E(op=name, args=list(args))


def at(name: str, *subs: Term) -> E:
    return op("index", name, *subs)


def shift(index: str, by: int) -> Term:
    return index if by == 0 else op("+" if by > 0 else "-", index, abs(by))


def wrap(index: str, by: int, length: int) -> Term:
    """A shifted index on a periodic axis."""
    if by == 0:
        return index
    moved = shift(index, by)
    above = op("ifelse", op(">", moved, length), op("-", moved, length), moved)
    return op("ifelse", op("<", moved, 1), op("+", moved, length), above)


def field(axes: Axes, body: Term, over: Axes | None = None, **more: Term) -> E:
    ranges = {index: {"from": name} for index, name in (axes | (over or {})).items()}
    return E(op="faq", args=[], output_idx=list(axes), ranges=ranges, expr=body, **more)


def wave(mean: float, size: float, **rates: float) -> E:
    terms = [op("*", rate, index) for index, rate in rates.items()]
    return mean + size * op("sin", terms[0] if len(terms) == 1 else op("+", *terms))


class Model:
    """One model, `M`, over index sets of the given sizes."""

    def __init__(self, **sizes: int) -> None:
        self.sizes = sizes
        self.variables: dict[str, dict[str, Any]] = {}
        self.equations: list[dict[str, Term]] = []
        self.states: list[str] = []

    def parameter(self, name: str, value: float) -> None:
        self.variables[name] = {"type": "parameter", "default": value}

    def observed(self, name: str, axes: Axes, body: Term, over: Axes | None = None, **more: Term) -> None:
        self.variables[name] = {"type": "unknown", "shape": list(axes.values())}
        self.equations.append({"lhs": name, "rhs": field(axes, body, over, **more)})

    def state(self, name: str, axes: Axes, start: Term, rate: Term, over: Axes | None = None) -> None:
        self.variables[name] = {"type": "unknown", "shape": list(axes.values()), "default": 0.0}
        derivative = E(op="D", args=[at(name, *axes)], wrt="t")
        self.equations.append({"lhs": field(axes, derivative), "rhs": field(axes, rate, over)})
        self.equations.append({"lhs": op("ic", name), "rhs": field(axes, start)})
        self.states.append(f"M.{name}")

    def document(self, name: str) -> dict[str, Any]:
        sets = {name: {"kind": "interval", "size": size} for name, size in self.sizes.items()}
        models = {"M": {"variables": self.variables, "equations": self.equations}}
        return {"esm": "1.3.0", "metadata": {"name": name}, "index_sets": sets, "models": models}


# A model, and the same right-hand side as hand-written C.
Workload = tuple[Model, str]
