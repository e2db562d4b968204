"""A model's variables, and how a name finds one."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class Variable:
    """A state, an input or an observed value.

    Attributes:
        name: The full name, such as `Chemistry.O3`.
        units: The units; empty if none are declared.
        description: The description; empty if there is none.
        shape: The extents, in the document's order; none for a scalar.
        dims: The name of each axis, as results have it.
        default: For an input, its default if that is one number.
        is_fed: Whether it is an input that comes from a data source.
        has_records: Whether its first axis holds the two records around the present time.
    """

    name: str
    units: str = ""
    description: str = ""
    shape: tuple[int, ...] = ()
    dims: tuple[str, ...] = ()
    default: float | None = None
    is_fed: bool = False
    has_records: bool = False

    @classmethod
    def _of(cls, fields: Mapping[str, Any]) -> Self:
        name = fields["name"]
        axes = [axis or f"{name}_axis{position}" for position, axis in enumerate(fields["axes"], 1)]
        plain = {key: value for key, value in fields.items() if key not in ("axes", "shape")}
        return cls(shape=tuple(fields["shape"]), dims=distinct(axes), **plain)


def factor_on(fed: Variable) -> Variable:
    """The variable `scale(NAME)`, which has a number for each cell of one record."""
    first = int(fed.has_records)
    return Variable(f"scale({fed.name})", shape=fed.shape[first:], dims=fed.dims[first:], default=1.0)


def distinct(axes: Sequence[str]) -> tuple[str, ...]:
    """The dimensions of an array over these index sets. A set that comes again gets `_2`, as in NetCDF output."""
    counts = [axes[: position + 1].count(axis) for position, axis in enumerate(axes)]
    return tuple(axis if count == 1 else f"{axis}_{count}" for axis, count in zip(axes, counts, strict=True))


def by_name(variables: Iterable[Variable]) -> dict[str, Variable]:
    """Each variable under its full name, and under every tail of that which no other shares."""
    full = {variable.name: variable for variable in variables}
    tails = defaultdict(list)
    for name, variable in full.items():
        while "." in name:
            name = name.partition(".")[2]
            tails[name].append(variable)
    return {tail: found[0] for tail, found in tails.items() if len(found) == 1} | full
